//! Every test names its own resolver, RDAP base and WHOIS server, all on loopback.

mod addresses;
mod dns;
mod pages;
mod registries;
mod replies;
mod servers;

use std::io::Write;
use std::net::Ipv4Addr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use gannet_lookup::{Client, Settings, address_range};
use gannet_url::Lexicon;
use gannet_url::lookup::{Answer, Group, Oracle, Subject};
use servers::{Server, reply};

/// Servers that know every name as 127.0.0.1, and have no record of any domain.
fn settings() -> Settings {
    Settings {
        resolver: Some(Server::dns(|_| Some(Ok(Ipv4Addr::LOCALHOST))).address),
        rdap: base(&Server::http(|_, out| reply(out, "404 Not Found", ""))),
        whois: Some(
            Server::whois(|query, out| write!(out, "No match for {query}").unwrap()).address.to_string(),
        ),
        fetch_pages: true,
        admit: vec![address_range("127.0.0.1").unwrap()],
        deadline: Duration::from_secs(20),
        rate: 0.0,
        ..Settings::default()
    }
}

fn impatient() -> Settings {
    Settings { deadline: Duration::from_millis(400), ..settings() }
}

fn base(server: &Server) -> Option<url::Url> {
    format!("http://{}/rdap/", server.address).parse().ok()
}

fn subject(url: &str) -> Option<Subject> {
    static LEXICON: LazyLock<Lexicon> = LazyLock::new(Lexicon::basic);
    Subject::new(url, &LEXICON)
}

fn ask_all(client: &Client, group: Group, urls: &[impl AsRef<str>]) -> Vec<Arc<Answer>> {
    let subjects: Vec<Subject> = urls.iter().map(|url| subject(url.as_ref()).unwrap()).collect();
    let questions: Vec<_> = subjects.iter().map(|subject| (group, subject)).collect();
    let answers = client.ask(&questions, &|url| url.contains("//spared."));
    let mut names = answers.iter().flat_map(|answer| &answer.values).map(|&(name, _)| name);
    assert!(names.all(|name| group.columns().any(|column| column == name)));
    answers
}

fn ask(settings: Settings, group: Group, url: &str) -> Arc<Answer> {
    ask_all(&Client::new(settings).unwrap(), group, &[url]).remove(0)
}

#[track_caller]
fn assert_missing(answer: &Answer, cause: &str) {
    assert!(answer.values.is_empty() && answer.found.contains(cause), "{answer:?}");
}

#[track_caller]
fn assert_values(answer: &Answer, expected: &[(&'static str, f32)]) {
    let found: Vec<_> = expected.iter().map(|&(name, _)| (name, answer.value(name))).collect();
    assert_eq!(found, expected, "{}", answer.found);
}

fn hang() {
    std::thread::sleep(Duration::from_secs(60));
}

fn send_without_end(out: &mut dyn Write, bytes: &[u8], gap: Duration) {
    while out.write_all(bytes).is_ok() {
        std::thread::sleep(gap);
    }
}
