//! The features of a window. None is an address, a port number, a TTL or a time of day.

use super::entry::{CLOSED, Entry, FROM_SERVICE, HANDSHAKE, MIDSTREAM, NOTICE, REJECTED, RESET, UNASKED};
use super::{View, key};
use crate::{SECOND, protocol};

/// How a feature's value reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// One of these words, by its place.
    Category(&'static [&'static str]),
    /// From 0 to 1.
    Share,
    /// Any other number.
    Amount,
}

use Unit::{Amount, Category, Share};

const VIEWS: &[&str] = &[
    "a client's queries under a domain",
    "one host's flows to another",
    "one host's flows to one port",
    "one host's flows",
    "the flows to one service",
    "the flows to one host",
    "one client's sessions with a service",
    "one client's calls to a service",
];

/// Each feature's name and unit, and its meaning, with `{}` for its value.
pub const FEATURES: [(&str, Unit, &str); 51] = [
    ("view", Category(VIEWS), "the window holds {}"),
    ("protocol", Category(&["TCP", "UDP", "ICMP", "another protocol"]), "most flows use {}"),
    (
        "role",
        Category(&["the web", "no known purpose", "upkeep", "logins", "mail or storage"]),
        "the commonest service is for {}",
    ),
    ("flows", Amount, "{} flows or queries in one window"),
    ("span", Amount, "they start within {} s"),
    ("flow_rate", Amount, "{} flows or queries a second"),
    ("packets", Amount, "{} packets sent"),
    ("packet_rate", Amount, "{} packets a second"),
    ("byte_rate", Amount, "{} bytes a second"),
    ("packet_size", Amount, "{} bytes a packet"),
    ("packets_a_flow", Amount, "{} packets a flow"),
    ("reply_ratio", Amount, "{} packets come back for each one sent"),
    ("sources", Amount, "{} sources"),
    ("hosts", Amount, "{} destination hosts"),
    ("ports", Amount, "{} destination ports"),
    ("flows_a_source", Amount, "{} flows a source"),
    ("flows_a_target", Amount, "{} flows for each host and port"),
    ("source_port_variety", Share, "{} of flows bring a new source port"),
    ("top_source_port", Share, "{} of flows share one source port"),
    ("from_service", Share, "{} of flows come from a server's port"),
    ("low_ports", Share, "{} of flows go to ports below 10,000"),
    ("failed_targets", Amount, "{} targets fail to answer"),
    ("unanswered", Share, "{} of flows get no answer"),
    ("rejected", Share, "{} of flows are rejected"),
    ("failed", Share, "{} of flows fail"),
    ("empty", Share, "{} of flows send no data"),
    ("served", Share, "{} of flows get data back"),
    ("handshakes", Share, "{} of flows have a TCP handshake"),
    ("midstream", Share, "{} of flows have no SYN"),
    ("unasked", Share, "{} of packets answer a SYN that was never sent"),
    ("notices", Share, "{} of flows are ICMP replies or errors"),
    ("reset", Share, "{} of flows end in a reset"),
    ("closed", Share, "{} of flows are closed normally"),
    ("sent", Amount, "a typical flow sends {} bytes"),
    ("sent_spread", Amount, "the bytes sent vary by {} of their mean"),
    ("received", Amount, "a typical flow gets {} bytes"),
    ("received_spread", Amount, "the bytes received vary by {} of their mean"),
    ("same_size", Share, "{} of flows are of the typical size both ways"),
    ("duration", Amount, "a typical flow lasts {} s"),
    ("concurrency", Amount, "{} flows are open at a time"),
    ("gap", Amount, "a flow starts every {} s"),
    ("gap_spread", Amount, "the gaps vary by {} of their mean"),
    ("on_time", Share, "{} of gaps are within a tenth of the typical one"),
    ("clients", Amount, "{} other clients keep calling the same service"),
    ("siblings", Amount, "the client keeps calling {} other hosts on that port"),
    ("new_names", Share, "{} of queries ask for a new name"),
    ("name_length", Amount, "names have {} characters left of the domain"),
    ("longest_label", Amount, "their longest labels have {} characters"),
    ("name_entropy", Amount, "names hold {} bits a character"),
    ("name_digits", Share, "{} of the characters in names are digits"),
    ("roomy_types", Share, "{} of queries are of types that can bring much data back"),
];

/// The features of one window.
pub type Features = [f32; FEATURES.len()];

/// The number of distinct keys, and how often the commonest occurs.
fn variety(keys: impl Iterator<Item = u64>) -> (f32, f32) {
    let mut keys: Vec<u64> = keys.collect();
    keys.sort_unstable();
    keys.chunk_by(u64::eq)
        .fold((0.0, 0.0), |(distinct, most), run| (distinct + 1.0, f32::max(most, run.len() as f32)))
}

fn commonest(codes: impl Iterator<Item = usize>) -> f32 {
    let mut counts = [0; 8];
    codes.for_each(|code| counts[code] += 1);
    (0..counts.len()).max_by_key(|&code| counts[code]).unwrap_or(0) as f32
}

