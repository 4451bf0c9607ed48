//! A flow while it is open.

use std::net::IpAddr;

use super::ip::Packet;
use super::tcp::{self, ACK, FIN, Half, Phase, RST, SYN, URG};
use crate::service::is_server_port;
use crate::{Ends, Flow, History, SECOND, Service, Side, State, Time, protocol};

// Zeek's default timeouts.
const ATTEMPT: Time = 5 * SECOND;
const LINGER: Time = 5 * SECOND;
const PARTIAL_CLOSE: Time = 3 * SECOND;
const DNS_IDLE: Time = 10 * SECOND;
const TCP_IDLE: Time = 300 * SECOND;
const IDLE: Time = 60 * SECOND;

pub(super) struct Connection {
    pub ends: Ends,
    pub start: Time,
    /// The last packet that counts towards the duration.
    pub last: Time,
    pub sides: [Side; 2],
    pub halves: [Half; 2],
    history: History,
    /// For each side, a bit for each letter in the history.
    noted: [u32; 2],
    pub service: Service,
    wrong_fragments: u16,
    urgent: u16,
    /// The start of a request or greeting that has not all arrived.
    pub pending: Option<Vec<u8>>,
    pub payload: Option<Box<[Vec<u8>; 2]>>,
}

/// Whether the first packet seen of a flow is taken to be the responder's.
fn is_from_responder(packet: &Packet) -> bool {
    let Ends { src_port, dst_port, protocol, dst, .. } = packet.ends;
    let (from_server, to_server) = (is_server_port(protocol, src_port), is_server_port(protocol, dst_port));
    match (protocol, packet.segment.flags & (SYN | ACK)) {
        (protocol::TCP, SYN) => false,
        (protocol::TCP, flags) if flags & SYN != 0 => true,
        (protocol::TCP, _) => from_server && (!to_server || src_port < dst_port),
        (protocol::UDP, _) => from_server && !to_server && dst != IpAddr::from([255; 4]),
        (protocol::ICMP, _) => src_port == 0 && dst_port == 8,
        (protocol::ICMPV6, _) => src_port == 129,
        _ => false,
    }
}

impl Connection {
    pub fn new(time: Time, first: &Packet) -> Self {
        let is_flipped = is_from_responder(first);
        Self {
            ends: if is_flipped { first.ends.reversed() } else { first.ends },
            start: time,
            last: time,
            sides: Default::default(),
            halves: Default::default(),
            history: History::of(if is_flipped { "^" } else { "" }),
            noted: [0; 2],
            service: Service::Unknown,
            wrong_fragments: 0,
            urgent: 0,
            pending: None,
            payload: None,
        }
    }

    /// When the flow ends, unless another packet comes.
    #[inline]
    pub fn deadline(&self) -> Time {
        let [orig, resp] = &self.halves;
        match (self.ends.protocol, orig.phase, resp.phase) {
            (protocol::TCP, Phase::Opening, Phase::Silent) => self.start + ATTEMPT,
            (protocol::TCP, Phase::Reset, _)
            | (protocol::TCP, _, Phase::Reset)
            | (protocol::TCP, Phase::Closed, Phase::Closed | Phase::Silent)
            | (protocol::TCP, Phase::Silent, Phase::Closed) => self.last + LINGER,
            // Nothing but the end of the connection was seen.
            (protocol::TCP, Phase::Closed, Phase::Midstream) if self.sides[0].packets == 1 => {
                self.last + PARTIAL_CLOSE
            }
            (protocol::TCP, Phase::Midstream, Phase::Closed) if self.sides[1].packets == 1 => {
                self.last + PARTIAL_CLOSE
            }
            (protocol::TCP, ..) => self.last + TCP_IDLE,
            _ if self.service == Service::Dns => self.last + DNS_IDLE,
            _ => self.last + IDLE,
        }
    }

    /// 0 for a packet from the originator, and 1 for one from the responder.
    #[inline]
    pub fn side_of(&self, packet: &Packet) -> usize {
        usize::from(packet.ends.src_port != self.ends.src_port || packet.ends.src != self.ends.src)
    }

