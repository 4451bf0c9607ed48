//! Results as Suricata's EVE alerts and as documents in the Elastic Common Schema.

use std::net::IpAddr;

use gannet_core::network::Alert;
use gannet_core::{Row, Scanner, Severity, Verdict};
use gannet_io::Time;
use serde_json::{Value, json};

use super::{describe_reasons, purchases};

/// Signature ids from 1,000,000 to 1,999,999 are for local use, and most sites start at the bottom.
const FIRST_SIGNATURE: u32 = 1_900_000;
const ECS_VERSION: &str = "8.11.0";

/// What was found, as a rule of an intrusion detector would name it.
struct Rule {
    number: u32,
    kind: &'static str,
    title: &'static str,
}

/// The ends of some traffic, as far as they are known.
#[derive(Default)]
struct Traffic<'a> {
    src: Option<IpAddr>,
    dst: Option<IpAddr>,
    src_port: Option<u16>,
    dst_port: Option<u16>,
    proto: Option<&'a str>,
    community_id: Option<&'a str>,
    start: Option<Time>,
    end: Option<Time>,
    flows: Option<u64>,
    packets: Option<u64>,
    bytes: Option<u64>,
}

pub struct Event<'a> {
    row: &'a Row<'a>,
    rule: Rule,
    traffic: Traffic<'a>,
    domain: Option<&'a str>,
}

impl<'a> Event<'a> {
    pub fn of_row(row: &'a Row<'a>, scanner: &Scanner) -> Self {
        let (number, kind, title) = match (row.message(), &row.url) {
            (Some(_), _) => (7, "message", "Message with a malicious link"),
            (_, Some(_)) => (6, "url", "Malicious URL"),
            _ => (8, "row", "Malicious record"),
        };
        let src = row.context.as_ref().and_then(|context| context.client.as_ref()?.parse().ok());
        Self {
            row,
            rule: Rule { number, kind, title },
            traffic: Traffic { src, ..Traffic::default() },
            domain: row.host.as_deref().map(|host| scanner.domain(host)),
        }
    }

    pub fn of_alert(alert: &'a Alert, row: &'a Row<'a>) -> Self {
        let traffic = Traffic {
            src: Some(alert.src),
            dst: Some(alert.dst),
            src_port: alert.src_port,
            dst_port: alert.dst_port,
            proto: Some(alert.proto),
            community_id: alert.community_id.as_deref(),
            start: Time::from_seconds(alert.start),
            end: Time::from_seconds(alert.end),
            flows: Some(alert.flows),
            packets: Some(alert.packets),
            bytes: Some(alert.bytes),
        };
        let rule = Rule { number: alert.kind.number(), kind: alert.kind.name(), title: alert.kind.title() };
        Self { row, rule, traffic, domain: None }
    }

    /// Both formats need a time, so a record without one gets that of the scan.
    fn time(&self) -> Time {
        self.traffic.start.or_else(|| self.row.context.as_ref()?.time).unwrap_or_else(Time::now)
    }

    /// The URL's scheme if it is written out, and its path and query.
    fn scheme_and_rest(&self) -> (Option<&str>, Option<&str>) {
        let url = self.row.url.as_deref().filter(|_| self.row.host.is_some()).unwrap_or_default();
        let split = url.split_once("://").filter(|(scheme, _)| !scheme.contains(['/', '.']));
        let after = split.map_or(url, |(_, after)| after);
        let scheme = split
            .map(|(scheme, _)| scheme)
            .filter(|scheme| ["http", "https", "ftp", "ws", "wss"].contains(scheme));
        (scheme, after.find(['/', '?']).map(|start| &after[start..]))
    }

    /// What neither format has a field for.
    fn own_fields(&self) -> Value {
        let Self { row, rule, traffic, .. } = self;
        json!({
            "kind": rule.kind, "verdict": row.verdict.name(), "score": row.score, "class": row.class, "list": row.list,
            "model": row.finding.as_ref().map(|found| found.model), "judged": row.judged,
            "shown": row.context.as_ref().and_then(|context| context.shown.as_ref()),
            "unresolved": row.unresolved.then_some(true), "bought": purchases(row).collect::<Vec<_>>(), "cost": row.cost,
            "malicious_links": row.message().map(|message| &message.malicious_links),
            "flows": traffic.flows, "line": row.line,
        })
    }

