//! Proxy logs: Squid's native format, the Common and Combined ones, and W3C extended logs.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::{Chunk, Time};

const W3C_DIRECTIVES: &[&str] = &["#Software:", "#Version:", "#Fields:", "#Date:", "#Start-Date:"];

/// A request that a proxy logged.
#[derive(Debug, PartialEq)]
pub struct Request<'t> {
    /// The URL, or `host:port` for a tunnel.
    pub url: Cow<'t, str>,
    /// When it was made.
    pub time: Option<Time>,
    /// Who made it.
    pub user: Option<Cow<'t, str>>,
    /// The address or name of their machine.
    pub client: Option<&'t str>,
}

/// Reads the lines of a proxy log. It holds what a W3C log's directives have said so far.
#[derive(Debug, Clone, Default)]
pub struct ProxyLog {
    /// In lower case.
    fields: Vec<String>,
    places: Places,
    date: String,
}

/// Where the fields that matter lie on a line.
#[derive(Debug, Clone, Default)]
struct Places {
    date: Option<usize>,
    time: Option<usize>,
    client: Option<usize>,
    user: Option<usize>,
    url: Option<usize>,
    scheme: Option<usize>,
    host: Option<usize>,
    port: Option<usize>,
    path: Option<usize>,
    query: Option<usize>,
}

impl ProxyLog {
    /// Whether a text that starts with `head` is a proxy log. Its first line may be cut.
    pub fn starts(head: &str) -> bool {
        W3C_DIRECTIVES.iter().any(|directive| head.trim_start().starts_with(directive))
            || head.trim_start().lines().take(5).any(|line| native(line).or_else(|| common(line)).is_some())
    }

    /// Takes in the directives of `chunk`, so as to read what follows it.
    pub fn pass(&mut self, chunk: &Chunk) {
        if chunk.holds("#Fields:") || chunk.holds("#Date:") {
            for (_, line) in chunk.lines() {
                self.take_directive(line);
            }
        }
    }

    fn take_directive(&mut self, line: &str) -> bool {
        if let Some(date) = line.strip_prefix("#Date:") {
            self.date = date.split_whitespace().next().unwrap_or_default().to_owned();
        } else if let Some(fields) = line.strip_prefix("#Fields:") {
            self.fields = fields.split_whitespace().map(str::to_lowercase).collect();
            let find = |names: &[&str]| {
                names.iter().find_map(|name| self.fields.iter().position(|field| field == name))
            };
            self.places = Places {
                date: find(&["date"]),
                time: find(&["time", "timestamp", "x-timestamp", "gmttime", "localtime"]),
                client: find(&["c-ip", "c-dns"]),
                user: find(&["cs-username", "cs-user", "cs-userdn", "x-username"]),
                url: find(&["cs-uri", "c-uri", "cs-url", "url"]),
                scheme: find(&["cs-uri-scheme", "cs-protocol"]),
                host: find(&["cs-host", "x-host-header", "cs(host)", "cs-uri-host", "r-host", "s-ip"]),
                port: find(&["cs-uri-port", "r-port"]),
                path: find(&["cs-uri-path", "cs-uri-stem"]),
                query: find(&["cs-uri-query"]),
            };
        }
        line.starts_with('#')
    }

    /// The request on a line, or why there is none. `None` for a directive or a comment.
    pub fn read<'t>(&mut self, line: &'t str) -> Option<Result<Request<'t>, &'static str>> {
        if self.take_directive(line) {
            return None;
        }
        Some(match self.fields.is_empty() {
            true => native(line).or_else(|| common(line)).ok_or("not a line of a Squid log"),
            false => self.extended(line),
        })
    }

    fn extended<'t>(&self, line: &'t str) -> Result<Request<'t>, &'static str> {
        let cells = cells(line);
        if cells.len() != self.fields.len() {
            return Err("the line does not have the fields that #Fields names");
        }
        let (places, cell) = (&self.places, |place: Option<usize>| given(cells[place?]));
        let url = match cell(places.url).or(cell(places.path)) {
            Some(whole) if !whole.starts_with('/') && places.query.is_none() => whole.into(),
            Some(whole) if !whole.starts_with('/') && cell(places.url).is_some() => whole.into(),
            path => {
                let scheme = cell(places.scheme).filter(|scheme| matches!(*scheme, "http" | "https" | "ftp"));
                let mut url = String::with_capacity(line.len());
                if path.is_none_or(|path| path.starts_with('/')) {
                    url.extend(scheme.into_iter().flat_map(|scheme| [scheme, "://"]));
                    let host = cell(places.host).ok_or("the line names no host")?;
                    let port = cell(places.port).filter(|port| !matches!(*port, "0" | "80" | "443"));
                    url.push_str(host);
                    url.extend(port.filter(|_| !host.contains(':')).into_iter().flat_map(|port| [":", port]));
                }
                url.extend(path);
                let query = cell(places.query).filter(|_| !url.contains('?'));
                url.extend(query.into_iter().flat_map(|query| ["?", query.trim_start_matches('?')]));
                url.into()
            }
        };
        let time = cell(places.time).and_then(|time| match time.as_bytes().get(2) {
            Some(b':') => Time::parse(&[cell(places.date).unwrap_or(&self.date), "T", time].concat()),
            _ => Time::parse(time),
        });
        Ok(Request { url, time, user: cell(places.user).map(unescaped), client: cell(places.client) })
    }
}

fn given(cell: &str) -> Option<&str> {
    Some(cell).filter(|cell| !matches!(*cell, "" | "-"))
}

fn unescaped(user: &str) -> Cow<'_, str> {
    percent_decode_str(user).decode_utf8_lossy()
}

/// The fields of a line: between tabs if it has any, else between spaces, quotes or brackets.
fn cells(line: &str) -> Vec<&str> {
    if line.contains('\t') {
        return line.split('\t').map(|cell| cell.trim_matches([' ', '"'])).collect();
    }
    let (mut cells, mut rest) = (Vec::with_capacity(32), line.trim_start());
    while !rest.is_empty() {
        let (inner, end) = match rest.as_bytes() {
            [b'"', ..] => (&rest[1..], "\" "),
            // A time, which starts with its day. An IPv6 address keeps its brackets.
            [b'[', _, _, b'/', ..] => (&rest[1..], "] "),
            _ => (rest, " "),
        };
        let split = if end == " " { inner.split_once(' ') } else { inner.split_once(end) };
        let (cell, after) = split.unwrap_or_else(|| (inner.trim_suffix(&end[..1]), ""));
        cells.push(cell);
        rest = after.trim_start();
    }
    cells
}

/// `time elapsed client result/status bytes method URL user peer type`
fn native(line: &str) -> Option<Request<'_>> {
    let mut words = line.split_ascii_whitespace();
    let [time, _, client, result, _, _, url, user] = [(); 8].map(|()| words.next());
    let time = Time::from_seconds(time?.parse().ok()?)?;
    let (_, status) = result?.split_once('/')?;
    status.parse::<u16>().ok()?;
    Some(Request {
        url: url?.into(),
        time: Some(time),
        user: given(user?).map(unescaped),
        client: given(client?),
    })
}

/// `client ident user [time] "method URL version" ...`
fn common(line: &str) -> Option<Request<'_>> {
    let [client, _, user, time, request, ..] = cells(line)[..] else { return None };
    Some(Request {
        url: request.split(' ').nth(1)?.into(),
        time: Some(Time::parse(time)?),
        user: given(user).map(unescaped),
        client: given(client),
    })
}
