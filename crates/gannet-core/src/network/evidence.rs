//! What the flows of an episode add up to, in numbers and in words.

use std::hash::Hash;
use std::net::{IpAddr, SocketAddr};

use foldhash::HashMap;
use gannet_net::windows::Entry;
use gannet_net::{Ends, Flow, SECOND, Time};

use super::{Alert, AlertKind};
use crate::{Reason, Verdict};

const MOST_DISTINCT: usize = 100_000;

/// A number with thousands apart, or to three figures if it is small.
pub(super) fn amount(value: f64) -> String {
    if value < 100.0 {
        return format!("{value:.2e}")
            .parse::<f64>()
            .map_or(value, |short| (short * 1e6).round() / 1e6)
            .to_string();
    }
    let mut digits = format!("{value:.0}");
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
    digits
}

pub(super) fn counted(count: u64, what: &str) -> String {
    format!("{} {what}{}", amount(count as f64), if count == 1 { "" } else { "s" })
}

fn lasting(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{} s", amount(seconds)),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// How often each value occurs, as far as there is room.
struct Census<T> {
    counts: HashMap<T, u64>,
    is_partial: bool,
}

impl<T: Copy + Ord + Hash> Census<T> {
    fn new() -> Self {
        Self { counts: HashMap::default(), is_partial: false }
    }

    fn add(&mut self, value: T, room: &mut usize) {
        if let Some(count) = self.counts.get_mut(&value) {
            *count += 1;
        } else if self.counts.len() < 2 || (*room > 0 && self.counts.len() < MOST_DISTINCT) {
            self.counts.insert(value, 1);
            *room = room.saturating_sub(1);
        } else {
            self.is_partial = true;
        }
    }

    fn busiest(&self) -> Option<T> {
        self.counts
            .iter()
            .max_by_key(|&(&value, &count)| (count, std::cmp::Reverse(value)))
            .map(|(&value, _)| value)
    }

    /// The one value by name, or how many there are.
    fn words(&self, what: &str, name: impl Fn(T) -> String) -> String {
        let many = || {
            format!(
                "{}{}",
                if self.is_partial { "over " } else { "" },
                counted(self.counts.len() as u64, what)
            )
        };
        self.busiest().filter(|_| self.counts.len() == 1).map_or_else(many, name)
    }
}

pub(super) struct Evidence {
    pub start: Time,
    pub end: Time,
    first: Ends,
    last: Option<Ends>,
    /// Flows, or queries, or requests.
    records: u64,
    /// The times that the ends changed from one record to the next.
    connections: u64,
    failed: u64,
    packets: u64,
    bytes: f64,
    has_one_src_port: bool,
    sources: Census<IpAddr>,
    hosts: Census<IpAddr>,
    services: Census<(u8, u16)>,
}

impl Evidence {
    pub fn new(first: Ends, start: Time) -> Self {
        Self {
            start,
            end: start,
            first,
            last: None,
            records: 0,
            connections: 0,
            failed: 0,
            packets: 0,
            bytes: 0.0,
            has_one_src_port: true,
            sources: Census::new(),
            hosts: Census::new(),
            services: Census::new(),
        }
    }

    pub fn of_flow(flow: &Flow) -> Self {
        let (ends, room) = (flow.ends, &mut 0);
        let mut evidence = Self {
            end: flow.start.saturating_add(flow.duration),
            records: 1,
            packets: flow.orig.packets,
            bytes: flow.orig.ip_bytes as f64,
            ..Self::new(ends, flow.start)
        };
        evidence.sources.add(ends.src, room);
        evidence.hosts.add(ends.dst, room);
        evidence.services.add((ends.protocol, ends.dst_port), room);
        evidence
    }

    /// `room` is how many more distinct values all evidence together may hold.
    pub fn add(&mut self, entry: &Entry, room: &mut usize) {
        (self.start, self.end) = (self.start.min(entry.start), self.end.max(entry.end()));
        self.records += 1;
        self.connections += u64::from(self.last.replace(entry.ends) != Some(entry.ends));
        self.failed += u64::from(entry.has_failed());
        self.packets += u64::from(entry.packets[0]);
        self.bytes += f64::from(entry.ip_bytes);
        self.has_one_src_port &= entry.ends.src_port == self.first.src_port;
        self.sources.add(entry.ends.src, room);
        self.hosts.add(entry.ends.dst, room);
        self.services.add(entry.service(), room);
    }

    pub fn distinct_values(&self) -> usize {
        self.sources.counts.len() + self.hosts.counts.len() + self.services.counts.len()
    }

    fn sentence(&self, kind: AlertKind, name: &str) -> String {
        let seconds = (self.end - self.start) as f64 / SECOND as f64;
        let (time, flows) = (lasting(seconds), counted(self.records, "flow"));
        let src = self.sources.words("source", |address| address.to_string());
        let dst = self.hosts.words("host", |address| address.to_string());
        let port = self.services.words("port", |(protocol, port)| match (Ends { protocol, ..self.first }) {
            ends if ends.is_icmp() => "ICMP".into(),
            ends if ends.has_ports() => format!("port {port}/{}", ends.transport()),
            _ => format!("IP protocol {protocol}"),
        });
        let failed = format!("{:.0}% failed", self.failed as f64 / self.records as f64 * 100.0);
        match kind {
            AlertKind::Scan => format!("{src} tried {port} on {dst} in {time}: {flows}, of which {failed}"),
            AlertKind::Flood => {
                let from = if self.has_one_src_port && self.records > 1 && self.first.has_ports() {
                    format!(", all from port {}", self.first.src_port)
                } else {
                    String::new()
                };
                format!(
                    "{src} sent {} in {flows} to {port} on {dst} in {time}{from}",
                    counted(self.packets, "packet")
                )
            }
            AlertKind::BruteForce => {
                format!("{src} opened {} to {port} on {dst} in {time}", counted(self.records, "session"))
            }
            AlertKind::Beacon => {
                let gap = lasting(seconds / (self.connections.max(2) - 1) as f64);
                format!(
                    "{src} called {port} on {dst} {} in {time}, every {gap} on average",
                    counted(self.records, "time")
                )
            }
            AlertKind::DnsTunnel => {
                format!("{src} asked for {} under {name} in {time}", counted(self.records, "name"))
            }
            AlertKind::Url => {
                let server = SocketAddr::new(self.first.dst, self.first.dst_port);
                format!("{src} asked {server} for {name}")
            }
            AlertKind::Payload => format!("{src} called {port} on {dst}, and {name}"),
        }
    }

    /// An alert with the evidence for its first reason. `name` is the URL, a tunnel's domain, or what
    /// was read of a payload.
    pub fn alert(&self, kind: AlertKind, name: &str, score: f64, verdict: Verdict) -> Alert {
        let protocol = self.services.busiest().map_or(self.first.protocol, |service| service.0);
        let has_ports = self.first.has_ports();
        Alert {
            src: self.sources.busiest().unwrap_or(self.first.src),
            dst: self.hosts.busiest().unwrap_or(self.first.dst),
            start: self.start as f64 / SECOND as f64,
            end: self.end as f64 / SECOND as f64,
            flows: if matches!(kind, AlertKind::DnsTunnel | AlertKind::Url) {
                self.connections
            } else {
                self.records
            },
            proto: Ends { protocol, ..self.first }.transport(),
            src_port: (has_ports && self.has_one_src_port).then_some(self.first.src_port),
            dst_port: (has_ports && self.services.counts.len() == 1).then_some(self.first.dst_port),
            sources: self.sources.counts.len() as u64,
            targets: self.hosts.counts.len() as u64,
            packets: self.packets,
            bytes: self.bytes as u64,
            community_id: self.first.community_id(),
            class: None,
            url: None,
            host: (kind == AlertKind::DnsTunnel).then(|| name.to_owned()),
            list: None,
            raw_score: None,
            reasons: vec![Reason::new(self.sentence(kind, name), 0.0)],
            kind,
            score,
            verdict,
        }
    }
}
