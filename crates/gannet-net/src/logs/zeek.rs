//! Zeek's conn, http, ssl and dns logs, as TSV or JSON. Fields are bound by name.

use std::borrow::Cow;
use std::str::FromStr;

use gannet_io::{Json, JsonObject};

use super::{Fault, dns_type, logged, micros, time, url_of};
use crate::{
    Ends, Flow, History, Label, Name, NameKind, ReadOptions, Records, Service, Side, State, protocol,
};

macro_rules! fields {
    ($($constant:ident $name:literal)*) => {
        #[derive(Clone, Copy)]
        enum Column { $($constant),* }
        const NAMES: &[&str] = &[$($name),*];

        impl Column {
            fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$constant),)*
                    _ => None,
                }
            }
        }
    };
}

fields! {
    Ts "ts" Src "id.orig_h" SrcPort "id.orig_p" Dst "id.resp_h" DstPort "id.resp_p" Proto "proto" IpProto "ip_proto"
    Services "service" Duration "duration" ConnState "conn_state" Letters "history"
    OrigBytes "orig_bytes" OrigPackets "orig_pkts" OrigIpBytes "orig_ip_bytes"
    RespBytes "resp_bytes" RespPackets "resp_pkts" RespIpBytes "resp_ip_bytes"
    Host "host" Uri "uri" ServerName "server_name" Query "query" QueryType "qtype" QueryTypeName "qtype_name"
    Verdict "label" Detail "detailedlabel"
}

use Column::*;

/// The fields of a row that are set.
struct Row<'t>([Option<&'t str>; NAMES.len()]);

impl<'t> Row<'t> {
    fn text(&self, column: Column) -> Option<&'t str> {
        self.0[column as usize]
    }

    fn read<T>(&self, column: Column, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, Fault> {
        let read =
            |text| parse(text).ok_or_else(|| format!("its `{}` cannot be read", NAMES[column as usize]));
        self.text(column).map(read).transpose()
    }

    fn needed<T>(&self, column: Column, parse: impl Fn(&str) -> Option<T>) -> Result<T, Fault> {
        self.read(column, parse)?.ok_or_else(|| format!("it has no `{}`", NAMES[column as usize]))
    }

    fn number<T: FromStr + Default>(&self, column: Column) -> Result<T, Fault> {
        Ok(self.read(column, |text| text.parse().ok())?.unwrap_or_default())
    }

    fn ends(&self) -> Result<Ends, Fault> {
        let address = |column| self.needed(column, |text| text.parse::<std::net::IpAddr>().ok());
        let (src, dst) = (address(Src)?, address(Dst)?);
        let protocol = match self.text(Proto) {
            None | Some("tcp") => protocol::TCP,
            Some("udp") => protocol::UDP,
            Some("icmp") => {
                if src.is_ipv6() {
                    protocol::ICMPV6
                } else {
                    protocol::ICMP
                }
            }
            Some("unknown_transport") => self.number(IpProto).unwrap_or(u8::MAX),
            Some(_) => return Err("its `proto` cannot be read".into()),
        };
        Ok(Ends { src, dst, src_port: self.number(SrcPort)?, dst_port: self.number(DstPort)?, protocol })
    }

    fn side(&self, [packets, ip_bytes, bytes]: [Column; 3], has_spoken: bool) -> Result<Side, Fault> {
        // Logs may leave packet counts out, and then the state says who spoke.
        let packets = self.read(packets, |text| text.parse().ok())?.unwrap_or(u64::from(has_spoken));
        Ok(Side { packets, ip_bytes: self.number(ip_bytes)?, bytes: self.number(bytes)? })
    }

    fn flow(&self, ends: Ends, start: i64, label: Option<Label>) -> Result<Flow, Fault> {
        let state = self.needed(ConnState, State::named)?;
        Ok(Flow {
            duration: self.read(Duration, |text| micros(text.parse().ok()?))?.unwrap_or(0).max(0),
            history: History::of(self.text(Letters).unwrap_or_default()),
            service: Service::named(self.text(Services).unwrap_or_default()),
            orig: self.side([OrigPackets, OrigIpBytes, OrigBytes], state != State::Shr)?,
            resp: self.side(
                [RespPackets, RespIpBytes, RespBytes],
                !matches!(state, State::S0 | State::Sh | State::Rstos0),
            )?,
            ..logged(ends, start, state, label)
        })
    }

    fn name(&self, ends: Ends) -> Option<(NameKind, String)> {
        if let Some(query) = self.text(Query).filter(|_| ends.dst_port == 53) {
            let kind = self.text(QueryType).or(self.text(QueryTypeName)).map_or(1, dns_type);
            Some((NameKind::Dns(kind), unescaped(query)))
        } else if let Some(target) = self.text(Uri) {
            Some((NameKind::Http, unescaped(&url_of(self.text(Host), target, ends.dst, ends.dst_port))))
        } else {
            self.text(ServerName).map(|name| (NameKind::Tls, unescaped(name)))
        }
    }
}

/// Turns each `\xNN` into one character.
fn unescaped(text: &str) -> String {
    let mut parts = text.split("\\x");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part
            .split_at_checked(2)
            .and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 16).ok()?, rest)))
        {
            Some((byte, rest)) => plain.extend([char::from(byte)].into_iter().chain(rest.chars())),
            None => plain.extend(["\\x", part]),
        }
    }
    plain
}

