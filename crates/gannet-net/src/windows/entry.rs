//! What is kept of a flow or a DNS query until its windows are judged.

use std::net::IpAddr;

use super::Behaviour;
use super::query::Query;
use crate::service::Role;
use crate::{Ends, Flow, Name, SECOND, Service, State, Time, protocol};

/// A flow, turned so that its source is the side that started it, or a DNS query.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Who sent it to whom.
    pub ends: Ends,
    /// When it began.
    pub start: Time,
    /// The packets of the source and of the destination.
    pub packets: [u32; 2],
    /// The IP bytes of the source.
    pub ip_bytes: f32,
    /// What the owner of the windows noted when it was added.
    pub tag: u8,
    /// A bit for each behaviour that it was found to be part of.
    pub(super) claims: u8,
    pub(super) seconds: f32,
    pub(super) payload: [f32; 2],
    pub(super) role: Role,
    pub(super) flags: u16,
    pub(super) query: Query,
}

// How the flow went.
pub(super) const HANDSHAKE: u16 = 1;
pub(super) const MIDSTREAM: u16 = 1 << 1;
pub(super) const REJECTED: u16 = 1 << 2;
pub(super) const RESET: u16 = 1 << 3;
pub(super) const CLOSED: u16 = 1 << 4;
/// A reply, although no request was seen.
pub(super) const UNASKED: u16 = 1 << 5;
/// It comes from a port that servers use.
pub(super) const FROM_SERVICE: u16 = 1 << 6;
/// An ICMP message that is no request.
pub(super) const NOTICE: u16 = 1 << 7;
pub(super) const DNS: u16 = 1 << 8;
// What the entry is.
pub(super) const QUERY: u16 = 1 << 9;
/// Known only from an ICMP error that quotes it.
pub(super) const QUOTED: u16 = 1 << 10;
/// A flow that is still open, and will be given again.
pub(super) const PROVISIONAL: u16 = 1 << 11;
/// Its windows have been cut before.
pub(super) const JUDGED: u16 = 1 << 12;
/// Kept when room was made, for slow beacons alone.
pub(super) const CARRIED: u16 = 1 << 13;

/// Whether a flow is between two hosts. Broadcasts and neighbour discovery are a network's own chatter.
fn is_between_hosts(ends: &Ends) -> bool {
    let is_host = |address: IpAddr| {
        !address.is_multicast() && !address.is_unspecified() && address != IpAddr::from([255; 4])
    };
    is_host(ends.dst) && !(ends.protocol == protocol::ICMPV6 && (130..=143).contains(&ends.src_port))
}

impl Entry {
    fn new(ends: Ends, start: Time, flags: u16) -> Self {
        let role = Role::of(&ends, Service::Unknown);
        let (packets, payload, query) = ([1, 0], [0.0; 2], Query::default());
        Self {
            ends,
            start,
            packets,
            ip_bytes: 40.0,
            tag: 0,
            claims: 0,
            seconds: 0.0,
            payload,
            role,
            flags,
            query,
        }
    }

