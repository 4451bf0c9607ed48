//! Running traffic through the models.

use std::time::{Duration, Instant};

use gannet_io::Source;
use gannet_net::windows::{Entry, Window, Windows};
use gannet_net::{Input, LONGEST_PAYLOAD, ReadOptions, Records, Stream};

use super::episodes::{Actor, Episodes, Subject};
use super::evidence::Evidence;
use super::model::{Thresholds, matrix};
use super::names::NameJudge;
use super::payloads::PayloadJudge;
use super::{Alert, AlertKind, Allowed, NetworkModel, Tally};

use crate::detector::Kind;
use crate::drift::Sight;
use crate::scan::Detail;
use crate::{Detector, Drift, Error, Lists, Result, Verdict};

/// The least time between two looks at live traffic.
const LOOK_EVERY: Duration = Duration::from_secs(1);

const SCORED_TOGETHER: usize = 8192;
/// Alerts that belong to no episode are delivered once this many wait.
const MOST_WAITING: usize = 1 << 14;

/// How to monitor.
#[derive(Debug, Clone, Default)]
pub struct MonitorOptions {
    /// The share of benign windows that may be flagged, in place of the model's own rule.
    pub fpr: Option<f64>,
    /// The same for names; 0.0001 unless given, or as near as the URL model supports.
    pub url_fpr: Option<f64>,
    /// Also give each window and name that is benign.
    pub all: bool,
    /// Give all the reasons.
    pub explain: bool,
    /// Give each alert as soon as it is found, and not at the end with its totals.
    pub live: bool,
    /// The user's lists of names.
    pub lists: Lists,
    /// The user's allowed traffic.
    pub allowed: Allowed,
}

/// Finds attacks in one run of traffic.
pub struct Monitor<'d> {
    network: &'d Detector,
    model: &'d NetworkModel,
    thresholds: Thresholds,
    names: Option<NameJudge<'d>>,
    payloads: Option<PayloadJudge<'d>>,
    drift: Option<&'d Drift>,
    options: MonitorOptions,
    windows: Windows,
    episodes: Episodes,
    /// What was judged benign, if all is asked for.
    benign: Vec<(Alert, Subject)>,
    of_payloads: Vec<Alert>,
    tally: Tally,
    on_drops: Box<dyn FnMut(u64) + Send + 'd>,
}

impl<'d> Monitor<'d> {
    /// Takes a network model, and a model for the names in the traffic.
    pub fn new(network: &'d Detector, urls: Option<&'d Detector>, options: MonitorOptions) -> Result<Self> {
        let Kind::Network(model) = &network.kind else {
            return Err(Error::Refused("captures and sensor logs need a network model".into()));
        };
        Ok(Self {
            thresholds: model.thresholds(&network.calibration, options.fpr)?,
            names: urls.map(|urls| NameJudge::new(urls, &options)).transpose()?,
            payloads: None,
            drift: None,
            windows: Windows::default(),
            episodes: Episodes::new(),
            benign: Vec::new(),
            of_payloads: Vec::new(),
            tally: Tally::default(),
            on_drops: Box::new(|_| ()),
            network,
            model,
            options,
        })
    }

    /// Also judges the bytes of each flow of a capture, with a payload model.
    pub fn with_payloads(self, detector: &'d Detector) -> Result<Self> {
        Ok(Self { payloads: Some(PayloadJudge::new(detector, &self.options)?), ..self })
    }

    /// Counts each window that it judges in `drift`, which must have been made for its network model.
    pub fn counted_in(self, drift: Option<&'d Drift>) -> Self {
        Self { drift, ..self }
    }

    /// Calls `notify` with the number of packets whenever the kernel has dropped some.
    pub fn on_drops(self, notify: impl FnMut(u64) + Send + 'd) -> Self {
        Self { on_drops: Box::new(notify), ..self }
    }

    /// Reads captures and logs as one body of traffic, and delivers the alerts by start time.
    pub fn run<E: From<Error>>(
        self,
        sources: impl IntoIterator<Item = Source>,
        deliver: impl FnMut(Alert) -> std::result::Result<(), E>,
    ) -> std::result::Result<Tally, E> {
        self.watch(Input::Sources(sources.into_iter().collect()), deliver)
    }

    /// Like [`Self::run`], for any input.
    pub fn watch<E: From<Error>>(
        mut self,
        input: Input,
        mut deliver: impl FnMut(Alert) -> std::result::Result<(), E>,
    ) -> std::result::Result<Tally, E> {
        let (live, payload) = (self.options.live, self.payloads.as_ref().map_or(0, |_| LONGEST_PAYLOAD));
        let mut stream =
            Stream::new(input, ReadOptions { names: true, live, payload, ..ReadOptions::default() });
        let (mut next_look, mut has_news) = (Instant::now() + LOOK_EVERY, false);
        while let Some(records) = stream.next_within(LOOK_EVERY / 4) {
            has_news |= !records.is_empty();
            self.add(&records)?;
            let (began, is_full) = (Instant::now(), self.windows.is_full());
            let is_due = live && has_news && began >= next_look;
            if is_full || is_due {
                self.judge_windows();
                // Looking takes at most a fifth of the time.
                (next_look, has_news) = (Instant::now() + LOOK_EVERY.max(began.elapsed() * 4), false);
            }
            if is_due || self.episodes.is_full() {
                self.alerts(true).into_iter().try_for_each(&mut deliver)?;
                self.episodes.forget(self.windows.entries.first().map_or(0, |oldest| oldest.start));
            } else if is_full || self.benign.len() + self.of_payloads.len() > MOST_WAITING {
                self.alerts(false).into_iter().try_for_each(&mut deliver)?;
            }
            if is_full {
                self.windows.make_room();
            }
        }
        // What was found before a source failed is still worth having.
        self.judge_windows();
        self.alerts(true).into_iter().try_for_each(&mut deliver)?;
        Ok(Tally {
            counts: stream.finish().map_err(Error::from)?,
            names: self.names.map_or(0, |names| names.judged),
            ..self.tally
        })
    }

