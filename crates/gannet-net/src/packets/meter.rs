//! Takes frames, and gives flows and names.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::connection::Connection;
use super::fragments::{Assembly, Fragments};
use super::ip::{Datagram, Packet};
use super::payload::{read_names, recognise};
use super::table::Table;
use super::{Link, Malformed, tunnel};
use crate::stream::Outlet;
use crate::{Counts, Flow, LONGEST_PAYLOAD, Name, ReadOptions, Records, SECOND, Service, Time, protocol};

/// The most open flows, and the most when their payload is kept.
const MOST_FLOWS: [usize; 2] = [1 << 18, 1 << 15];
const DEEPEST_TUNNEL: usize = 4;
/// The records that are handed over together.
const BATCH: usize = 2048;
const SNAPSHOTS: Duration = Duration::from_secs(2);

pub(crate) struct Meter {
    pub counts: Counts,
    pub first_malformed: Option<u64>,
    table: Table,
    fragments: Fragments,
    records: Records,
    wants_names: bool,
    payload: usize,
    /// The time of the last packet.
    now: Time,
    is_new_capture: bool,
    /// The time and the number of packets when flows that had timed out were last ended.
    swept: (Time, u64),
    /// An upper bound on the bytes that connections have pending.
    pending: usize,
    /// When the open flows were last given, in a live capture.
    snapshot: Option<Instant>,
    /// Those flows, until they have been taken.
    unread: Weak<Vec<Flow>>,
}

impl Meter {
    pub fn new(options: &ReadOptions) -> Self {
        Self {
            counts: Counts::default(),
            first_malformed: None,
            table: Table::new(),
            fragments: Fragments::default(),
            records: Records::default(),
            wants_names: options.names,
            payload: options.payload.min(LONGEST_PAYLOAD),
            now: 0,
            is_new_capture: false,
            swept: (0, 0),
            pending: 0,
            snapshot: options.live.then(Instant::now),
            unread: Weak::new(),
        }
    }

    pub fn start_capture(&mut self) {
        self.is_new_capture = true;
    }

    /// Takes a frame of which `missing` bytes were not captured.
    #[inline]
    pub fn frame(&mut self, time: Time, link: Link, frame: &[u8], missing: usize) {
        // A file that goes back in time is no sequel to the last one.
        if std::mem::take(&mut self.is_new_capture) && time < self.now {
            self.table.end(|_| true, |flow| self.records.flows.push(flow));
        }
        (self.now, self.counts.packets) = (time, self.counts.packets + 1);
        let outcome = link.peel(frame).and_then(|packet| {
            self.counts.not_ip += u64::from(packet.is_none());
            packet.map_or(Ok(()), |packet| self.ip(packet, missing, 0))
        });
        if outcome.is_err() {
            self.counts.malformed += 1;
            self.first_malformed.get_or_insert(self.counts.packets);
        }
    }

    fn ip(&mut self, packet: &[u8], missing: usize, depth: usize) -> Result<(), Malformed> {
        let datagram = Datagram::parse(packet, missing)?;
        let Some(fragment) = datagram.fragment else { return self.datagram(&datagram, depth) };
        let whole = self.fragments.add(self.now, &datagram, fragment);
        self.give_up_fragments(self.now);
        match whole {
            Some(whole) if whole.is_sound() => self.datagram(&whole.datagram(&mut Vec::new()), depth)?,
            Some(wrong) => self.wrong_fragments(&wrong),
            None => {}
        }
        Ok(())
    }

    fn give_up_fragments(&mut self, now: Time) {
        while let Some(assembly) = self.fragments.give_up(now) {
            self.wrong_fragments(&assembly);
        }
    }

    /// Fragments that make no whole still count as a packet, or a flood of them would not be seen.
    fn wrong_fragments(&mut self, assembly: &Assembly) {
        let mut body = Vec::new();
        let datagram = assembly.datagram(&mut body);
        let packet = Packet::parse(&datagram).unwrap_or_else(|_| Packet::opaque(&datagram));
        self.packet(assembly.time, &Packet { is_wrongly_fragmented: true, ..packet }, None);
    }

