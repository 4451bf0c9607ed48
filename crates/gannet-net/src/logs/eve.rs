//! Suricata's flow, dns, tls and http events.
//!
//! Its byte counts include every header, and it has flags in place of Zeek's states, so payloads
//! and states are estimates.

use gannet_io::{Json, JsonObject};

use super::{Fault, dns_type, logged, time, url_of};
use crate::packets::icmp_counterpart;
use crate::{Ends, Flow, History, Label, Name, NameKind, Records, Service, Side, State, Time, protocol};

const ETHERNET_HEADER: u64 = 14;

fn needed<T>(object: &JsonObject, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T, Fault> {
    object
        .get(key)
        .string()
        .and_then(|text| parse(&text))
        .ok_or_else(|| format!("its `{key}` is missing or cannot be read"))
}

fn part<'t>(event: &JsonObject<'t>, key: &str) -> JsonObject<'t> {
    event.get(key).object().unwrap_or_default()
}

/// A data frame or a log shipper may have turned 53 into 53.0 or "53".
fn count(value: Json) -> u64 {
    value
        .scalar()
        .and_then(|text| text.parse().ok().or_else(|| Some(text.parse::<f64>().ok()? as u64)))
        .unwrap_or(0)
}

fn ends(event: &JsonObject) -> Result<Ends, Fault> {
    let protocol = needed(event, "proto", |name| match name.to_ascii_uppercase().as_str() {
        "TCP" => Some(protocol::TCP),
        "UDP" => Some(protocol::UDP),
        "ICMP" => Some(protocol::ICMP),
        "IPV6-ICMP" => Some(protocol::ICMPV6),
        "SCTP" => Some(protocol::SCTP),
        other => Some(other.parse().unwrap_or(u8::MAX)),
    })?;
    let address = |key| needed(event, key, |text| text.parse().ok());
    let number = |key: &str| count(event.get(key)) as u16;
    let mut ends = Ends {
        src: address("src_ip")?,
        dst: address("dest_ip")?,
        src_port: number("src_port"),
        dst_port: number("dest_port"),
        protocol,
    };
    if ends.is_icmp() {
        ends.src_port = number("icmp_type");
        ends.dst_port =
            icmp_counterpart(protocol, ends.src_port as u8).map_or(number("icmp_code"), u16::from);
    }
    Ok(ends)
}

fn side(ends: &Ends, packets: Json, frame_bytes: Json) -> Side {
    let packets = count(packets);
    let ip_bytes = count(frame_bytes).saturating_sub(packets.saturating_mul(ETHERNET_HEADER));
    let ip_header = if ends.src.is_ipv6() { 40 } else { 20 };
    // TCP headers are taken to hold time stamps, and those of the first packets more options.
    let (header, options) = if ends.protocol == protocol::TCP { (32, 8 * packets.min(3)) } else { (8, 0) };
    Side {
        packets,
        ip_bytes,
        bytes: ip_bytes.saturating_sub(packets.saturating_mul(ip_header + header)).saturating_sub(options),
    }
}

fn tcp_state(tcp: &JsonObject, orig: Side, resp: Side) -> (State, History) {
    let flags = |key: &str| {
        tcp.get(key).string().and_then(|digits| u8::from_str_radix(&digits, 16).ok()).unwrap_or(0)
    };
    let [sent, answered] = ["tcp_flags_ts", "tcp_flags_tc"].map(flags);
    let [fin, syn, rst] = [1, 2, 4].map(|bit| (sent & bit != 0, answered & bit != 0));
    let state = match (syn, fin, rst) {
        // Suricata records no flags for a flow whose start it missed.
        ((false, _), ..) => State::Oth,
        ((true, false), _, (_, true)) => State::Rej,
        ((true, false), _, (true, _)) => State::Rstos0,
        ((true, false), (true, _), _) => State::Sh,
        ((true, false), ..) => State::S0,
        (_, (true, true), _) => State::Sf,
        (_, _, (true, _)) => State::Rsto,
        (_, _, (_, true)) => State::Rstr,
        (_, (true, _), _) => State::S2,
        (_, (_, true), _) => State::S3,
        _ => State::S1,
    };
    let mut history = History::default();
    let events = [syn.0, syn.1, orig.bytes > 0, resp.bytes > 0, fin.0, fin.1, rst.0, rst.1];
    b"ShDdFfRr"
        .iter()
        .zip(events)
        .filter(|&(_, happened)| happened)
        .for_each(|(&letter, _)| history.push(letter));
    (state, history)
}

fn flow(event: &JsonObject, label: Option<Label>) -> Result<Flow, Fault> {
    let (ends, flow) = (ends(event)?, &part(event, "flow"));
    let orig = side(&ends, flow.get("pkts_toserver"), flow.get("bytes_toserver"));
    let resp = side(&ends, flow.get("pkts_toclient"), flow.get("bytes_toclient"));
    let (state, history) = match (ends.protocol, resp.packets) {
        (protocol::TCP, _) => tcp_state(&part(event, "tcp"), orig, resp),
        (protocol::UDP, 0) => (State::S0, History::of("D")),
        (protocol::UDP, _) => (State::Sf, History::of("Dd")),
        _ => (State::Oth, History::default()),
    };
    let start: Time = needed(flow, "start", time)?;
    Ok(Flow {
        duration: (needed(flow, "end", time).unwrap_or(start) - start).max(0),
        service: Service::named(&event.get("app_proto").string().unwrap_or_default()),
        history,
        orig,
        resp,
        ..logged(ends, start, state, label)
    })
}

fn name(event: &JsonObject, kind: &str, ends: Ends) -> Option<(NameKind, String)> {
    let part = part(event, kind);
    let text = |key: &str| part.get(key).string();
    match kind {
        "dns" if matches!(&*text("type")?, "query" | "request") && ends.dst_port == 53 => {
            // Since version 3 of the format, questions are in a list.
            let listed = part.get("queries").first().and_then(Json::object);
            let question = listed.as_ref().unwrap_or(&part);
            let kind = question.get("rrtype").string().map_or(1, |name| dns_type(&name));
            Some((NameKind::Dns(kind), question.get("rrname").string()?.into()))
        }
        "http" => Some((
            NameKind::Http,
            url_of(text("hostname").as_deref(), &text("url")?, ends.dst, ends.dst_port),
        )),
        _ => Some((NameKind::Tls, text("sni")?.into())),
    }
}

/// Adds what an event holds. Those of other types, such as alerts and statistics, add nothing.
pub(super) fn read(event: &JsonObject, label: Option<Label>, records: &mut Records) -> Result<(), Fault> {
    match event.get("event_type").string().as_deref() {
        Some("flow") => records.flows.push(flow(event, label)?),
        Some(kind @ ("dns" | "http" | "tls" | "quic")) => {
            let (time, ends) = (needed(event, "timestamp", time)?, ends(event)?);
            records.names.extend(name(event, kind, ends).map(|(kind, text)| Name {
                ends,
                time,
                kind,
                text,
                label,
            }));
        }
        _ => {}
    }
    Ok(())
}