    pub(super) fn of_flow(flow: &Flow) -> Option<Self> {
        let (history, is_tcp) = (flow.history, flow.ends.protocol == protocol::TCP);
        let (mut ends, mut sides) = (flow.ends, [flow.orig, flow.resp]);
        // Zeek does not count packets with bad checksums, which is how a sensor sees its own.
        let was_discarded = history.has(b'C');
        sides[0].packets = sides[0].packets.max(was_discarded.into());
        let only_resets = is_tcp && history.has(b'^') && !b"SADFC".iter().any(|&letter| history.has(letter));
        let is_turned = sides[0].packets == 0 || only_resets;
        if is_turned {
            (ends, sides) = (ends.reversed(), [sides[1], sides[0]]);
        }
        if !is_between_hosts(&ends) || flow.service.is_tunnel() {
            return None;
        }

        let says = |letters: &[u8]| letters.iter().any(|&letter| history.has(letter));
        let is_opened =
            matches!(flow.state, State::S1 | State::Sf | State::S2 | State::S3 | State::Rsto | State::Rstr);
        let has_handshake =
            is_tcp && !is_turned && (says(b"h") || (is_opened && history.as_str().is_empty()));
        let is_request = matches!(
            (ends.protocol, ends.src_port),
            (protocol::ICMP, 8 | 13 | 15 | 17) | (protocol::ICMPV6, 128)
        );
        let is_from_service =
            ends.src_port < 1024 || Role::of(&ends.reversed(), Service::Unknown) != Role::Other;
        let facts = [
            (HANDSHAKE, has_handshake),
            (
                MIDSTREAM,
                is_tcp && !says(b"SsHh") && (flow.state == State::Oth || !history.as_str().is_empty()),
            ),
            (
                REJECTED,
                is_tcp
                    && !has_handshake
                    && !says(b"d")
                    && (flow.state == State::Rej || says(if is_turned { b"R" } else { b"r" })),
            ),
            (RESET, has_handshake && matches!(flow.state, State::Rsto | State::Rstr)),
            (
                CLOSED,
                is_tcp && matches!(flow.state, State::Sf | State::S2 | State::S3 | State::Sh | State::Shr),
            ),
            (UNASKED, is_tcp && says(if is_turned { b"h" } else { b"H" })),
            (FROM_SERVICE, ends.has_ports() && is_from_service),
            (NOTICE, ends.is_icmp() && !is_request),
            (DNS, !is_tcp && (flow.service == Service::Dns || flow.ends.dst_port == 53)),
        ];
        // Without a handshake, sequence numbers may be anything.
        let payload = sides.map(|side| match is_tcp && !has_handshake && side.ip_bytes > 0 {
            true => side.bytes.min(side.ip_bytes.saturating_sub(side.packets.saturating_mul(40))) as f32,
            false => side.bytes as f32,
        });
        Some(Self {
            packets: sides.map(|side| side.packets.min(u32::MAX.into()) as u32),
            ip_bytes: sides[0].ip_bytes as f32,
            seconds: flow.duration as f32 / SECOND as f32,
            role: Role::of(&ends, if is_turned { Service::Unknown } else { flow.service }),
            payload,
            ..Self::new(ends, flow.start, facts.iter().filter(|fact| fact.1).map(|fact| fact.0).sum())
        })
    }

    pub(super) fn of_refusal(time: Time, ends: Ends) -> Option<Self> {
        is_between_hosts(&ends).then(|| Self::new(ends, time, QUOTED))
    }

    /// One request for a name.
    pub fn of_name(name: &Name) -> Self {
        let bytes = name.text.len() as f32;
        Self { ip_bytes: bytes + 46.0, payload: [bytes, 0.0], ..Self::new(name.ends, name.time, QUERY) }
    }

    pub(super) fn is(&self, flags: u16) -> bool {
        self.flags & flags != 0
    }

    /// The protocol and the port that it is aimed at; for ICMP, the type.
    pub fn service(&self) -> (u8, u16) {
        (self.ends.protocol, if self.ends.is_icmp() { self.ends.src_port } else { self.ends.dst_port })
    }

    /// When it ended.
    pub fn end(&self) -> Time {
        self.start.saturating_add((f64::from(self.seconds) * SECOND as f64).round() as Time)
    }

    /// Notes that it is part of a `behaviour`, so that a scan is not also taken for a flood.
    pub fn claim(&mut self, behaviour: Behaviour) {
        self.claims |= 1 << behaviour as u8;
    }

    /// Whether it was claimed for `behaviour`.
    pub fn is_claimed_by(&self, behaviour: Behaviour) -> bool {
        self.claims & (1 << behaviour as u8) != 0
    }

    pub(super) fn is_claimed_by_other(&self, behaviour: Behaviour) -> bool {
        self.claims & !(1 << behaviour as u8) != 0
    }

    /// Whether it was rejected or never answered.
    pub fn has_failed(&self) -> bool {
        self.packets[1] == 0 || self.is(REJECTED)
    }
}