    #[inline]
    fn datagram(&mut self, datagram: &Datagram, depth: usize) -> Result<(), Malformed> {
        let inner = match tunnel::in_datagram(datagram).filter(|_| depth < DEEPEST_TUNNEL) {
            Some(inner) => inner,
            None => {
                let packet = Packet::parse(datagram)?;
                let may_carry = packet.ends.protocol == protocol::UDP && depth < DEEPEST_TUNNEL;
                let (service, inner) = may_carry.then(|| tunnel::in_udp(&packet)).flatten().unzip();
                self.packet(self.now, &packet, service);
                inner.flatten()
            }
        };
        inner.map_or(Ok(()), |inner| {
            self.ip(inner, datagram.length.saturating_sub(datagram.body.len()), depth + 1)
        })
    }

    #[inline]
    fn packet(&mut self, time: Time, packet: &Packet, tunnel: Option<Service>) {
        let connection = self.table.connection(time, packet, &mut self.records.flows);
        let side = connection.side_of(packet);
        let is_new = connection.add(time, side, packet);
        if self.payload > 0 {
            connection.keep_payload(side, packet, self.payload);
        }
        if let Some(service) = tunnel {
            connection.service = service;
        } else if packet.ends.is_icmp() {
            self.records
                .refused
                .extend(packet.refuses().filter(|ends| !self.table.has(ends)).map(|ends| (time, ends)));
        } else if is_new {
            recognise(connection, side, packet);
            if self.wants_names && side == 0 {
                let ends = connection.ends;
                read_names(connection, packet, &mut self.pending, |kind, text| {
                    self.records.names.push(Name { ends, time, kind, text, label: None });
                });
            }
        }
    }

    fn is_full(&self) -> bool {
        self.table.len() >= MOST_FLOWS[usize::from(self.payload > 0)]
    }

    /// Sweeps cost as much as the table is large, so they wait for as many packets.
    fn is_due_a_sweep(&self) -> bool {
        self.now.abs_diff(self.swept.0) > SECOND as u64
            && self.counts.packets - self.swept.1 > 4 * self.table.len() as u64 + 1024
    }

    /// Whether [`Self::deliver`] should be called before the next frame.
    #[inline]
    pub fn is_backed_up(&self) -> bool {
        self.records.len() >= BATCH || self.is_full() || self.is_due_a_sweep()
    }

    pub fn is_live(&self) -> bool {
        self.snapshot.is_some()
    }

    /// Lets flows time out although no packet comes.
    pub fn set_clock(&mut self, now: Time) {
        self.now = now;
    }

    pub fn note_drops(&mut self, dropped: u64) {
        self.counts.dropped += dropped;
        self.records.dropped += dropped;
    }

    fn end(&mut self, mut is_over: impl FnMut(&Connection) -> bool, outlet: &Outlet) {
        self.pending = 0;
        let is_over = |connection: &Connection| {
            let is_over = is_over(connection);
            self.pending += connection.pending.as_ref().filter(|_| !is_over).map_or(0, |head| head.len());
            is_over
        };
        self.table.end(is_over, |flow| {
            self.records.flows.push(flow);
            if self.records.len() >= BATCH {
                outlet.send(&mut self.records);
            }
        });
    }

    /// Ends the flows that are over, and hands records on. False once nobody listens.
    pub fn deliver(&mut self, outlet: &Outlet) -> bool {
        let wants_snapshot =
            self.snapshot.is_some_and(|last| last.elapsed() >= SNAPSHOTS) && self.unread.strong_count() == 0;
        if wants_snapshot || self.is_full() || self.is_due_a_sweep() {
            let (now, was_full) = (self.now, self.is_full());
            self.give_up_fragments(now);
            self.end(|connection| now > connection.deadline(), outlet);
            self.swept = (now, self.counts.packets);
            let before = self.table.len();
            if was_full && before * 4 > MOST_FLOWS[usize::from(self.payload > 0)] * 3 {
                self.end(self.table.least_needed(), outlet);
                self.counts.evicted += (before - self.table.len()) as u64;
            }
        }
        if wants_snapshot {
            let open = Arc::new(self.table.open_flows());
            (self.unread, self.snapshot) = (Arc::downgrade(&open), Some(Instant::now()));
            self.records.open = Some(open);
        }
        (self.records.len() < BATCH && !self.is_live()) || outlet.send(&mut self.records)
    }

    pub fn end_all(&mut self, outlet: &Outlet) {
        self.give_up_fragments(Time::MAX);
        self.end(|_| true, outlet);
        self.records.open = self.is_live().then(Arc::default);
        outlet.send(&mut self.records);
    }
}