    fn add(&mut self, records: &Records) -> Result<()> {
        let allowed = &self.options.allowed;
        self.tally.flows += records.flows.len() as u64;
        if records.dropped > 0 {
            (self.on_drops)(records.dropped);
        }
        self.windows.add(records, |ends, _| allowed.kinds(ends));
        self.of_payloads
            .extend(self.payloads.iter().flat_map(|judge| judge.judge(&records.flows, &self.options)));
        let Some(names) = self.names.as_mut().filter(|_| !records.names.is_empty()) else { return Ok(()) };
        for (name, finding) in names.judge(&records.names)? {
            let is_blocked = finding.list == Some("block");
            let entry = Entry::of_name(name);
            if finding.verdict == Verdict::Benign {
                self.note_benign(AlertKind::Url, Subject::Name(finding), &[&entry], "");
            } else if is_blocked || self.options.allowed.kinds(&name.ends) & AlertKind::Url.bit() == 0 {
                let actor = Actor::new(AlertKind::Url, &name.ends, &finding.domain);
                self.episodes.add(actor, Subject::Name(finding), &[&entry], |_| true);
            }
        }
        Ok(())
    }

    fn note_benign(&mut self, kind: AlertKind, subject: Subject, entries: &[&Entry], domain: &str) {
        let (mut evidence, mut room) = (Evidence::new(entries[0].ends, entries[0].start), usize::MAX);
        entries.iter().for_each(|entry| evidence.add(entry, &mut room));
        self.benign.push((
            subject.alert(self.network.calibration.platt, kind, &evidence, domain, Verdict::Benign),
            subject,
        ));
    }

    fn judge_windows(&mut self) {
        let mut windows = std::mem::take(&mut self.windows);
        windows.cut_each(|windows, cut| {
            self.tally.windows += cut.len() as u64;
            for cut in cut.chunks(SCORED_TOGETHER) {
                let sight =
                    Sight::new(&self.model.learner, matrix(cut.iter().map(|window| &window.features)));
                self.drift.inspect(|drift| drift.add(self.network, &sight));
                for (window, margin) in cut.iter().zip(sight.margins) {
                    self.judge_window(window, margin, windows);
                }
            }
        });
        self.windows = windows;
    }

    /// An entry's tag holds the kinds that it is allowed.
    fn judge_window(&mut self, window: &Window, margin: f32, windows: &mut Windows) {
        let behaviour = window.view.behaviour();
        let is_flagged = margin > self.thresholds[behaviour as usize];
        if !is_flagged && !self.options.all {
            return;
        }
        let (kind, subject) =
            (AlertKind::from(behaviour), Subject::Window(margin, Box::new(window.features)));
        let members = if is_flagged { windows.culprits(window) } else { window.members.clone() };
        let mut entries: Vec<&Entry> =
            members.iter().map(|&place| &windows.entries[place as usize]).collect();
        let (size, domain) =
            (entries.len(), entries.first().and_then(|first| windows.domain(first)).unwrap_or_default());
        if !is_flagged {
            return self.note_benign(kind, subject, &entries, domain);
        }
        entries.retain(|entry| entry.tag & kind.bit() == 0);
        let is_listed =
            !domain.is_empty() && self.names.as_ref().is_some_and(|names| names.is_allowed(domain));
        if entries.len() * 10 > size && !is_listed {
            let actor = Actor::new(kind, &entries[0].ends, domain);
            self.episodes.add(actor, subject, &entries, |entry| !entry.is_claimed_by(behaviour));
        }
        // Allowed flows are claimed too, or an allowed scan would come back as a flood.
        members.iter().for_each(|&place| windows.entries[place as usize].claim(behaviour));
    }

    /// What waits to be delivered: the benign, the payloads, and perhaps the episodes.
    fn alerts(&mut self, with_episodes: bool) -> Vec<Alert> {
        let mut found = std::mem::take(&mut self.benign);
        let episodes = if with_episodes { self.episodes.unreported() } else { Vec::new() };
        for (actor, episode) in episodes {
            let (evidence, subject) = (&episode.evidence, &episode.subject);
            let alert = subject.alert(
                self.network.calibration.platt,
                actor.kind,
                evidence,
                &actor.domain,
                Verdict::Malicious,
            );
            found.push((alert, subject.clone()));
        }
        let detail = if self.options.explain { Detail::Full } else { Detail::Main };
        let (mut explained, mut rows) = (Vec::new(), Vec::new());
        for (alert, subject) in &mut found {
            if let Subject::Window(margin, features) = subject
                && detail.covers(alert.verdict == Verdict::Malicious)
            {
                alert.raw_score = Some(*margin);
                explained.push(alert);
                rows.push(**features);
            }
        }
        explained
            .into_iter()
            .zip(self.model.reasons(&rows, detail))
            .for_each(|(alert, reasons)| alert.reasons.extend(reasons));
        let mut alerts: Vec<Alert> = found.into_iter().map(|(alert, _)| alert).collect();
        alerts.append(&mut self.of_payloads);
        alerts.sort_by(|a, b| a.start.total_cmp(&b.start));
        self.tally.alerts += alerts.iter().filter(|alert| alert.verdict == Verdict::Malicious).count() as u64;
        alerts
    }
}
