//! What a monitor reports.

use std::fmt;
use std::net::IpAddr;

use gannet_net::Counts;
use gannet_net::windows::Behaviour;
use serde::{Serialize, Serializer};

use super::evidence::counted;
use crate::{Reason, Verdict};

/// What an alert is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    /// Probing of ports or hosts.
    Scan,
    /// Denial of service, reflection included.
    Flood,
    /// Guessing passwords.
    BruteForce,
    /// Regular calls to a controller.
    Beacon,
    /// Data carried in DNS names.
    DnsTunnel,
    /// A malicious URL or host name.
    Url,
    /// A flow whose bytes a payload model flags.
    Payload,
}

impl AlertKind {
    pub(super) const ALL: [Self; 7] =
        [Self::Scan, Self::Flood, Self::BruteForce, Self::Beacon, Self::DnsTunnel, Self::Url, Self::Payload];

    /// The kind as a word.
    pub fn name(self) -> &'static str {
        ["scan", "flood", "brute_force", "beacon", "dns_tunnel", "url", "payload"][self as usize]
    }

    /// The kind as a heading.
    pub fn title(self) -> &'static str {
        ["Scan", "Flood", "Brute force", "Beacon", "DNS tunnel", "Malicious URL", "Malicious payload"]
            [self as usize]
    }

    /// A number from 1 that never changes, for signature ids. Messages and table rows have 7 and 8.
    pub fn number(self) -> u32 {
        [1, 2, 3, 4, 5, 6, 9][self as usize]
    }

    pub(super) fn bit(self) -> u8 {
        1 << self as u8
    }
}

impl From<Behaviour> for AlertKind {
    fn from(behaviour: Behaviour) -> Self {
        match behaviour {
            Behaviour::Scan => Self::Scan,
            Behaviour::Flood => Self::Flood,
            Behaviour::BruteForce => Self::BruteForce,
            Behaviour::Beacon => Self::Beacon,
            Behaviour::DnsTunnel => Self::DnsTunnel,
        }
    }
}

/// One episode of one behaviour of one actor.
#[derive(Debug, Clone, Serialize)]
pub struct Alert {
    /// The behaviour.
    pub kind: AlertKind,
    /// The source; the busiest, if there are several.
    pub src: IpAddr,
    /// The destination; the busiest, if there are several.
    pub dst: IpAddr,
    /// Its first packet, in seconds since 1970.
    pub start: f64,
    /// Its last packet.
    pub end: f64,
    /// The flows that make it up.
    pub flows: u64,
    /// The probability of a threat, for its most telling window or name.
    pub score: f64,
    /// Malicious, unless everything was asked for.
    #[serde(serialize_with = "verdict_name")]
    pub verdict: Verdict,
    /// The class, from a payload model with more than two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// The transport protocol of most of its flows.
    pub proto: &'static str,
    /// The source port, if all flows share one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub src_port: Option<u16>,
    /// The destination port, if all flows share one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dst_port: Option<u16>,
    /// The distinct sources, counted up to 100,000.
    pub sources: u64,
    /// The distinct destinations, counted up to 100,000.
    pub targets: u64,
    /// The packets that the sources sent.
    pub packets: u64,
    /// Their IP bytes.
    pub bytes: u64,
    /// The Community ID of its first flow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub community_id: Option<String>,
    /// The URL or name that was judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Its host, or a tunnel's domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The list that decided on a name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<&'static str>,
    /// What the contributions of the reasons sum to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_score: Option<f32>,
    /// The evidence in one sentence, and then the model's reasons.
    pub reasons: Vec<Reason>,
}

fn verdict_name<S: Serializer>(verdict: &Verdict, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(verdict.name())
}

/// An alert's `start` or `end` as a time, which displays in RFC 3339.
pub fn timestamp(seconds: f64) -> jiff::Timestamp {
    jiff::Timestamp::from_microsecond((seconds * 1e6).round() as i64).unwrap_or(jiff::Timestamp::MAX)
}

/// What a monitor saw. It displays as one line.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Tally {
    /// What was read, and what was wrong with it.
    #[serde(flatten)]
    pub counts: Counts,
    /// Flows.
    pub flows: u64,
    /// Distinct names and URLs that were judged.
    pub names: u64,
    /// Windows that were judged.
    pub windows: u64,
    /// Alerts with the verdict malicious.
    pub alerts: u64,
}

impl Tally {
    /// Truncations, malformed records, evictions and drops, one line each.
    pub fn warnings(&self) -> Vec<String> {
        self.counts.warnings()
    }

    /// Whether nothing valid was read.
    pub fn is_empty(&self) -> bool {
        self.counts.rows == 0 && self.counts.packets <= self.counts.malformed
    }

    /// What was read, in one line. Its digits are plain, as scripts read it too.
    pub fn of_input(&self) -> String {
        let parts = [
            (self.counts.packets, "packet"),
            (self.counts.rows, "log row"),
            (self.flows, "flow"),
            (self.names, "name"),
        ];
        let shown = parts.into_iter().filter(|&(count, what)| count > 0 || what == "flow");
        shown.map(|(count, what)| counted(count, what).replace(',', "")).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}, {}", self.of_input(), counted(self.alerts, "alert").replace(',', ""))
    }
}
