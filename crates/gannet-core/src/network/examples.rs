//! Labelled windows, from labelled traffic.

use std::net::IpAddr;

use foldhash::HashMap;
use gannet_io::Source;
use gannet_net::windows::{Behaviour, Entry, FEATURES, Features, View, Window, Windows};
use gannet_net::{Input, Label, ReadOptions, Stream};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::NetworkModel;
use super::labels::{Recording, Truth};
use crate::detector::Kind;
use crate::{DataOptions, Detector, Error, Progress, Result};

/// What a window is an example of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    Benign,
    /// The behaviour that its view asks about.
    Threat,
    /// Another behaviour: its view should stay quiet, but would raise no false alarm.
    Elsewhere,
}

pub(super) struct Example {
    pub features: Features,
    pub view: View,
    pub answer: Answer,
    /// The place of its recording.
    pub recording: usize,
    pub actor: IpAddr,
    /// Equal for examples that must stay on one side of a split.
    pub group: u64,
    pub weight: f32,
}

fn members<'w>(window: &'w Window, entries: &'w [Entry]) -> impl Iterator<Item = &'w Entry> {
    window.members.iter().map(|&place| &entries[place as usize])
}

fn actor(window: &Window, entries: &[Entry]) -> IpAddr {
    let ends = entries[window.members[0] as usize].ends;
    if window.view.behaviour() == Behaviour::Flood { ends.dst } else { ends.src }
}

/// A threat whose label names no behaviour gets that of the likeliest window that holds it.
fn name_behaviours(windows: &[Window], entries: &mut [Entry], namer: &NetworkModel) {
    let unnamed = Truth::Malicious.tag();
    let is_unnamed = |window: &&Window| {
        members(window, entries).filter(|entry| entry.tag == unnamed).count() * 2 > window.members.len()
    };
    let windows: Vec<&Window> = windows.iter().filter(is_unnamed).collect();
    let mut ranked: Vec<_> =
        namer.margins(windows.iter().map(|window| &window.features)).into_iter().zip(windows).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, window) in ranked {
        for &place in &window.members {
            let tag = &mut entries[place as usize].tag;
            *tag = if *tag == unnamed { Truth::Shows(window.view.behaviour()).tag() } else { *tag };
        }
    }
}

/// By the labels of its rows: nine in ten must be benign, or most must show one behaviour.
fn answer_by_rows(window: &Window, entries: &[Entry]) -> Option<Answer> {
    let mut counts = [0; Truth::UNDECIDED as usize + 1];
    members(window, entries).for_each(|entry| counts[usize::from(entry.tag)] += 1);
    let (size, count) = (window.members.len(), |truth: Truth| counts[usize::from(truth.tag())]);
    match Behaviour::ALL.into_iter().find(|&behaviour| count(Truth::Shows(behaviour)) * 2 > size) {
        Some(behaviour) if behaviour == window.view.behaviour() => Some(Answer::Threat),
        Some(_) => Some(Answer::Elsewhere),
        None => (count(Truth::Benign) * 10 >= size * 9).then_some(Answer::Benign),
    }
}

/// An attack's recording holds other traffic too. So only the actor with the largest window of the
/// behaviour is taken for the attacker, and only its windows of a quarter of that size are used.
fn answers_of_attack(windows: &[Window], entries: &[Entry], behaviour: Behaviour) -> Vec<Option<Answer>> {
    let size = |window: &Window| {
        let feature = match behaviour {
            _ if window.view.behaviour() != behaviour => return 0.0,
            Behaviour::Scan => "failed_targets",
            Behaviour::Flood => "packets",
            _ => "flows",
        };
        FEATURES
            .iter()
            .zip(window.features)
            .find(|(known, _)| known.0 == feature)
            .map_or(0.0, |(_, value)| value + 1.0)
    };
    let Some(largest) = windows.iter().max_by(|a, b| size(a).total_cmp(&size(b))) else { return Vec::new() };
    let is_attack = |window: &Window| {
        size(window) * 4.0 > size(largest) && actor(window, entries) == actor(largest, entries)
    };
    windows.iter().map(|window| is_attack(window).then_some(Answer::Threat)).collect()
}

