//! Behaviour by host and stretch of time.
//!
//! Flows are gathered, up to a limit, and then grouped in each [`View`]. A group is cut into windows
//! that begin at its own flows, so neither the order of the input nor the time of day changes them.

mod entry;
mod features;
mod query;
mod view;

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use rayon::prelude::*;

pub use entry::Entry;
use entry::{CARRIED, JUDGED, PROVISIONAL};
pub use features::{FEATURES, Features, Unit};
use query::Query;
pub use view::{Behaviour, View};

use crate::{Ends, Label, NameKind, Records};

const MOST_ENTRIES: usize = 1 << 20;
const MOST_DOMAINS: usize = 1 << 18;
/// A window ends at this many flows.
const LARGEST_WINDOW: usize = 4000;
/// When room is made, this many of a channel's last flows stay.
const CARRIED_A_CHANNEL: usize = 24;

/// More packets than this to one port of one host are no probing.
const MOST_PROBES: u32 = 32;

fn key(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// Some flows that belong together.
#[derive(Debug)]
pub struct Window {
    /// What they have in common.
    pub view: View,
    /// Their places in [`Windows::entries`], in order of time.
    pub members: Vec<u32>,
    /// What a model sees of them.
    pub features: Features,
}

/// Flows and queries that wait to be judged.
#[derive(Default)]
pub struct Windows {
    /// All of them. Their order changes with [`Self::cut`].
    pub entries: Vec<Entry>,
    domains: HashMap<u64, String>,
}

impl Windows {
    /// Adds records. `tag` gives each its [`Entry::tag`].
    pub fn add(&mut self, records: &Records, mut tag: impl FnMut(&Ends, Option<&Label>) -> u8) {
        if records.open.is_some() {
            self.entries.retain(|entry| !entry.is(PROVISIONAL));
        }
        let mut add = |entry: Option<Entry>, label: &Option<Label>, flags: u16| {
            self.entries.extend(entry.map(|entry| Entry {
                tag: tag(&entry.ends, label.as_ref()),
                flags: entry.flags | flags,
                ..entry
            }));
        };
        records.flows.iter().for_each(|flow| add(Entry::of_flow(flow), &flow.label, 0));
        records
            .open
            .as_deref()
            .into_iter()
            .flatten()
            .for_each(|flow| add(Entry::of_flow(flow), &None, PROVISIONAL));
        records.refused.iter().for_each(|&(time, ends)| add(Entry::of_refusal(time, ends), &None, 0));
        for name in &records.names {
            if let NameKind::Dns(kind) = name.kind
                && let Some((query, domain)) = Query::new(&name.text, kind)
            {
                self.domains.entry(query.domain).or_insert(domain);
                add(Some(Entry { query, ..Entry::of_name(name) }), &name.label, 0);
            }
        }
    }

    /// Whether it is time to [`Self::cut`] and [`Self::make_room`].
    pub fn is_full(&self) -> bool {
        // The margin keeps the last batch from doubling the allocation.
        self.entries.len() >= MOST_ENTRIES - MOST_ENTRIES / 64 || self.domains.len() >= MOST_DOMAINS
    }

    /// The domain of a query.
    pub fn domain(&self, entry: &Entry) -> Option<&str> {
        self.domains.get(&entry.query.domain).filter(|_| entry.is(entry::QUERY)).map(String::as_str)
    }

    /// The members that make up a window's behaviour. What else a scanner does is no part of its
    /// scan, and may be an attack of its own.
    pub fn culprits(&self, window: &Window) -> Vec<u32> {
        let mut members = window.members.clone();
        if window.view.behaviour() == Behaviour::Scan {
            let entry = |place: &u32| &self.entries[*place as usize];
            let mut tries: HashMap<_, u32> = HashMap::default();
            for entry in members.iter().map(entry) {
                let packets = tries.entry((entry.ends.dst, entry.service())).or_default();
                *packets = packets.saturating_add(entry.packets[0]);
            }
            members.retain(|place| {
                let entry = entry(place);
                tries[&(entry.ends.dst, entry.service())] <= MOST_PROBES
                    && (window.view != View::Source || entry.payload[1] == 0.0)
            });
        }
        members
    }

    /// Each entry's group and place, sorted. Most of those in groups that weigh less than `least`
    /// are left out unsorted, which is all but a few in a flood from forged sources.
    fn grouped(&self, view: View, least: u8) -> Vec<(u64, u32)> {
        let mut weights = vec![0u8; self.entries.len().next_power_of_two()];
        let mask = weights.len() - 1;
        let mut keyed = Vec::with_capacity(self.entries.len());
        for (entry, place) in self.entries.iter().zip(0..) {
            if let Some(group) = view.group(entry) {
                let weight = &mut weights[group as usize & mask];
                *weight = weight.saturating_add(view.weight(entry));
                keyed.push((group, place));
            }
        }
        keyed.retain(|&(group, _)| weights[group as usize & mask] >= least);
        keyed.sort_unstable();
        keyed
    }

    fn members<'w>(&'w self, run: &'w [(u64, u32)]) -> impl Iterator<Item = &'w Entry> {
        run.iter().map(|&(_, place)| &self.entries[place as usize])
    }

    /// Cuts a group into stretches of each span, and leaves out those that are the same in both.
    fn stretches<'g>(&self, view: View, group: &'g [(u64, u32)]) -> Vec<&'g [(u64, u32)]> {
        let start = |&(_, place): &(u64, u32)| self.entries[place as usize].start;
        let mut stretches = Vec::new();
        for span in view.behaviour().spans() {
            let mut rest = group;
            while let Some(first) = rest.first() {
                let length = rest.partition_point(|member| start(member) - start(first) <= span);
                let stretch;
                (stretch, rest) = rest.split_at(length.min(LARGEST_WINDOW));
                let taken = || {
                    self.members(stretch).filter(|entry| entry.is_claimed_by_other(view.behaviour())).count()
                };
                if self.members(stretch).any(|entry| !entry.is(JUDGED))
                    && taken() * 2 <= stretch.len()
                    && view.is_enough(self.members(stretch))
                {
                    stretches.push(stretch);
                }
            }
        }
        stretches.sort_by_key(|stretch| (stretch[0].1, stretch.len()));
        stretches.dedup_by_key(|stretch| (stretch[0].1, stretch.len()));
        stretches
    }

    fn windows_of(&self, view: View) -> Vec<Window> {
        let keyed = self.grouped(view, view.least());
        let groups: Vec<_> =
            keyed.chunk_by(|a, b| a.0 == b.0).filter(|group| view.is_enough(self.members(group))).collect();
        // Many clients of one service, or one client of many, are how fleets and monitors look.
        let kin = |group: &[(u64, u32)]| {
            let entry = &self.entries[group[0].1 as usize];
            [key((0, entry.ends.dst, entry.service())), key((1, entry.ends.src, entry.service()))]
        };
        let mut counts: HashMap<u64, f32> = HashMap::default();
        if matches!(view, View::Login | View::Channel) {
            groups.iter().flat_map(|group| kin(group)).for_each(|kin| *counts.entry(kin).or_default() += 1.0);
        }
        let window = |stretch: &[(u64, u32)]| {
            let company = kin(stretch).map(|kin| counts.get(&kin).map_or(f32::NAN, |count| count - 1.0));
            let features = features::of(view, &self.members(stretch).collect::<Vec<_>>(), company);
            Window { view, members: stretch.iter().map(|&(_, place)| place).collect(), features }
        };
        groups.par_iter().flat_map(|group| self.stretches(view, group)).map(window).collect()
    }

    /// Gives `judge` the windows that are worth judging and hold something new, by time, one behaviour
    /// after another. Those whose flows it has mostly [claimed](Entry::claim) for another are left out.
    pub fn cut_each(&mut self, mut judge: impl FnMut(&mut Self, Vec<Window>)) {
        self.entries
            .par_sort_unstable_by_key(|entry| (entry.start, entry.ends, entry.packets, entry.query.name));
        for views in View::ALL.chunk_by(|a, b| a.behaviour() == b.behaviour()) {
            let mut windows: Vec<Window> = views.par_iter().flat_map(|&view| self.windows_of(view)).collect();
            windows.sort_unstable_by_key(|window| (window.members[0], window.view, window.members.len()));
            judge(self, windows);
        }
        self.entries.iter_mut().for_each(|entry| entry.flags |= JUDGED);
    }

    /// All the windows of [`Self::cut_each`].
    pub fn cut(&mut self) -> Vec<Window> {
        let mut all = Vec::new();
        self.cut_each(|_, windows| all.extend(windows));
        all
    }

    /// After [`Self::cut`], forgets all but the last flows of channels that were used again, the
    /// latest first, so that a slow beacon outlives a burst of other traffic.
    pub fn make_room(&mut self) {
        let keyed = self.grouped(View::Channel, 2);
        let mut channels: Vec<_> =
            keyed.chunk_by(|a, b| a.0 == b.0).filter(|channel| channel.len() > 1).collect();
        channels.sort_unstable_by_key(|channel| channel.last().map(|&(_, place)| std::cmp::Reverse(place)));
        let carried = channels.iter().flat_map(|channel| channel.iter().rev().take(CARRIED_A_CHANNEL));
        let mut stays = vec![false; self.entries.len()];
        carried.take(MOST_ENTRIES / 2).for_each(|&(_, place)| stays[place as usize] = true);
        let mut stays = stays.into_iter();
        self.entries.retain_mut(|entry| {
            entry.flags |= CARRIED;
            stays.next() == Some(true)
        });
        self.domains.clear();
    }
}
