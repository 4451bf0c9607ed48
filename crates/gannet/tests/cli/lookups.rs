//! Every run here names its own resolver, RDAP base and WHOIS server, all on loopback.

#[path = "../../../gannet-lookup/tests/lookup/servers.rs"]
mod servers;

use serde_json::{Value, json};
use servers::{Server, rdap_record, redirect, reply};

use crate::sandbox::{Sandbox, assert_reasons_add_up, draw, lines, number, word};

const LURE: &str = "<form action=post.php><input type=password></form>";

struct World {
    dns: Server,
    rdap: Server,
    whois: Server,
    web: Server,
}

impl World {
    /// Domains with `fresh` in their name are three days old, and all others twenty years.
    fn new() -> Self {
        Self {
            dns: Server::dns(|_| Some(Ok([127, 0, 0, 1].into()))),
            rdap: Server::http(|target, out| {
                reply(
                    out,
                    "200 OK",
                    if target.contains("fresh") { rdap_record(3, 362) } else { rdap_record(7400, 900) },
                )
            }),
            whois: Server::whois(|_, _| ()),
            web: Server::http(|target, out| match target.split_once("?to=") {
                Some((_, target)) => redirect(out, target),
                None => reply(out, "200 OK", LURE),
            }),
        }
    }

    fn options(&self) -> String {
        let [dns, rdap, whois] = [&self.dns, &self.rdap, &self.whois].map(|server| server.address);
        format!("--resolver {dns} --rdap http://{rdap}/ --whois {whois} --admit 127.0.0.1 --lookup-rate 0")
    }

    fn url(&self, host: &str, path: &str) -> String {
        format!("http://{host}:{}/{path}", self.web.port())
    }

    fn heard(&self) -> String {
        [&self.dns, &self.rdap, &self.whois, &self.web].map(|server| server.requests().join("\n")).concat()
    }
}

fn groups(row: &Value) -> Vec<&str> {
    row["bought"].as_array().unwrap().iter().map(|purchase| purchase["group"].as_str().unwrap()).collect()
}

/// URLs of all degrees of suspicion, each under a domain of its own.
fn doubtful(world: &World, rows: usize) -> String {
    let paths = ["", "news/today", "account/login.php", "wp-admin/secure/verify.php?id=1"];
    let url = |row: usize| {
        world.url(&format!("{}{}.com", ["fresh", "plain"][row % 2], word(row)), paths[row / 2 % 4])
    };
    lines(0..rows, "url", url)
}

#[test]
fn answers_are_told_and_move_the_score() {
    let (world, sandbox) = (World::new(), Sandbox::new());
    let urls = "https://freshmarketplace.com/account https://plainmarketplace.com/account";
    let offline = sandbox.run(&format!("scan {urls}")).rows();
    let rows = sandbox.run(&format!("scan {urls} --lookups 4 --explain {}", world.options())).rows();
    let found = "registered 3 days ago, expires in 362 days, registrar Example Registrar";
    assert_eq!(rows[0]["bought"][1], json!({"group": "registration", "cost": 3.0, "found": found}));
    assert_eq!((groups(&rows[0]), number(&rows[0]["cost"])), (vec!["dns", "registration"], 4.0));
    let weight = |row: &Value| {
        let is_own = |reason: &&Value| reason["text"].as_str().unwrap().starts_with("registration: ");
        number(&row["reasons"].as_array().unwrap().iter().find(is_own).unwrap()["contribution"])
    };
    assert!(weight(&rows[0]) > 1.0 && weight(&rows[1]) < 0.0, "{rows:?}");
    assert!(number(&rows[0]["score"]) > number(&offline[0]["score"]));
    rows.iter().for_each(assert_reasons_add_up);
    assert!(world.web.requests().is_empty(), "pages need their own switch");
    assert!(
        sandbox
            .run(&format!("scan {urls} --lookups 4 --format table {}", world.options()))
            .out
            .contains(found)
    );
}

#[test]
fn missing_answers_leave_every_score_and_verdict() {
    let failing = || Server::http(|_, out| reply(out, "500 Oops", ""));
    let world = World { dns: Server::dns(|_| Some(Err(2))), rdap: failing(), web: failing(), ..World::new() };
    let sandbox = Sandbox::new();
    sandbox.write("urls.csv", doubtful(&world, 40));
    let offline = sandbox.run("scan urls.csv");
    let asked = sandbox.run(&format!("scan urls.csv --lookups 9 --fetch-pages {}", world.options()));
    ["score", "verdict", "reasons"].iter().for_each(|key| assert_eq!(asked.column(key), offline.column(key)));
    assert!(asked.column("cost").iter().all(|cost| cost == 9.0));
}

#[test]
fn the_budget_holds_and_goes_to_the_doubtful_urls() {
    let (world, sandbox) = (World::new(), Sandbox::new());
    sandbox.write("urls.csv", doubtful(&world, 200) + &"https://en.wikipedia.org/wiki/Gannet\n".repeat(20));
    for budget in [0.0, 0.3, 2.0] {
        let rows = sandbox
            .run(&format!("scan urls.csv --lookups {budget} --fetch-pages {}", world.options()))
            .rows();
        let mean = rows.iter().map(|row| number(&row["cost"])).sum::<f64>() / 220.0;
        assert!(mean <= budget + 1e-6 && mean >= budget / 4.0, "{mean} for {budget}");
    }
    assert!(!world.heard().contains("wikipedia"));
}

