//! The ways in which flows are grouped. Each asks about one behaviour.

use super::entry::{CARRIED, DNS, Entry, HANDSHAKE, NOTICE, QUERY, QUOTED, UNASKED};
use super::key;
use crate::{SECOND, Time};

/// What a window may show. Where several fit the same flows, the first one wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Behaviour {
    /// Data carried in DNS names.
    DnsTunnel,
    /// Probing of ports or hosts.
    Scan,
    /// Denial of service, reflection included.
    Flood,
    /// Guessing passwords.
    BruteForce,
    /// Regular calls to a controller.
    Beacon,
}

impl Behaviour {
    /// Every behaviour, in order.
    pub const ALL: [Self; 5] = [Self::DnsTunnel, Self::Scan, Self::Flood, Self::BruteForce, Self::Beacon];

    /// Its name in alerts and labels.
    pub fn name(self) -> &'static str {
        ["dns_tunnel", "scan", "flood", "brute_force", "beacon"][self as usize]
    }

    /// The longest spans of its short and its long windows.
    pub(super) fn spans(self) -> [Time; 2] {
        [[60, 3600], [60, 3600], [10, 900], [120, 3600], [900, 6 * 3600]][self as usize]
            .map(|seconds| seconds * SECOND)
    }
}

/// What the flows of a window have in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum View {
    /// The queries of one client under one domain.
    Domain,
    /// From one host to another.
    Pair,
    /// From one host to one port, anywhere.
    Sweep,
    /// From one host.
    Source,
    /// To one port of one host.
    Service,
    /// To one host, by TCP, UDP, ICMP or all else.
    Target,
    /// From one host to one port of another, as attempts to sign in.
    Login,
    /// The same, as calls on a schedule.
    Channel,
}

impl View {
    /// Every view, in order.
    pub const ALL: [Self; 8] = [
        Self::Domain,
        Self::Pair,
        Self::Sweep,
        Self::Source,
        Self::Service,
        Self::Target,
        Self::Login,
        Self::Channel,
    ];

    /// The behaviour that it asks about.
    pub fn behaviour(self) -> Behaviour {
        match self {
            Self::Domain => Behaviour::DnsTunnel,
            Self::Pair | Self::Sweep | Self::Source => Behaviour::Scan,
            Self::Service | Self::Target => Behaviour::Flood,
            Self::Login => Behaviour::BruteForce,
            Self::Channel => Behaviour::Beacon,
        }
    }

    /// The group of an entry, if the view takes it.
    #[inline]
    pub(super) fn group(self, entry: &Entry) -> Option<u64> {
        let (src, dst) = (entry.ends.src, entry.ends.dst);
        let left_out = match self {
            Self::Domain => return entry.is(QUERY).then(|| key((src, entry.query.domain))),
            Self::Pair => CARRIED | NOTICE,
            // A host whose address is forged gets errors from everywhere, and is no scanner.
            Self::Sweep | Self::Source => CARRIED | NOTICE | QUOTED,
            Self::Service | Self::Target => CARRIED | QUOTED,
            Self::Login => CARRIED | QUOTED | NOTICE | DNS | UNASKED,
            Self::Channel => QUOTED | NOTICE | DNS | UNASKED,
        };
        (!entry.is(QUERY | left_out)).then(|| match self {
            Self::Pair => key((src, dst)),
            Self::Sweep => key((src, entry.service())),
            Self::Source => key(src),
            Self::Service => key((dst, entry.service())),
            Self::Target => key((dst, entry.ends.transport())),
            _ => key((src, dst, entry.service())),
        })
    }

    /// The least that a window must weigh to be judged.
    pub(super) fn least(self) -> u8 {
        match self {
            Self::Service | Self::Target => 40,
            Self::Source => 20,
            Self::Login => 8,
            _ => 10,
        }
    }

    /// One, or more for the many packets of a flow that may be a flood by itself.
    #[inline]
    pub(super) fn weight(self, entry: &Entry) -> u8 {
        match self.behaviour() {
            Behaviour::Flood if !entry.is(HANDSHAKE) => (1 + entry.packets[0] / 8).min(255) as u8,
            _ => 1,
        }
    }

    /// Whether there is enough to judge. In some views, only distinct targets or names count.
    pub(super) fn is_enough<'e>(self, mut entries: impl Iterator<Item = &'e Entry>) -> bool {
        let (mut seen, mut weight) = (Vec::new(), 0u8);
        entries.any(|entry| {
            let identity = match self.behaviour() {
                Behaviour::DnsTunnel => Some(entry.query.name.into()),
                Behaviour::Scan => Some(key((entry.ends.dst, entry.service()))),
                _ => None,
            };
            if identity.is_none_or(|identity| !seen.contains(&identity)) {
                seen.extend(identity);
                weight = weight.saturating_add(self.weight(entry));
            }
            weight >= self.least()
        })
    }
}
