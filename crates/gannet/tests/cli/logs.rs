//! Proxy logs, findings, groups, following, and the formats of other systems.

use std::io::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{LURE, PLAIN, Running, Sandbox};

fn squid_line(second: u64, user: &str, url: &str) -> String {
    let method = if url.contains('/') { "GET" } else { "CONNECT" };
    format!(
        "{}.250     43 192.0.2.{} TCP_MISS/200 509 {method} {url} {user} HIER_DIRECT/198.51.100.1 text/html\n",
        1_772_528_400 + second,
        1 + user.len()
    )
}

fn fields<const N: usize>(row: &Value, keys: [&str; N]) -> Value {
    keys.iter().map(|&key| row.pointer(&format!("/{key}")).cloned().unwrap_or_default()).collect()
}

#[test]
fn every_kind_of_log_gives_the_same_finding() {
    let (host, path) = ("paypa1-secure-login.example", "/webscr/verify.php");
    let logs = [
        format!(
            "ut line\n{}{}",
            squid_line(0, "-", PLAIN),
            squid_line(0, "a%20b", LURE).replace(".6 ", ".4 ").replace(".250", "")
        ),
        format!(
            "\n\n192.0.2.4 - a%20b [03/Mar/2026:10:00:00 +0100] \"GET {LURE} HTTP/1.1\" 200 5 \"-\" \"A b\" TCP_MISS:HIER_DIRECT\n"
        ),
        format!(
            "#Software: SGOS\r\n#Fields: date time c-ip cs-username cs(User-Agent) cs-uri-scheme cs-host cs-uri-port cs-uri-path cs-uri-query\r\n2026-03-03 09:00:00 192.0.2.4 \"a b\" \"A b\" https {host} 443 {path} -\r\n"
        ),
        format!(
            "#Date: 2026-03-03 00:00:00\n#Fields: c-ip\tcs-username\ttime\tcs-uri\n192.0.2.4\ta b\t09:00:00\t{LURE}\n"
        ),
        format!(
            "timestamp,user,src_ip,url\n2026-03-03 08:00:00,c,192.0.2.5,{PLAIN}\n2026-03-03T10:00:00+01:00,a b,192.0.2.4,{LURE}\n"
        ),
    ];
    let sandbox = Sandbox::new();
    let model = sandbox.run("inspect builtin:url --json").json()["id"].clone();
    for log in logs {
        let row = sandbox.write("log", &log).run("scan log --findings").json();
        assert_eq!(
            fields(&row, ["url", "time", "user", "client", "file", "line", "severity", "model", "id"]),
            json!([
                LURE,
                "2026-03-03T09:00:00Z",
                "a b",
                "192.0.2.4",
                "log",
                3,
                "high",
                model,
                "7021deedccc9153004b7b2e8cfcbaba2"
            ]),
            "{log}"
        );
    }
}

#[test]
fn a_log_prints_its_findings_and_counts_the_rest() {
    let log = [
        squid_line(0, "-", PLAIN),
        "rubbish\n".into(),
        squid_line(1, "-", "paypa1-secure-login.example:443"),
    ];
    let sandbox = Sandbox::new();
    let outcome = sandbox.write("access.log", log.concat().repeat(5000)).run("scan access.log");
    assert_eq!((outcome.code, outcome.rows().len()), (1, 5000));
    assert!(
        outcome.err.starts_with("5000 malicious, 5000 benign, 5000 invalid (the first is access.log line 2")
    );
    // Remembered scores are the same as fresh ones.
    let fresh = sandbox.run(&format!("scan {PLAIN} http:// paypa1-secure-login.example")).column("score");
    assert!(sandbox.run("scan access.log --all").column("score").chunks(3).all(|scores| scores == fresh));
}

#[test]
fn a_w3c_log_may_change_its_fields_at_any_line() {
    let blocks = [
        format!("#Fields: c-ip cs-uri\n{}", format!("192.0.2.1 {LURE}\n").repeat(3000)),
        format!("#Fields: cs-uri sc-status c-ip\n{}", format!("{LURE} 200 192.0.2.2\n").repeat(3000)),
    ];
    let outcome = Sandbox::new().write("log", blocks.concat().repeat(2)).run("scan log --group-by client");
    assert_eq!(
        json!([outcome.column("client"), outcome.column("count")]),
        json!([["192.0.2.1", "192.0.2.2"], [6000, 6000]])
    );
}