#[test]
fn listed_and_internal_names_are_never_looked_up() {
    let (world, sandbox) = (World::new(), Sandbox::new());
    sandbox
        .write("allow.txt", "trusted.com\n")
        .write("block.txt", "barred.com\n")
        .write("own.txt", "www.northwind.com\n");
    let mut urls = ["a.trusted.com", "barred.com", "wiki.corp", "a.inside.com", "a.northwind.com"]
        .map(|host| world.url(host, ""))
        .join(" ");
    urls += &format!(" {}", world.url("bit.ly", &format!("a?to={}", world.url("a.trusted.com", ""))));
    let lists = "--allow allow.txt --block block.txt --protect own.txt --internal inside.com";
    let outcome = sandbox.run(&format!("scan {urls} {lists} --lookups 9 --fetch-pages {}", world.options()));
    assert_eq!(outcome.column("cost"), [0.0, 0.0, 0.0, 0.0, 0.0, 5.0]);
    assert!(world.dns.requests().iter().all(|name| name == "bit.ly") && world.rdap.requests().is_empty());
    assert_eq!((world.web.requests().len(), &outcome.rows()[5]["list"]), (1, &json!("allow")));
}

#[test]
fn a_shortener_is_judged_by_where_it_leads() {
    let (world, sandbox) = (World::new(), Sandbox::new());
    let harmless = world.url("en.wikipedia.org", "wiki/Gannet");
    let cloak =
        world.url("paypa1-secure-login.fresh-verify.top", &format!("signin/verify.php?to={harmless}"));
    let [good, bad] = [harmless, cloak].map(|target| world.url("bit.ly", &format!("a?to={target}")));
    let outcome = sandbox.run(&format!("scan {good} {bad} --lookups 5 --fetch-pages {}", world.options()));
    assert_eq!(outcome.column("judged"), ["en.wikipedia.org", "paypa1-secure-login.fresh-verify.top"]);
    assert_eq!((outcome.column("verdict"), outcome.code), (vec![json!("benign"), json!("malicious")], 1));
}

#[test]
fn users_collect_a_table_and_train_their_own_policy() {
    let (world, sandbox) = (World::new(), Sandbox::new());
    // Unlike in the built-in policy's data, old domains are the threat here.
    let url = |row: usize| {
        world.url(
            &format!("{}{}.com", word(row), ["fresh", "plain"][row % 2]),
            &word(draw(row, 0, 50) as usize),
        )
    };
    sandbox.write("labelled.csv", lines(0..300, "url,label", |row| format!("{},{}", url(row), row % 2)));
    sandbox.run(&format!("features labelled.csv --lookups --fetch-pages -o table.csv {}", world.options()));
    let table = sandbox.text("table.csv");
    let [names, first] = [0, 1].map(|line| table.lines().nth(line).unwrap().split(',').collect::<Vec<_>>());
    let cell = |name: &str| first[names.iter().position(|own| *own == name).unwrap()];
    assert_eq!(
        ["time_domain_activation", "registrar", "password_fields", "asn_ip", "label"].map(cell),
        ["3", "Example Registrar", "1", "", "0"]
    );

    let report = sandbox
        .run("policy table.csv -o own.gannet --json --set trees=40 --set leafwise.rate=0.5 --set min_rows=5 --set updates=50")
        .json();
    let last = report["trials"].as_array().unwrap().last().unwrap();
    assert!(number(&last["agent"]["errors"]) < number(&report["offline"]["errors"]) / 2.0, "{report}");
    let scan = |options: &str| number(&sandbox.run(&format!("scan {}{options}", url(1001))).json()["score"]);
    assert!(scan(&format!(" --lookups 4 --policy own.gannet {}", world.options())) > scan(""));

    sandbox.refuses("policy labelled.csv -o none.gannet", &["no look-up's answer"]);
    sandbox.refuses(
        &format!("scan example.com --lookups 1 --policy table.csv {}", world.options()),
        &["not a gannet model"],
    );
}

#[test]
fn the_vrbancic_columns_are_complete_but_for_the_search_index() {
    let (world, sandbox) = (World::new(), Sandbox::new());
    sandbox.write("urls.txt", world.url("fresh.com", "a"));
    let table = sandbox
        .run(&format!("features urls.txt --schema vrbancic --lookups --fetch-pages {}", world.options()))
        .out;
    assert_eq!(table.lines().next().unwrap().split(',').count(), 1 + 111 - 2);
    assert!(table.lines().nth(1).unwrap().contains("/a,0,-1,1,0,0,0,3,362,"), "{table}");
}

#[test]
fn bad_options_are_refused_before_anything_is_asked() {
    let (world, sandbox) = (World::new(), Sandbox::new());
    sandbox.refuses(&format!("scan example.com {}", world.options()), &["--lookups"]);
    for (options, cause) in [
        ("=-1", "budget"),
        ("=NaN", "budget"),
        ("=4 --lookup-deadline 0", "deadline"),
        ("=4 --ca-file absent.pem", "absent.pem"),
    ] {
        sandbox.refuses(&format!("scan example.com {} --lookups{options}", world.options()), &[cause]);
    }
    assert_eq!(world.heard(), "");
}

#[test]
#[ignore = "needs GANNET_DATA"]
fn look_ups_pay_for_themselves_on_unseen_domains() {
    let table = format!("{}/tables/hannousse/dataset_phishing.csv.gz", std::env::var("GANNET_DATA").unwrap());
    let report = Sandbox::new().run(&format!("policy {table} -o policy.gannet --json")).json();
    let mut trials = report["trials"].as_array().unwrap().iter().map(|trial| &trial["agent"]);
    let (agent, offline) =
        (trials.rfind(|agent| number(&agent["looked_up"]) <= 0.3).unwrap(), &report["offline"]);
    assert!(number(&agent["errors"]) <= 0.75 * number(&offline["errors"]), "{report}");
    assert!(number(&agent["recall_at_1_percent"]) > number(&offline["recall_at_1_percent"]), "{report}");
}