#[derive(Clone)]
pub(super) struct Reader {
    separator: char,
    /// The marks for a field that is unset, and for one that is empty.
    blanks: [String; 2],
    /// For each column of a TSV log, its place in a [`Row`].
    places: Vec<Option<usize>>,
    /// Whether the labels follow the last column after spaces, as in the IoT-23 logs.
    has_spaced_labels: bool,
    label_column: String,
    last_label: Option<Label>,
    /// Room for where the fields of a row end.
    ends: Vec<usize>,
}

impl Reader {
    pub fn new(options: &ReadOptions) -> Self {
        Self {
            separator: '\t',
            blanks: ["-".into(), "(empty)".into()],
            places: Vec::new(),
            has_spaced_labels: false,
            label_column: options.label.clone().unwrap_or(NAMES[Verdict as usize].into()),
            last_label: None,
            ends: Vec::new(),
        }
    }

    fn place(&self, name: &str) -> Option<usize> {
        match name {
            _ if name.eq_ignore_ascii_case(&self.label_column) => Some(Verdict as usize),
            "label" => None,
            "detailed-label" | "detailed_label" => Some(Detail as usize),
            _ => Column::named(name).map(|column| column as usize),
        }
    }

    /// Takes a line that starts with `#`. Logs that were joined have several sets of them.
    pub fn header(&mut self, line: &str) {
        if let Some(separator) = line.strip_prefix("#separator ") {
            self.separator = unescaped(separator).chars().next().filter(char::is_ascii).unwrap_or('\t');
        }
        match line.trim_end().split_once(self.separator) {
            Some(("#unset_field", mark)) => self.blanks[0] = mark.into(),
            Some(("#empty_field", mark)) => self.blanks[1] = mark.into(),
            Some(("#fields", names)) => {
                self.has_spaced_labels = self.separator != ' ' && names.contains("  ");
                self.places = names
                    .split(self.separator)
                    .flat_map(str::split_whitespace)
                    .map(|name| self.place(name))
                    .collect();
            }
            _ => {}
        }
    }

    pub fn row(&mut self, line: &str, records: &mut Records) -> Result<(), Fault> {
        let (mut row, mut count) = (Row([None; NAMES.len()]), 0);
        let (line, spaced) =
            self.has_spaced_labels.then(|| line.rsplit_once(self.separator)).flatten().unwrap_or((line, ""));
        for text in fields(line, self.separator as u8, &mut self.ends).chain(spaced.split_whitespace()) {
            if let Some(&Some(place)) = self.places.get(count) {
                row.0[place] = Some(text)
                    .filter(|&text| !text.is_empty() && self.blanks.iter().all(|blank| blank != text));
            }
            count += 1;
        }
        if count < self.places.len() || self.places.is_empty() {
            return Err(format!("it has {count} fields, and the header names {}", self.places.len()));
        }
        self.add(&row, records)
    }

    pub fn object(&mut self, object: &JsonObject, records: &mut Records) -> Result<(), Fault> {
        let known = object.0.iter().filter_map(|(name, value)| Some((self.place(name)?, text_of(*value)?)));
        let (known, mut row) = (known.collect::<Vec<_>>(), Row([None; NAMES.len()]));
        known.iter().for_each(|(place, text)| row.0[*place] = Some(text));
        self.add(&row, records)
    }

    /// The label of an event of another sensor.
    pub fn label_in(&mut self, object: &JsonObject) -> Option<Label> {
        Some(self.label(&text_of(object.get(&self.label_column))?, ""))
    }

    fn label(&mut self, label: &str, detail: &str) -> Label {
        let same = self.last_label.take().filter(|last| last.0 == label && last.1 == detail);
        self.last_label.insert(same.unwrap_or_else(|| Label::new((label.into(), detail.into())))).clone()
    }

    fn add(&mut self, row: &Row, records: &mut Records) -> Result<(), Fault> {
        // The rows of other logs, such as files.log, hold nothing of use.
        if [ConnState, OrigPackets, Uri, ServerName, Query]
            .into_iter()
            .all(|column| row.text(column).is_none())
        {
            return Ok(());
        }
        let (time, ends) = (row.needed(Ts, time)?, row.ends()?);
        let label = row.text(Verdict).map(|label| self.label(label, row.text(Detail).unwrap_or_default()));
        if row.text(ConnState).or(row.text(OrigPackets)).is_some() {
            records.flows.push(row.flow(ends, time, label)?);
        } else if let Some((kind, text)) = row.name(ends) {
            records.names.push(Name { ends, time, kind, text, label });
        }
        Ok(())
    }
}

/// Fields are too short for a search for each to pay, and their ends cannot be predicted. So every
/// place is written down, and kept only at a separator.
fn fields<'t>(line: &'t str, separator: u8, ends: &mut Vec<usize>) -> impl Iterator<Item = &'t str> {
    ends.resize(ends.len().max(line.len() + 1), 0);
    let mut count = 0;
    for (place, byte) in line.bytes().enumerate() {
        ends[count] = place;
        count += usize::from(byte == separator);
    }
    ends[count] = line.len();
    ends[..=count].iter().scan(0, move |start, &end| Some(&line[std::mem::replace(start, end + 1)..end]))
}

fn text_of(value: Json<'_>) -> Option<Cow<'_, str>> {
    // A data frame may have turned port 53 into 53.0.
    let whole = value.written().strip_suffix(".0").map(Cow::from);
    whole.or_else(|| value.first().unwrap_or(value).scalar()).filter(|text| !matches!(&**text, "" | "-"))
}
