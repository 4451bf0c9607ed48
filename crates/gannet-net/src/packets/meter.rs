//! Takes frames, and gives flows and names.

use std::time::{Duration, Instant};

use super::connection::Connection;
use super::fragments::{Assembly, Fragments};
use super::ip::{Datagram, Packet};
use super::names::{self, Reading};
use super::table::Table;
use super::{Link, Malformed, tunnel};
use crate::stream::Outlet;
use crate::{Counts, LONGEST_PAYLOAD, Name, NameKind, ReadOptions, Records, SECOND, Service, Time, protocol};

/// The most open flows, and the most when their payload is kept.
const MOST_FLOWS: [usize; 2] = [1 << 18, 1 << 15];
const DEEPEST_TUNNEL: usize = 4;
/// The records that are handed over together.
const BATCH: usize = 2048;
/// The most of a request's head that is gathered, and the most of all such heads together.
const LONGEST_HEAD: usize = 16 << 10;
const MOST_PENDING: usize = 32 << 20;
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
        let wants_snapshot = self.snapshot.is_some_and(|last| last.elapsed() >= SNAPSHOTS);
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
            (self.records.open, self.snapshot) = (Some(self.table.open_flows()), Some(Instant::now()));
        }
        (self.records.len() < BATCH && !self.is_live()) || outlet.send(&mut self.records)
    }

    pub fn end_all(&mut self, outlet: &Outlet) {
        self.give_up_fragments(Time::MAX);
        self.end(|_| true, outlet);
        self.records.open = self.is_live().then(Vec::new);
        outlet.send(&mut self.records);
    }
}

/// The DNS message in a packet to or from port 53.
fn dns_message<'p>(packet: &Packet<'p>) -> Option<&'p [u8]> {
    packet.payload.get(if packet.ends.protocol == protocol::TCP { 2 } else { 0 }..)
}

#[inline]
fn recognise(connection: &mut Connection, side: usize, packet: &Packet) {
    const EARLY: u64 = 8;
    if connection.service != Service::Unknown || connection.sides[side].packets > EARLY {
        return;
    }
    let port = connection.ends.dst_port;
    connection.service = match packet.ends.protocol {
        _ if matches!(port, 53 | 137 | 5353 | 5355)
            && dns_message(packet).and_then(|message| names::dns_question(message, |_| ())).is_some() =>
        {
            Service::Dns
        }
        protocol::TCP if names::is_http_request(packet.payload) || packet.payload.starts_with(b"HTTP/1.") => {
            Service::Http
        }
        protocol::TCP => Service::of_greeting(packet.payload, port),
        _ => Service::Unknown,
    };
}

/// Reads what a client sends. `pending` counts the bytes that wait for the rest of their message.
#[inline]
fn read_names(
    connection: &mut Connection,
    packet: &Packet,
    pending: &mut usize,
    mut found: impl FnMut(NameKind, String),
) {
    let (ends, service) = (connection.ends, connection.service);
    if ends.dst_port == 53 {
        return dns_message(packet)
            .and_then(names::dns_query)
            .into_iter()
            .for_each(|(name, kind)| found(NameKind::Dns(kind), name));
    }
    let mut gathered = connection.pending.take();
    gathered.iter_mut().for_each(|head| head.extend(packet.payload));
    let mut rest = gathered.as_deref().map_or(packet.payload, Vec::as_slice);
    loop {
        let (kind, (reading, length)) = match rest {
            _ if ends.protocol != protocol::TCP => return,
            [0x16, 3, ..] => (NameKind::Tls, (names::tls_server(rest), rest.len())),
            _ if service != Service::Ssl && names::is_http_request(rest) => {
                (NameKind::Http, names::http_url(rest, ends.dst, ends.dst_port))
            }
            _ => return,
        };
        match reading {
            Reading::Name(name) => found(kind, name),
            Reading::Partial
                if rest.len() < LONGEST_HEAD
                    && *pending < MOST_PENDING
                    && packet.payload.len() == packet.length =>
            {
                *pending += packet.payload.len();
                return connection.pending = Some(Box::new(rest.to_vec()));
            }
            _ => return,
        }
        rest = &rest[length..];
    }
}
