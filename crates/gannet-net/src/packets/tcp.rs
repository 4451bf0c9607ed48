//! The state of a TCP connection, by Zeek's definitions.

use super::ip::Segment;
use crate::State;

pub(super) const FIN: u8 = 1;
pub(super) const SYN: u8 = 2;
pub(super) const RST: u8 = 4;
pub(super) const ACK: u8 = 16;
pub(super) const URG: u8 = 32;

/// A SYN or a reset this far from the expected sequence number says nothing of what was sent.
const IMPLAUSIBLE: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Phase {
    #[default]
    Silent,
    Opening,
    /// Seen without its handshake.
    Midstream,
    Established,
    Closed,
    Reset,
}

use Phase::*;

/// One direction. Positions count from its SYN, seen or not, and do not wrap.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Half {
    /// Just past the furthest byte that was sent.
    sent: i64,
    acknowledged: i64,
    pub initial: u32,
    pub phase: Phase,
    has_finished: bool,
}

impl Half {
    fn start_at(&mut self, initial: u32) {
        (self.initial, self.sent, self.acknowledged) = (initial, 0, 0);
    }

    /// The position of a sequence number.
    pub fn position(&self, sequence: u32) -> i64 {
        let near = self.sent.max(self.acknowledged);
        near + i64::from(sequence.wrapping_sub(self.initial).wrapping_sub(near as u32) as i32)
    }

    /// The payload sent, including any that the capture missed.
    pub fn bytes(&self, peer: &Self) -> u64 {
        if self.phase == Reset && peer.phase == Silent && self.sent <= 1 {
            return 0;
        }
        (self.sent.max(self.acknowledged) - 1 - i64::from(self.has_finished)).max(0) as u64
    }

    pub fn is_over(&self) -> bool {
        matches!(self.phase, Closed | Reset)
    }

    /// Takes a segment with `length` bytes of payload. Returns whether they had all been sent before.
    #[inline]
    pub fn send(&mut self, peer: &mut Self, is_originator: bool, segment: Segment, length: usize) -> bool {
        let has = |flag| segment.flags & flag != 0;
        if self.phase == Silent || (self.phase == Opening && has(SYN) && segment.sequence != self.initial) {
            self.start_at(segment.sequence.wrapping_sub(u32::from(!has(SYN))));
        }
        if has(ACK) && peer.phase == Silent {
            peer.start_at(segment.acknowledged.wrapping_sub(1));
        } else if has(ACK) && !has(RST) {
            let position = peer.position(segment.acknowledged);
            if segment.acknowledged != 0 || position.abs_diff(peer.acknowledged) <= IMPLAUSIBLE {
                peer.acknowledged = peer.acknowledged.max(position);
            }
        }
        let payload = if has(RST) { 0 } else { length as i64 };
        let end = self.position(segment.sequence) + payload + i64::from(has(SYN)) + i64::from(has(FIN));
        let is_repeat = length > 0 && end <= self.sent;
        if self.phase != Reset && !(has(SYN | RST) && end.abs_diff(self.sent) > IMPLAUSIBLE) {
            self.sent = self.sent.max(end);
        }
        self.has_finished |= has(FIN);
        if self.phase != Established || has(FIN | RST) {
            self.advance(peer, is_originator, segment.flags, length);
        }
        is_repeat
    }

    fn advance(&mut self, peer: &mut Self, is_originator: bool, flags: u8, length: usize) {
        let has = |flag| flags & flag != 0;
        if self.phase == Silent && has(SYN) && !is_originator && peer.phase == Opening {
            peer.phase = Established;
        }
        // A FIN and then a reset is a normal close, once the other side closes too.
        if matches!(self.phase, Established | Midstream)
            && has(FIN)
            && !has(RST)
            && peer.phase == Reset
            && peer.has_finished
        {
            peer.phase = Closed;
        }
        self.phase = match self.phase {
            Reset => Reset,
            Closed if !has(RST) || peer.phase == Closed => Closed,
            _ if has(RST) => Reset,
            _ if has(FIN) => Closed,
            Silent if has(SYN) && is_originator => Opening,
            Silent if has(SYN) || (has(ACK) && peer.phase == Established) => Established,
            Silent if !is_originator && length == 0 && peer.phase == Opening => Silent,
            Silent => Midstream,
            Midstream if has(SYN) && !has(ACK) && peer.phase == Silent => Opening,
            phase => phase,
        };
    }
}

/// `has_syn` says whether the originator sent one.
pub(super) fn state([orig, resp]: &[Half; 2], has_syn: bool) -> State {
    let is_unseen = |half: &Half| matches!(half.phase, Silent | Midstream);
    match (orig.phase, resp.phase) {
        (Opening, Reset) => State::Rej,
        (Reset, Reset) if orig.bytes(resp) == 0 && resp.bytes(orig) == 0 => State::Rej,
        (_, Reset) if is_unseen(orig) => State::Rstrh,
        (_, Reset) => State::Rstr,
        (Reset, _) if is_unseen(resp) => {
            if has_syn {
                State::Rstos0
            } else {
                State::Oth
            }
        }
        (Reset, _) => State::Rsto,
        (Closed, Closed) => State::Sf,
        (Closed, _) => {
            if is_unseen(resp) {
                State::Sh
            } else {
                State::S2
            }
        }
        (_, Closed) => {
            if is_unseen(orig) {
                State::Shr
            } else {
                State::S3
            }
        }
        (Opening, Silent) => State::S0,
        (Established, Established) => State::S1,
        _ => State::Oth,
    }
}