/// The median, and the mean distance from it as a share of the mean. The outer tenths are left out
/// of both means, so that a few odd flows change little.
fn middle_and_spread(values: impl Iterator<Item = f32>) -> (f32, f32) {
    let mut values: Vec<f32> = values.collect();
    values.sort_unstable_by(f32::total_cmp);
    let inner = &values[values.len() / 10..values.len() - values.len() / 10];
    let Some(&median) = inner.get(inner.len() / 2) else { return (f32::NAN, f32::NAN) };
    let distance: f32 = inner.iter().map(|value| (value - median).abs()).sum();
    (median, distance / inner.iter().sum::<f32>().max(f32::MIN_POSITIVE))
}

fn is_near(value: f32, typical: f32) -> bool {
    (value - typical).abs() <= typical / 10.0
}

/// The features of `entries`, which are in order of time. `company` is `clients` and `siblings`.
pub(super) fn of(view: View, entries: &[&Entry], company: [f32; 2]) -> Features {
    let (all, flows) = (|| entries.iter().copied(), entries.len() as f32);
    let sum = |value: fn(&Entry) -> f32| all().map(value).sum::<f32>();
    let share = |is: &dyn Fn(&Entry) -> bool| all().filter(|entry| is(entry)).count() as f32 / flows;
    let flagged = |flag| all().filter(|entry| entry.is(flag)).count() as f32 / flows;
    let seconds = |time: i64| time as f32 / SECOND as f32;
    let target = |entry: &Entry| key((entry.ends.dst, entry.service()));

    let first = entries[0].start;
    let span = seconds(entries[entries.len() - 1].start - first);
    // A burst of a few milliseconds says little of the rate that it would keep.
    let length = seconds(all().map(Entry::end).max().unwrap_or(first) - first).max(0.1);
    let (packets, ip_bytes) = (sum(|entry| entry.packets[0] as f32).max(1.0), sum(|entry| entry.ip_bytes));
    let sources = variety(all().map(|entry| key(entry.ends.src))).0;
    let (source_ports, top_source_port) = variety(all().map(|entry| entry.ends.src_port.into()));
    let (sent, sent_spread) = middle_and_spread(all().map(|entry| entry.payload[0]));
    let (received, received_spread) = middle_and_spread(all().map(|entry| entry.payload[1]));

    // An unanswered SYN that is sent again makes a new flow, but no new attempt.
    let is_retry = |pair: &&[&Entry]| {
        pair[0].ends == pair[1].ends && pair[0].has_failed() && pair[0].ends.protocol == protocol::TCP
    };
    let starts: Vec<i64> = [first]
        .into_iter()
        .chain(entries.windows(2).filter(|pair| !is_retry(pair)).map(|pair| pair[1].start))
        .collect();
    let gaps = || starts.array_windows().map(|[earlier, later]| seconds(later - earlier));
    let (gap, gap_spread) = middle_and_spread(gaps());
    let of_names = |value: f32| if view == View::Domain { value } else { f32::NAN };
    let protocol =
        |entry: &Entry| ["tcp", "udp", "icmp"].iter().position(|&name| name == entry.ends.transport());

    [
        view as u8 as f32,
        commonest(all().map(|entry| protocol(entry).unwrap_or(3))),
        commonest(all().map(|entry| entry.role as usize)),
        flows,
        span,
        flows / span.max(0.1),
        packets,
        packets / length,
        ip_bytes / length,
        ip_bytes / packets,
        packets / flows,
        sum(|entry| entry.packets[1] as f32) / packets,
        sources,
        variety(all().map(|entry| key(entry.ends.dst))).0,
        variety(all().map(|entry| key(entry.service()))).0,
        flows / sources,
        flows / variety(all().map(target)).0,
        source_ports / flows,
        top_source_port / flows,
        flagged(FROM_SERVICE),
        share(&|entry| entry.service().1 < 10_000),
        variety(all().filter(|entry| entry.has_failed()).map(target)).0,
        share(&|entry| entry.packets[1] == 0),
        flagged(REJECTED),
        share(&Entry::has_failed),
        share(&|entry| entry.payload[0] == 0.0),
        share(&|entry| entry.payload[1] > 0.0),
        flagged(HANDSHAKE),
        flagged(MIDSTREAM),
        sum(|entry| if entry.is(UNASKED) && entry.payload[0] == 0.0 { entry.packets[0] as f32 } else { 0.0 })
            / packets,
        flagged(NOTICE),
        flagged(RESET),
        flagged(CLOSED),
        sent,
        sent_spread,
        received,
        received_spread,
        share(&|entry| is_near(entry.payload[0], sent) && is_near(entry.payload[1], received)),
        middle_and_spread(all().map(|entry| entry.seconds)).0,
        sum(|entry| entry.seconds) / length,
        gap,
        gap_spread,
        gaps().filter(|&own| is_near(own, gap)).count() as f32 / (starts.len() - 1).max(1) as f32,
        company[0],
        company[1],
        of_names(variety(all().map(|entry| entry.query.name.into())).0 / flows),
        of_names(sum(|entry| entry.query.length.into()) / flows),
        of_names(sum(|entry| entry.query.longest_label.into()) / flows),
        of_names(sum(|entry| entry.query.entropy.into()) / flows / 16.0),
        of_names(sum(|entry| entry.query.digits.into()) / sum(|entry| entry.query.length.into()).max(1.0)),
        of_names(share(&|entry| entry.query.is_roomy)),
    ]
}