    /// `None` unless it is a finding: EVE has no event for a harmless record.
    pub fn eve(&self) -> Option<Value> {
        let Self { row, rule, traffic, .. } = self;
        let (found, context) = (row.finding.as_ref()?, row.context.as_deref().cloned().unwrap_or_default());
        let reasons: Vec<&str> = row.evidence().iter().map(|reason| reason.text.as_str()).collect();
        let more = json!({
            "id": found.id, "reasons": reasons, "url": row.url, "user": context.user, "client": context.client,
            "file": row.file, "packets": traffic.packets, "bytes": traffic.bytes,
        });
        let as_text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let as_texts = |(name, value): (String, Value)| match value {
            Value::Array(values) => (name, values.into_iter().map(as_text).collect()),
            value => (name, json!([as_text(value)])),
        };
        let fields =
            [self.own_fields(), more].into_iter().filter_map(|fields| pruned(fields)?.as_object().cloned());
        let metadata: serde_json::Map<_, _> = fields.flatten().map(as_texts).collect();
        let [start, end] = [traffic.start, traffic.end].map(|time| time.map(Time::as_suricata));
        let email = row.message().map(|message| {
            json!({
                "from": context.sender, "to": [context.user], "subject": message.subject,
                "message_id": context.message_id, "url": message.malicious_links,
            })
        });
        pruned(json!({
            "timestamp": self.time().as_suricata(), "event_type": "alert",
            "src_ip": traffic.src, "src_port": traffic.src_port, "dest_ip": traffic.dst, "dest_port": traffic.dst_port,
            "proto": traffic.proto.map(str::to_uppercase), "community_id": traffic.community_id,
            "alert": {
                "action": "allowed", "gid": 1, "signature_id": FIRST_SIGNATURE + rule.number, "rev": 1,
                "signature": format!("GANNET {}", rule.title), "category": "Potentially Bad Traffic",
                "severity": 3 - found.severity as u8, "metadata": metadata,
            },
            "http": (rule.kind == "url").then(|| json!({"hostname": row.host, "url": self.scheme_and_rest().1})),
            "email": email,
            "flow": {"start": start, "end": end},
        }))
    }

    pub fn ecs(&self) -> Option<Value> {
        let Self { row, rule, traffic, .. } = self;
        let (found, context) = (row.finding.as_ref(), row.context.as_deref().cloned().unwrap_or_default());
        let (scheme, rest) = self.scheme_and_rest();
        let rest = rest.map(|rest| rest.split('#').next().unwrap_or(rest));
        let (path, query) = rest.and_then(|rest| rest.split_once('?')).unzip();
        let kind = match row.verdict {
            Verdict::Malicious => "alert",
            Verdict::Benign => "event",
            Verdict::Invalid => "pipeline_error",
        };
        // The numbers that Elastic's own rules give these severities.
        let severity = found.map(|found| match found.severity {
            Severity::Low => 21,
            Severity::Medium => 47,
            Severity::High => 73,
        });
        let (reason, risk) = (describe_reasons(row.evidence()), row.score.map(|score| score * 100.0));
        let duration = traffic
            .start
            .zip(traffic.end)
            .map(|(start, end)| (end.micros() - start.micros()).saturating_mul(1000));
        let is_address = |host: &&str| host.starts_with('[') || host.parse::<IpAddr>().is_ok();
        pruned(json!({
            "@timestamp": self.time(), "ecs": {"version": ECS_VERSION},
            "message": found.map(|_| rule.title),
            "event": {
                "kind": kind, "category": ["intrusion_detection"], "type": ["info"], "module": "gannet",
                "dataset": format!("gannet.{}", rule.kind), "id": found.map(|found| &found.id), "severity": severity,
                "risk_score": risk, "risk_score_norm": risk, "reason": (!reason.is_empty()).then_some(reason),
                "start": traffic.start, "end": traffic.end, "duration": duration,
            },
            "rule": found.map(|found| json!({
                "id": (FIRST_SIGNATURE + rule.number).to_string(), "name": rule.title, "version": found.model,
            })),
            "observer": {"product": "gannet", "vendor": "gannet", "type": "ids", "version": env!("CARGO_PKG_VERSION")},
            "url": {
                "original": row.url, "full": scheme.and(row.url.as_ref()), "scheme": scheme, "domain": row.host,
                "registered_domain": self.domain.filter(|domain| !is_address(domain)), "path": path.or(rest), "query": query,
            },
            "source": {
                "ip": traffic.src, "port": traffic.src_port, "address": context.client,
                "packets": traffic.packets, "bytes": traffic.bytes,
            },
            "destination": {"ip": traffic.dst, "port": traffic.dst_port},
            "network": {"transport": traffic.proto, "community_id": traffic.community_id},
            "user": {"name": context.user},
            "email": {
                "from": {"address": [context.sender]}, "to": {"address": [context.sender.as_ref().and(context.user.as_ref())]},
                "message_id": context.message_id, "subject": row.message().map(|message| &message.subject),
            },
            "log": {"file": {"path": row.file}},
            "error": {"message": row.error},
            "gannet": self.own_fields(),
        }))
    }
}

/// `value` without its nulls, and without the arrays and objects that this leaves empty.
fn pruned(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(values) => {
            let kept: Vec<Value> = values.into_iter().filter_map(pruned).collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        Value::Object(fields) => {
            let kept: serde_json::Map<_, _> =
                fields.into_iter().filter_map(|(name, value)| Some((name, pruned(value)?))).collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        value => Some(value),
    }
}
