//! Zeek's logs and Suricata's EVE, as sources of the same records that packets give.

mod ahead;
mod eve;
mod zeek;

use std::net::IpAddr;

use gannet_io::{Chunk, Error, JsonObject, Lines, Result, Source};

use crate::stream::Outlet;
use crate::{Counts, Ends, Flow, Label, ReadOptions, Records, SECOND, Service, State, Time};

const LONGEST_LINE: usize = 1 << 20;

/// What is wrong with a row.
type Fault = String;

/// Whether a text starts like one of Zeek's logs or like EVE. Zeek's other logs count too, so that
/// all the logs in a folder can be given.
pub(crate) fn is_log(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&head[..head.len().min(64 << 10)]);
    let mut lines = head.lines().map(str::trim_start).filter(|line| !line.is_empty()).peekable();
    if lines.peek().is_some_and(|line| line.starts_with('#')) {
        let is_zeek = |line: &str| {
            line.starts_with("#separator ") || (line.starts_with("#fields") && line.contains("id.orig_h"))
        };
        return lines.take_while(|line| line.starts_with('#')).any(is_zeek);
    }
    // The first line may be the end of one that was cut.
    lines.take(2).filter(|line| line.starts_with('{')).any(|line| {
        let has = |key: &str| line.contains(&format!("\"{key}\""));
        (has("event_type") && has("timestamp")) || (has("ts") && has("id.orig_h"))
    })
}

pub(crate) fn read(
    source: Source,
    options: &ReadOptions,
    counts: &mut Counts,
    outlet: &Outlet,
) -> Result<()> {
    let name = source.name().to_owned();
    if !source.head().is_some_and(|head| is_log(head) || options.live) {
        return Err(Error::new(
            name,
            "it is not a packet capture, a Zeek conn, http, ssl or dns log, or Suricata's EVE",
        ));
    }
    // A pipe may be slow, and is answered as its lines come.
    let threads = if source.is_file() && !options.live { outlet.threads } else { 1 };
    let mut zeek = zeek::Reader::new(options);
    let chunks = Lines::new(source, LONGEST_LINE)?.map(|chunk| -> Result<_> {
        let (chunk, before) = (chunk?, zeek.clone());
        if chunk.holds("#") {
            chunk
                .lines()
                .filter(|(_, text)| text.trim_start().starts_with('#'))
                .for_each(|(_, text)| zeek.header(text));
        }
        Ok((chunk, before))
    });
    let (mut malformed, mut first, mut is_of_use, rows_before) = (0, None, false, counts.rows);
    for parsed in ahead::map(chunks, threads, |chunk| chunk.map(|(chunk, zeek)| Parsed::new(&chunk, zeek))) {
        let Parsed { mut records, rows, faults, first_fault } = parsed?;
        (counts.rows, malformed, first) = (counts.rows + rows, malformed + faults, first.or(first_fault));
        is_of_use |= !records.is_empty();
        if !options.names {
            records.names.clear();
        }
        if !outlet.send(&mut records) {
            break;
        }
    }
    if !is_of_use && malformed == 0 {
        counts.rows = rows_before;
        counts.faults.push(format!("{name}: it holds no flows or names; conn, http, ssl and dns logs do"));
    }
    counts.malformed += malformed;
    counts
        .faults
        .extend(first.map(|first| format!("{name}: {malformed} malformed rows, the first being {first}")));
    Ok(())
}

/// What a chunk of a log holds.
#[derive(Default)]
struct Parsed {
    records: Records,
    rows: u64,
    faults: u64,
    first_fault: Option<String>,
}

impl Parsed {
    /// `zeek` has seen the headers before the chunk.
    fn new(chunk: &Chunk, mut zeek: zeek::Reader) -> Self {
        let mut parsed = Self::default();
        for (line, text) in chunk.lines() {
            let records = &mut parsed.records;
            let outcome =
                match text.trim_start().as_bytes()[0] {
                    b'#' => {
                        zeek.header(text);
                        continue;
                    }
                    _ if text.len() > LONGEST_LINE => Err("it is longer than the limit of 1 MiB".into()),
                    b'{' => JsonObject::parse(text).map_err(|_| "it is not whole JSON".to_owned()).and_then(
                        |row| match row.get("event_type").is_null() {
                            false => eve::read(&row, zeek.label_in(&row), records),
                            true => zeek.object(&row, records),
                        },
                    ),
                    _ => zeek.row(text, records),
                };
            parsed.rows += u64::from(outcome.is_ok());
            if let Err(cause) = outcome {
                parsed.faults += 1;
                parsed.first_fault.get_or_insert_with(|| format!("line {line}: {cause}"));
            }
        }
        parsed
    }
}

/// A flow of which only what every log tells is known yet.
fn logged(ends: Ends, start: Time, state: State, label: Option<Label>) -> Flow {
    let (orig, resp, history) = Default::default();
    let (wrong_fragments, urgent, payload) = (None, None, None);
    let (duration, service) = (0, Service::Unknown);
    Flow {
        ends,
        start,
        duration,
        state,
        history,
        service,
        orig,
        resp,
        wrong_fragments,
        urgent,
        payload,
        label,
    }
}

/// Seconds or milliseconds since 1970, or an ISO 8601 time.
fn time(text: &str) -> Option<Time> {
    const YEAR_5000: f64 = 1e11;
    let time = match text.parse::<f64>() {
        Ok(millis) if millis > YEAR_5000 => micros(millis / 1000.0)?,
        Ok(seconds) => micros(seconds)?,
        Err(_) => text.parse::<jiff::Timestamp>().ok()?.as_microsecond(),
    };
    (time >= 0).then_some(time)
}

fn micros(seconds: f64) -> Option<Time> {
    (seconds.abs() <= 1e11).then(|| (seconds * SECOND as f64).round() as Time)
}

/// The number of a DNS type, for those that are told apart.
fn dns_type(name: &str) -> u16 {
    const TYPES: [(&str, u16); 12] = [
        ("A", 1),
        ("NS", 2),
        ("CNAME", 5),
        ("SOA", 6),
        ("NULL", 10),
        ("PTR", 12),
        ("MX", 15),
        ("TXT", 16),
        ("AAAA", 28),
        ("SRV", 33),
        ("SVCB", 64),
        ("HTTPS", 65),
    ];
    TYPES.iter().find(|known| known.0 == name).map_or(name.parse().unwrap_or(255), |known| known.1)
}

/// The URL of an HTTP request. Requests to a proxy name it whole, or as `host:port`.
pub(crate) fn url_of(host: Option<&str>, target: &str, server: IpAddr, port: u16) -> String {
    match host.map(str::trim).filter(|host| !host.is_empty()) {
        _ if !target.starts_with('/') && target.contains([':', '.']) => target.to_owned(),
        Some(host) => format!("http://{host}{}", target.trim_start_matches('*')),
        None => {
            format!("http://{}{}", std::net::SocketAddr::new(server, port), target.trim_start_matches('*'))
        }
    }
}
