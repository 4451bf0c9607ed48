use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::*;
use crate::servers::{rdap_record, redirect};

const AGE: &str = "time_domain_activation";

fn registration(settings: Settings) -> Arc<Answer> {
    ask(settings, Group::Registration, "example.com")
}

fn whois_record(query: &str, out: &mut dyn Write) {
    let created = chrono::Utc::now().date_naive() - chrono::Days::new(40);
    write!(out, "Domain Name: {}\r\nCreation Date: {created}T01:02:03Z\r\n", query.to_uppercase()).unwrap();
}

#[test]
fn a_domain_is_asked_for_once_and_told_in_words() {
    let server = Server::http(|_, out| reply(out, "200 OK", rdap_record(3, 362)));
    let client = Client::new(Settings { rdap: base(&server), ..settings() }).unwrap();
    let answers = ask_all(&client, Group::Registration, &["a.example.com/secret", "b.example.com"]);
    assert_eq!(answers[1].values, [(AGE, 3.0), ("time_domain_expiration", 362.0)]);
    assert_eq!(answers[0].found, "registered 3 days ago, expires in 362 days, registrar Example Registrar");
    std::assert_matches!(&server.requests()[..], [only] if only.starts_with("GET /rdap/domain/example.com "));
}

#[test]
fn the_bootstrap_file_and_the_whois_root_lead_to_each_registry() {
    let registry = Server::http(|target, out| match target {
        "/v1/domain/example.com" => redirect(out, "/moved"),
        _ => reply(out, "200 OK", rdap_record(1000, 1)),
    });
    let file =
        format!(r#"{{"services": [[["net", "com"], ["http://rdap.example.org:{}/v1/"]]]}}"#, registry.port());
    let bootstrap = Server::http(move |_, out| reply(out, "200 OK", &file));
    let whois = Server::whois(whois_record);
    let referral = format!("domain: DE\nwhois:   whois.example.org:{}\ncreated: 1986-11-05\n", whois.port());
    let root = Server::whois(move |_, out| out.write_all(referral.as_bytes()).unwrap());
    let (rdap_bootstrap, whois_root) = (base(&bootstrap), Some(root.address.to_string()));
    let found = Settings { rdap: None, whois: None, rdap_bootstrap, whois_root, ..settings() };

    let domains = ["example.com", "example.net", "example.de", "beispiel.de"];
    let answers = ask_all(&Client::new(found.clone()).unwrap(), Group::Registration, &domains);
    assert_eq!(
        answers.iter().map(|answer| answer.value(AGE)).collect::<Vec<_>>(),
        [1000.0, 1000.0, 40.0, 40.0]
    );
    assert_eq!((bootstrap.requests().len(), root.requests()), (1, vec!["de".to_owned()]));

    // Servers that others name are bound by the address rules.
    let strict = Client::new(Settings { admit: Vec::new(), ..found }).unwrap();
    ask_all(&strict, Group::Registration, &domains)
        .iter()
        .for_each(|answer| assert_missing(answer, "not a public"));
    assert_eq!((registry.requests().len(), whois.requests().len()), (3, 2));
}

#[test]
fn failures_are_missing_values_and_whois_stands_in() {
    let replies = [
        ("404 Not Found", "{}"),
        ("403 Forbidden", ""),
        ("500 Oops", ""),
        ("200 OK", "<html>"),
        ("200 OK", "{}"),
    ];
    for (head, body) in replies {
        let rdap = base(&Server::http(move |_, out| reply(out, head, body)));
        assert_missing(&registration(Settings { rdap: rdap.clone(), ..settings() }), "no answer");
        let whois = Some(Server::whois(whois_record).address.to_string());
        assert_values(&registration(Settings { rdap, whois, ..settings() }), &[(AGE, 40.0)]);
    }
}

#[test]
fn a_date_in_the_future_or_of_the_suffix_is_no_age() {
    let rdap = base(&Server::http(|_, out| reply(out, "200 OK", rdap_record(-30, 300))));
    assert!(registration(Settings { rdap, ..settings() }).value(AGE).is_nan());
    let whois = Some(Server::whois(|_, out| whois_record("com", out)).address.to_string());
    assert_missing(&registration(Settings { whois, ..settings() }), "no record");
}

#[test]
fn servers_that_hang_loop_or_never_stop_are_given_up() {
    let (rdap, whois) =
        (base(&Server::http(|_, _| hang())), Some(Server::whois(|_, _| hang()).address.to_string()));
    assert_missing(&registration(Settings { rdap, whois, ..impatient() }), "deadline");
    let rdap = base(&Server::http(|target, out| redirect(out, target)));
    let endless = Server::whois(|_, out| send_without_end(out, &[b'x'; 9000], Duration::ZERO));
    assert_missing(
        &registration(Settings { rdap, whois: Some(endless.address.to_string()), ..settings() }),
        "longer",
    );
}

#[test]
fn a_short_pause_is_waited_for() {
    let calls = AtomicUsize::new(0);
    let server = Server::http(move |_, out| match calls.fetch_add(1, Ordering::SeqCst) {
        0 => reply(out, "429 Slow Down\r\nRetry-After: 1", ""),
        _ => reply(out, "200 OK", rdap_record(3, 3)),
    });
    let start = Instant::now();
    assert_values(&registration(Settings { rdap: base(&server), ..settings() }), &[(AGE, 3.0)]);
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_long_pause_keeps_all_questions_away() {
    let date = (chrono::Utc::now() + chrono::TimeDelta::hours(1)).format("%a, %d %b %Y %T GMT");
    for head in [
        "429 Slow Down".into(),
        "429 Slow Down\r\nRetry-After: 18446744073709551615".into(),
        format!("503 Busy\r\nRetry-After: {date}"),
    ] {
        let (server, whois) =
            (Server::http(move |_, out| reply(out, &head, "")), Server::whois(whois_record));
        let client = Client::new(Settings {
            rdap: base(&server),
            whois: Some(whois.address.to_string()),
            ..settings()
        })
        .unwrap();
        for domain in ["example.com", "example.net"] {
            assert_missing(&ask_all(&client, Group::Registration, &[domain])[0], "pause");
        }
        assert_eq!((server.requests().len(), whois.requests().len()), (1, 0));
    }
}

#[test]
fn requests_are_spaced_by_the_rate_and_overlap_up_to_the_concurrency() {
    let (domains, start): (Vec<_>, _) =
        ((0..12).map(|index| format!("site{index}.com")).collect(), Instant::now());
    let rdap = base(&Server::http(|_, out| reply(out, "200 OK", rdap_record(3, 3))));
    ask_all(
        &Client::new(Settings { rdap, rate: 20.0, ..settings() }).unwrap(),
        Group::Registration,
        &domains,
    );
    assert!(start.elapsed() >= Duration::from_millis(11 * 50));

    // This server answers only when four requests wait together.
    let (barrier, waiting) = (std::sync::Barrier::new(4), AtomicUsize::new(0));
    let rdap = base(&Server::http(move |_, out| {
        let others = waiting.fetch_add(1, Ordering::SeqCst);
        barrier.wait();
        waiting.fetch_sub(1, Ordering::SeqCst);
        reply(out, "200 OK", rdap_record(others as i64, 3));
    }));
    let answers = ask_all(
        &Client::new(Settings { rdap, concurrency: 4, ..settings() }).unwrap(),
        Group::Registration,
        &domains,
    );
    assert!(answers.iter().all(|answer| answer.value(AGE) < 4.0));
}