#[test]
fn groups_are_ranked_with_counts_users_and_times() {
    let line = |second: u64| match second % 10 {
        0 | 1 => squid_line(
            second,
            ["u", "uu", "-"][second as usize % 3],
            &LURE.replace("//", &format!("//n{second}.")),
        ),
        2 => squid_line(second, "u", "http://blocked.example/"),
        _ => squid_line(second, "other", PLAIN),
    };
    let sandbox = Sandbox::new();
    sandbox.write("log", (0..3600).rev().map(line).collect::<String>()).write("block", "blocked.example");
    let outcome = sandbox.run("scan log --group-by domain --block block");
    let keys = ["domain", "count", "users", "client_count", "first_seen", "last_seen"];
    assert_eq!(
        outcome.rows().iter().map(|row| fields(row, keys)).collect::<Value>(),
        json!([
            [
                "paypa1-secure-login.example",
                720,
                ["u", "uu"],
                2,
                "2026-03-03T09:00:00.250Z",
                "2026-03-03T09:59:51.250Z"
            ],
            ["blocked.example", 360, ["u"], 1, "2026-03-03T09:00:02.250Z", "2026-03-03T09:59:52.250Z"]
        ])
    );
    assert_eq!(sandbox.run("scan log --group-by domain --block block --threads 1").out, outcome.out);
    assert_eq!(sandbox.run("scan log --group-by domain --block block --all").rows()[2]["count"], 2520);
    for format in ["csv", "table"] {
        assert_eq!(
            sandbox.run(&format!("scan log --group-by user --format {format}")).out.lines().count(),
            4
        );
    }
}

