//! Joining flagged windows and names into one alert for each actor, behaviour and episode.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use gannet_learn::calibration::Platt;
use gannet_net::windows::{Entry, Features};
use gannet_net::{Ends, SECOND, Time};

use super::evidence::Evidence;
use super::names::Finding;
use super::{Alert, AlertKind};
use crate::Verdict;

/// The distinct addresses and ports that all episodes together may count.
const ROOM: usize = 1 << 20;
const MOST_EPISODES: usize = 1 << 15;

/// The victim of a flood, or else the source; with a beacon's controller, or a name's domain.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Actor {
    pub kind: AlertKind,
    pub host: IpAddr,
    peer: Option<IpAddr>,
    pub domain: String,
}

impl Actor {
    pub fn new(kind: AlertKind, ends: &Ends, domain: &str) -> Self {
        let host = if kind == AlertKind::Flood { ends.dst } else { ends.src };
        Self { kind, host, peer: (kind == AlertKind::Beacon).then_some(ends.dst), domain: domain.to_owned() }
    }

    /// The silence that ends an episode.
    fn pause(&self) -> Time {
        SECOND
            * match self.kind {
                AlertKind::Flood => 900,
                AlertKind::Beacon | AlertKind::Url => 24 * 3600,
                _ => 3600,
            }
    }
}

/// What was judged.
#[derive(Clone)]
pub(super) enum Subject {
    /// With its raw score.
    Window(f32, Box<Features>),
    Name(Arc<Finding>),
}

impl Subject {
    /// Its alert, without a window's reasons.
    pub fn alert(
        &self,
        platt: Platt,
        kind: AlertKind,
        evidence: &Evidence,
        domain: &str,
        verdict: Verdict,
    ) -> Alert {
        match self {
            Self::Window(margin, _) => evidence.alert(kind, domain, platt.probability(*margin), verdict),
            Self::Name(finding) => {
                let mut alert = evidence.alert(kind, &finding.url, finding.score, verdict);
                alert.reasons.extend(finding.reasons.iter().cloned());
                let (url, host) = (Some(finding.url.clone()), Some(finding.host.clone()));
                Alert { url, host, list: finding.list, raw_score: finding.raw_score, ..alert }
            }
        }
    }

    fn strength(&self) -> f64 {
        match self {
            Self::Window(margin, _) => (*margin).into(),
            Self::Name(finding) => finding.score,
        }
    }
}

pub(super) struct Episode {
    pub evidence: Evidence,
    /// The most telling window or name.
    pub subject: Subject,
    pub is_reported: bool,
}

pub(super) struct Episodes {
    by_actor: BTreeMap<Actor, Vec<Episode>>,
    count: usize,
    room: usize,
}

impl Episodes {
    pub fn new() -> Self {
        Self { by_actor: BTreeMap::new(), count: 0, room: ROOM }
    }

    /// Adds flagged `entries`, in order of time, to the episode that they go on with.
    pub fn add(
        &mut self,
        actor: Actor,
        subject: Subject,
        entries: &[&Entry],
        is_new: impl Fn(&Entry) -> bool,
    ) {
        let (Some(first), Some(last)) = (entries.first(), entries.last()) else { return };
        let pause = actor.pause();
        let episodes = self.by_actor.entry(actor).or_default();
        let is_near = |episode: &Episode| {
            first.start <= episode.evidence.end + pause && last.start >= episode.evidence.start - pause
        };
        let known = episodes.iter().rposition(is_near);
        let place = known.unwrap_or_else(|| {
            let evidence = Evidence::new(first.ends, first.start);
            episodes.push(Episode { evidence, subject: subject.clone(), is_reported: false });
            self.count += 1;
            episodes.len() - 1
        });
        let episode = &mut episodes[place];
        entries
            .iter()
            .filter(|entry| known.is_none() || is_new(entry))
            .for_each(|entry| episode.evidence.add(entry, &mut self.room));
        if subject.strength() > episode.subject.strength() {
            episode.subject = subject;
        }
    }

    pub fn is_full(&self) -> bool {
        self.count >= MOST_EPISODES
    }

    /// Calls that come steadily to a host, mostly while it is flooded, are part of the flood. Should
    /// they outlast it, they make a new episode.
    fn drop_beacons_within_floods(&mut self) {
        let mut floods: BTreeMap<IpAddr, Vec<(Time, Time)>> = BTreeMap::new();
        for (victim, episodes) in self.by_actor.iter().filter(|(actor, _)| actor.kind == AlertKind::Flood) {
            let spans = episodes.iter().map(|flood| (flood.evidence.start, flood.evidence.end));
            floods.insert(victim.host, spans.collect());
        }
        for (actor, beacons) in &mut self.by_actor {
            let Some(spans) = actor.peer.and_then(|called| floods.get(&called)) else { continue };
            beacons.retain(|Episode { evidence, is_reported, .. }| {
                let overlap =
                    |&(start, end): &(Time, Time)| (end.min(evidence.end) - start.max(evidence.start)).max(0);
                *is_reported || 2 * spans.iter().map(overlap).sum::<Time>() <= evidence.end - evidence.start
            });
        }
    }

    /// The episodes that have not been reported, which now count as reported. A tunnel's names are
    /// no findings of their own.
    pub fn unreported(&mut self) -> Vec<(&Actor, &Episode)> {
        self.drop_beacons_within_floods();
        let tunnels: Vec<Actor> =
            self.by_actor.keys().filter(|actor| actor.kind == AlertKind::DnsTunnel).cloned().collect();
        let mut found = Vec::new();
        for (actor, episodes) in &mut self.by_actor {
            let is_tunnelled = || {
                actor.kind == AlertKind::Url
                    && tunnels.binary_search(&Actor { kind: AlertKind::DnsTunnel, ..actor.clone() }).is_ok()
            };
            for episode in episodes {
                let is_listed = matches!(&episode.subject, Subject::Name(finding) if finding.list.is_some());
                if !std::mem::replace(&mut episode.is_reported, true) && (is_listed || !is_tunnelled()) {
                    found.push((actor, &*episode));
                }
            }
        }
        found
    }

    /// Forgets the reported episodes that nothing from `now` on can go on with, or all if there are too many.
    pub fn forget(&mut self, now: Time) {
        let is_full = self.is_full();
        self.by_actor.retain(|actor, episodes| {
            episodes.retain(|episode| !is_full && episode.evidence.end + actor.pause() >= now);
            !episodes.is_empty()
        });
        let episodes = || self.by_actor.values().flatten();
        self.count = episodes().count();
        self.room = ROOM.saturating_sub(episodes().map(|episode| episode.evidence.distinct_values()).sum());
    }
}
