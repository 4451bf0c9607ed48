//! Putting fragments together, in bounded memory.

use std::collections::VecDeque;
use std::net::IpAddr;

use foldhash::HashMap;

use super::ip::{Datagram, Fragment};
use crate::{SECOND, Time};

const PATIENCE: Time = 30 * SECOND;
const MOST_WAITING: usize = 8192;
const MOST_BYTES: usize = 32 << 20;
const MOST_PIECES: usize = 256;

type Key = (IpAddr, IpAddr, u32, u8);

/// The fragments of one datagram.
pub(super) struct Assembly {
    key: Key,
    pub time: Time,
    header: usize,
    /// The offset, declared length and captured bytes of each.
    pieces: Vec<(usize, usize, Vec<u8>)>,
    total: Option<usize>,
    received: usize,
}

impl Assembly {
    /// Whether the fragments fit together without a gap or an overlap.
    pub fn is_sound(&self) -> bool {
        let end = self
            .pieces
            .iter()
            .try_fold(0, |end, &(offset, length, _)| (offset == end).then_some(end + length));
        end.is_some() && end == self.total
    }

    /// The datagram, with as much of its start as is known.
    pub fn datagram<'b>(&self, body: &'b mut Vec<u8>) -> Datagram<'b> {
        for (offset, _, bytes) in &self.pieces {
            if let Some(known) = body.len().checked_sub(*offset) {
                body.extend(bytes.get(known..).unwrap_or_default());
            }
        }
        let (src, dst, _, protocol) = self.key;
        Datagram { src, dst, protocol, header: self.header, length: self.received, body, fragment: None }
    }
}

#[derive(Default)]
pub(super) struct Fragments {
    waiting: HashMap<Key, Assembly>,
    /// Oldest first. It also names some that are done.
    order: VecDeque<(Key, Time)>,
    bytes: usize,
}

impl Fragments {
    /// Adds a fragment, and returns the assembly if that was the last one missing.
    pub fn add(&mut self, time: Time, datagram: &Datagram, fragment: Fragment) -> Option<Assembly> {
        let key = (datagram.src, datagram.dst, fragment.id, datagram.protocol);
        let assembly = self.waiting.entry(key).or_insert_with(|| {
            self.order.push_back((key, time));
            // The fragment header of IPv6 is no part of the whole.
            let header = datagram.header - if datagram.src.is_ipv6() { 8 } else { 0 };
            Assembly { key, time, header, pieces: Vec::new(), total: None, received: 0 }
        });
        let place = (fragment.offset, datagram.length);
        // A copy, as a mirror port may give, adds nothing.
        let at = assembly.pieces.binary_search_by_key(&place, |piece| (piece.0, piece.1)).err()?;
        assembly.pieces.insert(at, (place.0, place.1, datagram.body.to_vec()));
        assembly.received += datagram.length;
        assembly.total = assembly.total.or(fragment.is_last.then_some(place.0 + place.1));
        self.bytes += datagram.body.len();
        let is_done = assembly.total.is_some_and(|total| assembly.received >= total)
            || assembly.pieces.len() >= MOST_PIECES;
        is_done.then(|| self.take(&key))?
    }

    fn take(&mut self, key: &Key) -> Option<Assembly> {
        let assembly = self.waiting.remove(key)?;
        self.bytes -= assembly.pieces.iter().map(|piece| piece.2.len()).sum::<usize>();
        Some(assembly)
    }

    /// The next assembly that has waited too long, or whose room is needed.
    pub fn give_up(&mut self, now: Time) -> Option<Assembly> {
        while let Some(&(key, time)) = self.order.front()
            && (now - time > PATIENCE || self.order.len() > MOST_WAITING || self.bytes > MOST_BYTES)
        {
            self.order.pop_front();
            if self.waiting.get(&key).is_some_and(|assembly| assembly.time == time) {
                return self.take(&key);
            }
        }
        None
    }
}