#[cfg(unix)]
#[test]
fn following_misses_and_repeats_nothing_across_rotations_and_restarts() {
    let sandbox = Sandbox::new();
    let append = |name: &str, text: &str| {
        let file = std::fs::OpenOptions::new().append(true).create(true).open(sandbox.path(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    };
    let rename = |from: &str, to: &str| std::fs::rename(sandbox.path(from), sandbox.path(to)).unwrap();
    let event = |user: u64| squid_line(user, "-", PLAIN) + &squid_line(user, &user.to_string(), LURE);
    let expect = |follower: &Running, users: std::ops::RangeInclusive<u64>| {
        for user in users {
            assert_eq!(serde_json::from_str::<Value>(&follower.line()).unwrap()["user"], user.to_string());
        }
    };
    let stop = |mut follower: Running| {
        follower.signal("TERM");
        assert!(follower.child.wait().unwrap().success());
    };
    let start = || Running::start(&mut sandbox.command("scan --follow access.log --state state"));

    append("access.log", &event(1));
    let follower = start();
    expect(&follower, 1..=1);
    append("access.log", &event(2)[..200]);
    std::thread::sleep(Duration::from_millis(250));
    append("access.log", &event(2)[200..]);
    expect(&follower, 2..=2);

    // The writer keeps the old file for a moment.
    rename("access.log", "access.log.1");
    append("access.log", "");
    append("access.log.1", &event(3));
    append("access.log", &event(4));
    expect(&follower, 3..=4);

    // Copied and truncated, with a line that only the copy has.
    sandbox.write("access.log-20260304", event(4) + &event(5)).write("access.log", event(6) + &event(7));
    expect(&follower, 5..=7);
    stop(follower);

    append("access.log", &event(8));
    let follower = start();
    expect(&follower, 8..=8);
    stop(follower);

    // Rotated twice while nothing followed it.
    append("access.log", &event(9));
    rename("access.log", "access.log.3");
    sandbox.write("access.log.2", event(10)).write("access.log", event(11));
    expect(&start(), 9..=11);
}

#[test]
fn a_stored_place_keeps_its_meaning_and_a_foreign_file_is_not_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("log", format!("#Fields: cs-username cs-uri\nfirst {LURE}\nsecond {LURE}\n"));
    sandbox.write("state", r#"{"version":1,"lines":2,"hash":9083317278772067856}"#);
    assert!(
        Running::start(&mut sandbox.command("scan --follow log --state state")).line().contains("second")
    );
    sandbox.write("notes", "mine").refuses("scan --follow log --state notes", &["not a state file"]);
}

/// A Zeek log of one request for the lure from each of `clients`.
fn sensor_log(clients: std::ops::Range<u8>) -> String {
    let request = |client: u8| {
        let row = json!({
            "ts": 1_772_528_400.5 + f64::from(client), "uid": format!("C{client}"), "id.orig_h": format!("192.0.2.{client}"),
            "id.orig_p": 50_000, "id.resp_h": "198.51.100.1", "id.resp_p": 80, "trans_depth": 1, "method": "GET",
            "host": "paypa1-secure-login.example.net", "uri": "/webscr/verify.php",
        });
        format!("{row}\n")
    };
    clients.map(request).collect()
}

#[cfg(unix)]
#[test]
fn alerts_are_printed_grouped_uploaded_and_followed_like_other_findings() {
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .write("http.log", sensor_log(1..3))
        .write("allow", "192.0.2.2/31")
        .run("scan http.log --allow allow");
    let alert = outcome.json();
    assert_eq!(
        (outcome.code, fields(&alert, ["kind", "src", "severity"])),
        (1, json!(["url", "192.0.2.1", "high"]))
    );
    assert_eq!(
        fields(
            &sandbox.run("scan http.log --allow allow --format eve").json(),
            ["timestamp", "dest_ip", "proto", "alert/metadata/id"]
        ),
        json!(["2026-03-03T09:00:01.500000+0000", "198.51.100.1", "TCP", [alert["id"]]])
    );
    assert_eq!(
        sandbox.run("scan http.log --group-by domain").json()["clients"],
        json!(["192.0.2.1", "192.0.2.2"])
    );
    let server = crate::server::Server::start(&sandbox, " --allow allow");
    assert_eq!(server.post("/v1/files", sensor_log(1..3)).1["results"], json!([alert]));

    for clients in [2, 3] {
        let mut follower = Running::start(
            &mut sandbox
                .write("http.log", sensor_log(1..clients))
                .command("scan http.log --follow --state state"),
        );
        assert!(follower.line().contains(&format!(r#""src":"192.0.2.{}""#, clients - 1)));
        follower.signal("TERM");
        follower.child.wait().unwrap();
    }
}

#[test]
fn eve_and_ecs_put_findings_in_their_fields() {
    let sandbox = Sandbox::new();
    sandbox.write("log", squid_line(0, "u", &format!("{LURE}?a=1")) + &squid_line(0, "u", PLAIN));
    let (row, eve) = (sandbox.run("scan log").json(), sandbox.run("scan log --format eve").json());
    assert_eq!(
        fields(
            &eve,
            ["timestamp", "event_type", "src_ip", "alert/severity", "alert/metadata/id", "http/url"]
        ),
        json!([
            "2026-03-03T09:00:00.250000+0000",
            "alert",
            "192.0.2.2",
            1,
            [row["id"]],
            "/webscr/verify.php?a=1"
        ])
    );
    let is_texts = |value: &Value| value.as_array().is_some_and(|values| values.iter().all(Value::is_string));
    assert!(eve["alert"]["metadata"].as_object().unwrap().values().all(is_texts));
    assert_eq!(
        fields(
            &sandbox.run("scan log --format ecs").json(),
            ["@timestamp", "event/kind", "event/id", "source/ip", "user/name", "url/query", "rule/version"]
        ),
        json!([row["time"], "alert", row["id"], "192.0.2.2", "u", "a=1", row["model"]])
    );
    let csv = sandbox.run("scan log --all --format csv").out;
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).records().map(Result::unwrap).collect();
    assert!(csv.starts_with("url,host,judged,score,verdict,class,list,reasons,error,file,line,"));
    assert_eq!((rows.len(), &rows[0][14]), (2, row["id"].as_str().unwrap()));
}
