//! One verdict for a message, from the verdicts on its links.

use foldhash::HashSet;
use gannet_io::{Body, Message, RawMessage};
use gannet_url::{LONGEST_URL, Link, MOST_PAGE_LINKS, links_in_page, links_in_text};

use super::records::SUFFIXES;
use super::urls::UrlJudge;
use super::{Context, MessageFacts, Row, Verdict};
use crate::error::excerpt;

const MOST_LINKS: usize = 100_000;
/// A header is repeated on the row of every link.
const LONGEST_HEADER: usize = 998;

/// The links of a message, each once for each text that it has.
pub(super) fn links(message: &mut Message) -> Vec<Link<'static>> {
    let (mut links, mut seen) = (Vec::new(), HashSet::default());
    let too_many = || "it has more than the limit of 100,000 links".to_owned();
    for body in &message.bodies {
        let found: Box<dyn Iterator<Item = Link>> = match body {
            Body::Text(text) => Box::new(links_in_text(text, &SUFFIXES)),
            Body::Html(html) => Box::new(links_in_page(html, &SUFFIXES).into_iter().map(|link| link as Link)),
        };
        for (count, Link { url, text, offset }) in found.enumerate() {
            if links.len() == MOST_LINKS || count == MOST_PAGE_LINKS {
                message.fault.get_or_insert_with(too_many);
                return links;
            } else if url.len() > LONGEST_URL {
                message.fault.get_or_insert_with(|| "it has a link longer than the limit of 2 MiB".into());
            } else if seen.insert((url.to_string(), text.clone())) {
                links.push(Link { url: url.into_owned().into(), text, offset });
            }
        }
    }
    links
}

impl<'d> UrlJudge<'d> {
    /// The message's own row, which is that of its worst link, and then a row for each link.
    pub(super) fn judge_message(&self, raw: &RawMessage) -> Vec<Row<'d>> {
        let mut message = raw.parse();
        let links = links(&mut message).into_iter().map(|link| (link, raw.line));
        let mut rows = worst_of_each(self.judge_links(links.collect(), message.sender.as_deref()));
        let header = |text: Option<String>| text.map(|text| excerpt(&text, LONGEST_HEADER));
        let envelope = Context {
            time: message.time,
            user: header(message.recipient).map(Into::into),
            sender: header(message.sender),
            message_id: header(message.id),
            ..Context::default()
        };
        for row in &mut rows {
            let shown = row.context.take().and_then(|context| context.shown);
            row.context = Some(Box::new(Context { shown, ..envelope.clone() }));
        }

        let urls = |is_wanted: fn(&Row) -> bool| {
            rows.iter()
                .filter(|row| is_wanted(row))
                .filter_map(|row| Some(row.url.as_ref()?.to_string()))
                .collect()
        };
        let facts = MessageFacts {
            subject: header(message.subject),
            links: rows.len(),
            malicious_links: urls(|row| row.verdict == Verdict::Malicious),
            unresolved_links: urls(|row| row.unresolved),
            unread: message.unread,
        };
        let worst = rows.iter().filter(|row| row.error.is_none()).rev().max_by(|a, b| a.compare_threat(b));
        let mut whole = worst.cloned().unwrap_or_else(|| Row {
            score: Some(0.0),
            verdict: Verdict::Benign,
            line: Some(raw.line),
            context: Some(Box::new(envelope.clone())),
            ..Row::default()
        });
        if message.fault.is_some() && whole.verdict != Verdict::Malicious {
            whole = Row { line: Some(raw.line), context: Some(Box::new(envelope)), ..Row::default() };
        }
        (whole.error, whole.unresolved) = (message.fault, !facts.unresolved_links.is_empty());
        whole.context.get_or_insert_default().message = Some(facts);
        rows.insert(0, whole);
        rows
    }
}

/// One row for each URL, in the place of its first. Only the texts of equal URLs can differ.
fn worst_of_each(rows: Vec<Row>) -> Vec<Row> {
    let (mut kept, mut places) = (Vec::<Row>::new(), foldhash::HashMap::default());
    let weight = |row: &Row| (row.verdict == Verdict::Malicious, row.context.is_some());
    for row in rows {
        match *places.entry(row.url.clone()).or_insert(kept.len()) {
            place if place == kept.len() => kept.push(row),
            place if weight(&row) > weight(&kept[place]) => kept[place] = row,
            _ => {}
        }
    }
    kept
}
