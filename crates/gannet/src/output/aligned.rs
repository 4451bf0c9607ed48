//! Results as text for people.

use std::io::{self, Write};

use gannet_core::network::{Alert, timestamp};
use gannet_core::{Group, Names, Reason, Row, Verdict};

use super::{grid, printable};

pub const HEADING: &str = "VERDICT    SCORE   RECORD\n";

/// A line with a verdict, and the lines under it.
struct Entry<'o>(&'o mut Vec<u8>);

impl<'o> Entry<'o> {
    fn start(
        verdict: Verdict,
        score: Option<f64>,
        record: &str,
        is_coloured: bool,
        out: &'o mut Vec<u8>,
    ) -> io::Result<Self> {
        let (colour, plain) = match verdict {
            Verdict::Malicious if is_coloured => ("\x1b[1;31m", "\x1b[0m"),
            Verdict::Invalid if is_coloured => ("\x1b[33m", "\x1b[0m"),
            _ => ("", ""),
        };
        let score = score.map_or(String::new(), |score| format!("{score:.4}"));
        writeln!(out, "{colour}{:<9}{plain}  {score:<6}  {}", verdict.name(), printable(record))?;
        Ok(Self(out))
    }

    fn details(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        texts.into_iter().try_for_each(|text| writeln!(self.0, "{:19}{}", "", printable(text.as_ref())))
    }

    /// A reason without a contribution is a fact that decided, or that the model does not weigh.
    fn reasons(&mut self, reasons: &[Reason]) -> io::Result<()> {
        reasons.iter().try_for_each(|Reason { text, contribution, .. }| match contribution.abs() {
            0.0 => self.details([text]),
            0.05.. => writeln!(self.0, "{contribution:>+17.1}  {}", printable(text)),
            _ => Ok(()),
        })
    }
}

fn joined(parts: impl IntoIterator<Item = Option<String>>, between: &str) -> Option<String> {
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(between)).filter(|text| !text.is_empty())
}

fn class_of(row: &Row) -> Option<String> {
    row.class.map(|class| format!("({class})"))
}

pub fn write_row(row: &Row, is_coloured: bool, out: &mut Vec<u8>) -> io::Result<()> {
    let mut place = row.line.map(|line| format!("{} line {line}", row.file.unwrap_or_default()));
    let (context, message) = (row.context.as_deref(), row.message());
    let record = match message {
        Some(message) => {
            let sender = context.and_then(|context| context.sender.as_deref()).unwrap_or("no sender");
            Some(format!("message from {sender}: {}", message.subject.as_deref().unwrap_or("no subject")))
        }
        None => row.url.as_deref().map(str::to_owned).or_else(|| place.take()),
    };
    let record = joined([record, class_of(row)], " ").unwrap_or_default();
    let mut entry = Entry::start(row.verdict, row.score, &record, is_coloured, out)?;

    let is_link_of_message = message.is_none() && context.is_some_and(|context| context.sender.is_some());
    let seen = context.filter(|_| !is_link_of_message).into_iter().flat_map(|context| {
        [
            context.time.map(|time| time.to_string()),
            context
                .user
                .as_ref()
                .map(|user| format!("{} {user}", if message.is_some() { "to" } else { "user" })),
            context.client.as_ref().map(|client| format!("client {client}")),
            context.message_id.as_ref().map(|id| format!("<{id}>")),
        ]
    });
    let seen = joined(seen.chain([place.filter(|_| !is_link_of_message)]), ", ");
    entry.details(joined([seen, row.error.clone()], ": "))?;
    if let Some(message) = message {
        entry.details(message.unread.iter().map(|name| format!("the attachment {name} was not opened")))?;
        entry.details(message.unresolved_links.iter().map(|url| format!("unresolved link: {url}")))?;
        let others = message.malicious_links.iter().filter(|&url| Some(url.as_str()) != row.url.as_deref());
        entry.details(others.map(|url| format!("malicious link: {url}")))?;
        let Some(worst) = row.url.as_ref().filter(|_| row.verdict == Verdict::Malicious) else {
            return Ok(());
        };
        entry.details([format!("worst link: {worst}")])?;
    } else if row.unresolved {
        entry.details(["unresolved: it hides its target, so only the link itself was judged"])?;
    }
    entry
        .details(row.judged.iter().map(|host| format!("it forwards to {host}, which is what was judged")))?;
    let shown =
        context.and_then(|context| context.shown.as_ref()).filter(|_| row.verdict != Verdict::Malicious);
    entry.details(shown.map(|host| format!("its text shows {host}")))?;
    entry.reasons(row.evidence())?;
    entry.details(super::purchases(row))?;
    entry.details(
        row.cost
            .filter(|_| row.bought.iter().flatten().count() > 1)
            .map(|cost| format!("all that cost {cost}")),
    )
}

pub fn write_alert(alert: &Alert, row: &Row, is_coloured: bool, out: &mut Vec<u8>) -> io::Result<()> {
    let end = |address: std::net::IpAddr, count: u64| match count {
        ..=1 => address.to_string(),
        _ => format!("{address} and {} more", count - 1),
    };
    let ends = format!("from {} to {}", end(alert.src, alert.sources), end(alert.dst, alert.targets));
    let record =
        joined([Some(alert.kind.name().to_owned()), alert.url.clone(), Some(ends), class_of(row)], " ")
            .unwrap_or_default();
    let mut entry = Entry::start(alert.verdict, row.score, &record, is_coloured, out)?;
    entry.details([format!("{:.0} to {:.0}", timestamp(alert.start), timestamp(alert.end))])?;
    entry.reasons(row.evidence())
}

pub fn groups(groups: &[Group]) -> String {
    let Some(first) = groups.first() else { return String::new() };
    let names = |names: &Names| {
        let shown = names.first.iter().take(3).map(String::as_str).collect::<Vec<_>>().join(", ");
        if names.count() > 3 { format!("{shown} and {} more", names.count() - 3) } else { shown }
    };
    let time = |time: Option<gannet_io::Time>| {
        time.map_or(String::new(), |time| format!("{:.19}", time.to_string()))
    };
    let line = |group: &Group| {
        vec![
            group.severity.map_or("benign", |severity| severity.name()).into(),
            format!("{:.4}", group.score),
            group.count.to_string(),
            group.key.clone().unwrap_or("-".into()),
            time(group.first_seen),
            time(group.last_seen),
            group.clients.count().to_string(),
            names(&group.users),
        ]
    };
    let heading = [
        "severity",
        "score",
        "count",
        first.field.name(),
        "first seen (UTC)",
        "last seen",
        "clients",
        "users",
    ];
    grid([heading.map(str::to_uppercase).to_vec()].into_iter().chain(groups.iter().map(line)))
}