fn answers(windows: &[Window], entries: &mut [Entry], truth: Option<Truth>) -> Result<Vec<Option<Answer>>> {
    if let Some(Truth::Shows(behaviour)) = truth {
        return Ok(answers_of_attack(windows, entries, behaviour));
    }
    if entries.iter().any(|entry| entry.tag == Truth::Malicious.tag())
        && let Kind::Network(namer) = Detector::load("builtin:network")?.kind
    {
        if truth.is_some() {
            let margins = namer.margins(windows.iter().map(|window| &window.features));
            let likeliest = windows.iter().zip(margins).max_by(|a, b| a.1.total_cmp(&b.1));
            return answers(
                windows,
                entries,
                Some(Truth::Shows(likeliest.map_or(Behaviour::Scan, |best| best.0.view.behaviour()))),
            );
        }
        name_behaviours(windows, entries, &namer);
    }
    Ok(windows.iter().map(|window| answer_by_rows(window, entries)).collect())
}

/// The examples in one recording, and notes for the user. Rows without a label take `unlabelled`.
fn read(
    recording: &Recording,
    place: usize,
    options: &DataOptions,
    unlabelled: Option<Truth>,
) -> Result<(Vec<Example>, Vec<String>)> {
    let reading = ReadOptions { names: true, label: options.label.clone(), ..ReadOptions::default() };
    let sources = recording.files.iter().map(|file| Source::open(file)).collect::<gannet_io::Result<_>>()?;
    let mut stream = Stream::new(Input::Sources(sources), reading);
    let (mut windows, mut examples, mut known) =
        (Windows::default(), Vec::new(), HashMap::<Label, _>::default());
    let (mut is_last, mut has_flows) = (false, false);
    while !is_last {
        let records = stream.next();
        is_last = records.is_none();
        has_flows |= records.as_ref().is_some_and(|records| !records.flows.is_empty());
        windows.add(&records.unwrap_or_default(), |_, label| {
            let of_row = label.map(|label| {
                *known.entry(label.clone()).or_insert_with(|| Truth::of(&label.0, &label.1, options))
            });
            // Undecided rows stay in their windows, as they would in a scan.
            recording.truth.or(of_row.flatten()).or(unlabelled).map_or(Truth::UNDECIDED, Truth::tag)
        });
        if is_last || windows.is_full() {
            let cut = windows.cut();
            for (window, answer) in cut.iter().zip(answers(&cut, &mut windows.entries, recording.truth)?) {
                let (actor, weight) = (actor(window, &windows.entries), recording.weight);
                let group =
                    xxh3_64(format!("{place} {:?}", recording.truth.is_none().then_some(actor)).as_bytes());
                let Window { features, view, .. } = *window;
                examples.extend(answer.map(|answer| Example {
                    features,
                    view,
                    answer,
                    recording: place,
                    actor,
                    group,
                    weight,
                }));
            }
            windows.make_room();
        }
    }
    let counts = stream.finish()?;
    let mut notes = counts.warnings();
    if recording.truth.or(unlabelled).is_none() && known.is_empty() && has_flows {
        let cause = "it has no labels; give it one as FILE=LABEL, such as benign or scan, or name a log's column with --label";
        return Err(Error::in_file(recording.name(), cause));
    }
    if matches!(recording.truth, Some(Truth::Shows(_) | Truth::Malicious)) && examples.is_empty() {
        notes.push(format!("{}: it has too little of that behaviour to fill a window", recording.name()));
    }
    Ok((examples, notes))
}

/// The windows of a site's traffic, which is one body as in a scan, and benign unless labelled otherwise.
pub(super) fn of_site(
    files: &[String],
    options: &DataOptions,
    progress: &dyn Progress,
) -> Result<Vec<Example>> {
    let site = Recording { files: files.to_vec(), truth: None, weight: 1.0 };
    examples(&[site], options, Some(Truth::Benign), progress)
}

/// The examples in `recordings`. Rows without a label take `unlabelled`, or decide nothing.
pub(super) fn examples(
    recordings: &[Recording],
    options: &DataOptions,
    unlabelled: Option<Truth>,
    progress: &dyn Progress,
) -> Result<Vec<Example>> {
    progress.stage("reading the traffic");
    let read: Vec<_> = recordings
        .par_iter()
        .enumerate()
        .map(|(place, recording)| read(recording, place, options, unlabelled))
        .collect();
    let mut all = Vec::new();
    for outcome in read {
        let (examples, notes) = outcome?;
        notes.iter().for_each(|note| progress.note(note));
        all.extend(examples);
    }
    if all.is_empty() {
        let flows = if unlabelled.is_some() { "flows" } else { "labelled flows" };
        return Err(Error::Refused(format!("no host in this traffic has enough {flows} to fill a window")));
    }
    Ok(all)
}