    /// Whether `packet` starts a new connection between the same ports.
    #[inline]
    pub fn is_replaced_by(&self, packet: &Packet) -> bool {
        if packet.segment.flags & (SYN | ACK) != SYN {
            return false;
        }
        let half = &self.halves[self.side_of(packet)];
        match half.phase {
            Phase::Silent => false,
            Phase::Opening => self.halves[1].phase == Phase::Reset,
            _ => packet.segment.sequence != half.initial,
        }
    }

    fn note(&mut self, side: usize, capital: u8) {
        let bit = 1 << (capital - b'A');
        if self.noted[side] & bit == 0 {
            self.noted[side] |= bit;
            self.history.push(if side == 0 { capital } else { capital.to_ascii_lowercase() });
        }
    }

    /// Counts a packet. Returns whether its payload is new.
    #[inline]
    pub fn add(&mut self, time: Time, side: usize, packet: &Packet) -> bool {
        self.sides[side].packets += 1;
        self.sides[side].ip_bytes += packet.ip_length as u64;
        self.wrong_fragments = self.wrong_fragments.saturating_add(packet.is_wrongly_fragmented.into());
        if !self.halves.iter().all(Half::is_over) {
            self.last = self.last.max(time);
        }
        if self.ends.protocol != protocol::TCP {
            if self.ends.has_ports() || self.ends.is_icmp() {
                self.sides[side].bytes += packet.length as u64;
            }
            if self.ends.protocol == protocol::UDP {
                self.note(side, b'D');
            }
            return packet.length > 0;
        }
        let flags = packet.segment.flags;
        self.urgent = self.urgent.saturating_add((flags & URG != 0).into());
        let [orig, resp] = &mut self.halves;
        let (own, peer) = if side == 0 { (orig, resp) } else { (resp, orig) };
        let is_repeat = own.send(peer, side == 0, packet.segment, packet.length);
        match flags & (SYN | FIN | RST) {
            0 if is_repeat => self.note(side, b'T'),
            0 if packet.length > 0 => self.note(side, b'D'),
            0 if flags & ACK != 0 => self.note(side, b'A'),
            0 => {}
            SYN => self.note(side, if flags & ACK == 0 { b'S' } else { b'H' }),
            FIN => self.note(side, b'F'),
            RST => self.note(side, b'R'),
            both => self.note(side, if both & SYN == 0 { b'I' } else { b'Q' }),
        }
        packet.length > 0 && !is_repeat
    }

    /// Keeps a packet's payload, up to `most` bytes a side. TCP's is put in its place in the stream.
    pub fn keep_payload(&mut self, side: usize, packet: &Packet, most: usize) {
        let kept = &mut self.payload.get_or_insert_default()[side];
        let place = match self.ends.protocol {
            protocol::TCP => {
                self.halves[side].position(packet.segment.sequence)
                    - i64::from(packet.segment.flags & SYN == 0)
            }
            _ => kept.len() as i64,
        };
        if let Some(place) =
            usize::try_from(place).ok().filter(|&place| place < most && !packet.payload.is_empty())
        {
            let end = most.min(place + packet.payload.len());
            kept.resize(kept.len().max(end), 0);
            kept[place..end].copy_from_slice(&packet.payload[..end - place]);
        }
    }

    /// The flow so far, which takes any kept payload with it.
    pub fn flow(&mut self) -> Flow {
        let [mut orig, mut resp] = self.sides;
        let state = match (self.ends.protocol, orig.packets, resp.packets) {
            (protocol::TCP, ..) => {
                let [first, second] = &self.halves;
                (orig.bytes, resp.bytes) = (first.bytes(second), second.bytes(first));
                tcp::state(&self.halves, self.history.has(b'S'))
            }
            (protocol::UDP, 0, _) => State::Shr,
            (protocol::UDP, _, 0) => State::S0,
            (protocol::UDP, ..) => State::Sf,
            _ => State::Oth,
        };
        Flow {
            ends: self.ends,
            start: self.start,
            duration: self.last - self.start,
            history: self.history,
            service: self.service,
            wrong_fragments: Some(self.wrong_fragments),
            urgent: Some(self.urgent),
            payload: self.payload.take(),
            label: None,
            state,
            orig,
            resp,
        }
    }
}
