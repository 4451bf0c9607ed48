//! The HTTP service.

use std::io::{Read, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::sandbox::{LURE, PLAIN, Sandbox, eventually, flows, urls, word};
use crate::server::{Server, status};

const ONE_URL: &str = r#"{"url": "example.com"}"#;

#[test]
fn the_results_are_the_rows_of_scan() {
    let sandbox = Sandbox::new();
    sandbox.write("flows.csv", flows(0..2000)).run("train flows.csv -o flows.gannet");
    let server = Server::start(&sandbox, " --model builtin:url --model flows.gannet");
    for count in [3, 1000] {
        let made_up = (3..count).map(|row| format!("{}.example/{row}", word(row)));
        let list: Vec<String> =
            [PLAIN, LURE, "http://"].map(str::to_owned).into_iter().chain(made_up).collect();
        for (explain, flag) in [(false, ""), (true, " --explain")] {
            let expected = json!({"results": sandbox.run(&format!("scan {}{flag}", list.join(" "))).rows()});
            assert_eq!(server.post("/v1/scan", json!({"urls": list, "explain": explain})), (200, expected));
        }
    }
    assert_eq!(server.post("/v1/scan", json!({"urls": []})), (200, json!({"results": []})));
    let parts = &server.post("/v1/scan", json!({"url": LURE, "parts": true})).1["results"][0]["parts"];
    assert!(
        parts[0]["text"] == "paypa1-secure-login" && parts[0]["contribution"].as_f64() > Some(1.0),
        "{parts}"
    );

    let rows = json!([{"bytes": 1900, "seconds": 9, "service": "http"}, {"service": "dns", "bytes": 9, "seconds": 50}]);
    let results = &server.post("/v1/scan", json!({"rows": rows})).1["results"];
    assert_eq!([&results[0]["class"], &results[1]["class"]], ["flood", "normal"]);
    assert_eq!(server.post("/v1/scan", json!({"rows": [{"bytes": 1, "seconds": 2}]})).0, 422);

    let mail = crate::mail::message("a", "", LURE);
    let (_, answer) = server.post("/v1/files?name=a.eml", &mail);
    assert_eq!(answer["results"], json!(sandbox.write("a.eml", mail).run("scan a.eml").rows()));
    let (_, answer) = server.post("/v1/files", "example.com\n".repeat(10_005) + LURE);
    assert_eq!(
        (&answer["results"][10_000]["url"], &answer["summary"]["left_out"]),
        (&json!(LURE), &json!(5))
    );
}

#[test]
fn the_description_and_the_metrics_match_the_service() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    let description: Value = serde_json::from_str(&server.get("/openapi.json")).unwrap();
    for (path, methods) in description["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let example = operation["requestBody"]["content"]["application/json"].get("example");
            let body = example.map_or(PLAIN.into(), Value::to_string);
            assert_eq!(server.status(&format!("{} {path}", method.to_uppercase()), "", &body), 200, "{path}");
        }
    }
    let (_, answer) = server.post(
        "/v1/files?all=true&parts=true",
        crate::mail::message("a", "", &format!("{LURE} tinyurl.com/gannet")),
    );
    for (field, _) in answer["results"].as_array().unwrap().iter().flat_map(|row| row.as_object().unwrap()) {
        assert!(description["components"]["schemas"]["Row"]["properties"].get(field).is_some(), "{field}");
    }
    let metrics = server.get("/metrics");
    for line in [
        r#"gannet_requests_total{route="/v1/files",status="200"} 2"#,
        r#"gannet_verdicts_total{verdict="malicious"} 1"#,
        r#"gannet_score_bucket{le="+Inf"} 4"#,
        r#"gannet_reloads_total{outcome="done"} 1"#,
    ] {
        assert!(metrics.lines().any(|own| own == line), "{line} is not in\n{metrics}");
    }
}

#[test]
fn the_metrics_tell_when_the_traffic_drifts() {
    let sandbox = Sandbox::new();
    let usual = |rows: std::ops::Range<usize>| {
        rows.map(|row| format!("{}.example/news/{}", word(row), word(row + 1))).collect::<Vec<_>>()
    };
    sandbox
        .write("usual", usual(0..4000).join("\n"))
        .run("calibrate builtin:url usual -o url.gannet --fpr 0.01");
    let server = Server::start(&sandbox, " --model url.gannet");
    let drifted_after = |list: Vec<String>| {
        assert_eq!(server.post("/v1/scan", json!({"urls": list})).0, 200);
        let metrics = server.get("/metrics");
        assert!(metrics.contains("gannet_drift_feature_psi{feature="));
        metrics
            .lines()
            .find_map(|line| line.strip_prefix(r#"gannet_drifted{kind="url"} "#))
            .unwrap()
            .to_owned()
    };
    assert_eq!(drifted_after(usual(5000..6000)), "0");
    assert_eq!(
        drifted_after((0..2000).map(|row| format!("a.b.{}.test?page={row}", word(row))).collect()),
        "1"
    );
}

#[test]
fn the_metrics_give_the_drift_of_uploaded_traffic() {
    use crate::network::{capture, ordinary};
    let sandbox = Sandbox::new();
    let day = capture(&(1..20).map(ordinary).collect::<Vec<_>>());
    let server = Server::start(sandbox.write("day.pcap", &day), "");
    assert!(!server.get("/metrics").contains(r#"kind="network""#));
    assert_eq!(server.try_post("/v1/files", &day).unwrap().0, 200);
    let (metrics, report) =
        (server.get("/metrics"), sandbox.run("drift builtin:network day.pcap --json").json());
    for (name, expected) in [("rows", &report["rows"]), ("score_psi", &report["score"]["psi"])] {
        let start = format!(r#"gannet_drift_{name}{{kind="network"}} "#);
        let value = metrics.lines().find_map(|line| line.strip_prefix(&start)).unwrap();
        assert_eq!(value.parse().ok(), expected.as_f64(), "{name}");
    }
}

#[test]
fn other_sites_and_strangers_are_refused() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    for (headers, expected) in [
        (format!("Origin: http://{}\r\n", server.address), 200),
        ("Host: localhost:1\r\n".into(), 200),
        ("Origin: https://other.example\r\n".into(), 403),
        ("Origin: null\r\n".into(), 403),
        ("Sec-Fetch-Site: same-site\r\n".into(), 403),
        ("Host: rebound.example\r\nOrigin: http://rebound.example\r\n".into(), 403),
        ("Content-Type: text/plain\r\n".into(), 415),
    ] {
        assert_eq!(server.status("POST /v1/scan", &headers, ONE_URL), expected, "{headers}");
    }
    sandbox.refuses("serve --listen 0.0.0.0:0", &["a token is needed"]);
    sandbox.write("token", "short\n").refuses("serve --listen 0 --token-file token", &["at least 16"]);
    let server = Server::start(sandbox.write("token", "0123456789abcdef\r\n"), " --token-file token");
    for (request, token, expected) in [
        ("POST /v1/scan", "0123456789abcdef", 200),
        ("POST /v1/scan", "0123456789abcdeF", 401),
        ("GET /v1/corrections", "", 401),
        ("GET /metrics", "", 401),
        ("GET /healthz", "", 200),
        ("GET /", "", 200),
    ] {
        assert_eq!(
            server.status(request, &format!("Authorization: Bearer {token}\r\n"), ONE_URL),
            expected,
            "{request}"
        );
    }
}

#[test]
fn bad_and_slow_requests_are_refused_and_delay_nobody() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    let slow_heads: Vec<_> = (0..100).map(|_| server.send("POST /v1/scan HTTP/1.1\r\nHo")).collect();
    let slow_body = server.send("POST /v1/scan HTTP/1.1\r\nContent-Length: 50\r\n\r\n{");
    for (body, expected) in [
        ("{", 400),
        ("{}", 400),
        (r#"{"urls": "example.com"}"#, 400),
        (r#"{"urls": [1]}"#, 400),
        (&format!(r#"{{"rows": [{{"a": {}"#, "[".repeat(100_000)), 400),
        (&json!({"urls": vec!["a.example"; 10_001]}).to_string(), 413),
        (&" ".repeat(9 << 20), 413),
        (ONE_URL, 200),
    ] {
        assert_eq!(server.status("POST /v1/scan", "", body), expected, "{body:.40}");
    }
    assert_eq!(status(server.send("\x16\x03\x01 hello\r\n\r\n")), 400);
    assert_eq!(server.status("GET /", &format!("Cookie: {}\r\n", "a".repeat(200_000)), ""), 431);
    assert_eq!([server.status("GET /v1/scan", "", ""), server.status("GET /v2", "", "")], [405, 404]);
    assert_eq!(server.post("/v1/files", "\0".repeat(100)).0, 422);
    let endless = zstd::encode_all(std::io::repeat(b'a').take(1100 << 20), 1).unwrap();
    let (code, answer) = server.try_post("/v1/files", &endless).unwrap();
    assert!(code == 422 && answer.to_string().contains("limit of 1024 MiB"), "{answer}");

    assert_eq!(status(slow_body), 408);
    slow_heads.into_iter().for_each(|mut stream| assert_eq!(stream.read(&mut [0]).unwrap(), 0));
}

#[test]
fn overload_is_refused_while_small_requests_go_on() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    let most_of_a_body =
        format!("POST /v1/scan HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", 8 << 20, " ".repeat((8 << 20) - 1));
    let held: Vec<_> = (0..16).map(|_| server.send(&most_of_a_body)).collect();
    let large = ONE_URL.to_owned() + &" ".repeat(7 << 20);
    eventually(|| {
        server.status("POST /v1/scan", "", &large) == 503
            || held.iter().any(|stream| {
                stream.set_nonblocking(true).unwrap();
                status_is_waiting(stream)
            })
    });
    assert_eq!(server.status("POST /v1/scan", "", ONE_URL), 200);
    drop(held);
    eventually(|| server.status("POST /v1/scan", "", &large) == 200);
}

/// Whether a 503 has arrived on a connection that does not block.
fn status_is_waiting(stream: &std::net::TcpStream) -> bool {
    let mut start = [0; 12];
    stream.peek(&mut start).is_ok() && start.ends_with(b"503")
}

#[test]
fn reloads_drop_no_request_and_a_bad_file_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("urls.csv", urls(0..2000)).write("block", "");
    (1..3).for_each(|seed| {
        drop(sandbox.run(&format!("train urls.csv -o {seed}.gannet --seed {seed} --set trees=5")))
    });
    let server = Server::start(
        sandbox.write("live.gannet", sandbox.read("1.gannet")),
        " --model live.gannet --block block",
    );
    let models = || serde_json::from_str::<Value>(&server.get("/v1/models")).unwrap();
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                assert_eq!(server.post("/v1/scan", ONE_URL).0, 200);
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        let changes = scope.spawn(|| {
            sandbox.write("block", "example.com");
            eventually(|| server.post("/v1/scan", ONE_URL).1["results"][0]["list"] == "block");
            let first = models()["models"].clone();
            sandbox.write("live.gannet", &sandbox.read("2.gannet")[..1000]).write("block", "");
            assert_eq!(server.post("/v1/reload", "").0, 422);
            assert!(
                models()["models"] == first && models()["reload_error"].to_string().contains("live.gannet")
            );
            assert_eq!(server.post("/v1/scan", ONE_URL).1["results"][0]["list"], "block");
            let second =
                sandbox.write("live.gannet", sandbox.read("2.gannet")).run("inspect 2.gannet --json").json();
            eventually(|| models()["models"][0]["id"] == second["id"] && models()["reload_error"].is_null());
        });
        let outcome = changes.join();
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
}

#[cfg(unix)]
#[test]
fn a_shutdown_finishes_the_requests_in_hand() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox, "");
    let mut stream = server.send(&format!(
        "POST /v1/scan HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n",
        ONE_URL.len()
    ));
    stream.read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    server.process.signal("TERM");
    eventually(|| std::net::TcpStream::connect(&server.address).is_err());
    stream.write_all(ONE_URL.as_bytes()).unwrap();
    assert_eq!(status(stream), 200);
    assert!(server.process.child.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn every_acknowledged_correction_outlives_a_kill() {
    let (sandbox, acknowledged) = (Sandbox::new(), Mutex::new(Vec::new()));
    for round in 1..4 {
        let server = &Server::start(&sandbox, "");
        std::thread::scope(|scope| {
            for client in 0..4 {
                let acknowledged = &acknowledged;
                scope.spawn(move || {
                    // Each URL is sent twice, so the table is appended to and rewritten in turn.
                    for url in (0..).map(|count| format!("https://a.example/{round}/{client}/{}", count / 2))
                    {
                        let body = json!({"url": url, "label": "benign"}).to_string();
                        let Ok((code, _)) = server.try_post("/v1/corrections", body.as_bytes()) else {
                            break;
                        };
                        assert_eq!(code, 200);
                        acknowledged.lock().unwrap().push(url);
                    }
                });
            }
            eventually(|| acknowledged.lock().unwrap().len() > 100 * round);
            server.process.signal("KILL");
        });
        sandbox.write("corrections.jsonl", sandbox.text("corrections.jsonl") + r#"{"url":"https://cut"#);
    }
    let stored = Server::start(&sandbox, "").get("/v1/corrections");
    assert!(!stored.contains("cut"));
    for url in acknowledged.into_inner().unwrap() {
        assert_eq!(stored.matches(&format!("\"{url}\"")).count(), 1, "{url}");
    }
}

#[test]
fn stored_corrections_keep_opening_and_are_a_table_to_train_on() {
    let sandbox = Sandbox::new();
    let server =
        Server::start(sandbox.write("corrections.jsonl", include_str!("../corrections/v1.jsonl")), "");
    assert_eq!(server.post("/v1/corrections", json!({"url": "not a URL", "label": "benign"})).0, 422);
    assert_eq!(server.post("/v1/corrections", json!({"url": PLAIN, "label": "odd"})).0, 400);
    for label in ["malicious", "benign"] {
        assert_eq!(server.post("/v1/corrections", json!({"url": PLAIN, "label": label})).0, 200);
    }
    let measures = sandbox.run("eval builtin:url corrections.jsonl --json").json();
    assert_eq!(measures["rows"], 13, "{measures}");
    sandbox.run("train corrections.jsonl -o new.gannet --holdout 0");
    assert_eq!(sandbox.run("inspect new.gannet --json").json()["kind"], "url");
    assert!(sandbox.text("corrections.jsonl").contains(&format!(r#"{{"url":"{PLAIN}","label":"benign""#)));
    sandbox.write("other.csv", "url,label").refuses("serve --listen 0 --corrections other.csv", &["line 1"]);
    assert_eq!(sandbox.text("other.csv"), "url,label");
}

#[test]
fn a_correction_replaces_only_that_of_its_own_url() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "");
    for url in [&format!("https://a.example/?q=\"{PLAIN}"), PLAIN, PLAIN] {
        assert_eq!(server.post("/v1/corrections", json!({"url": url, "label": "benign"})).0, 200);
    }
    assert_eq!(server.get("/v1/corrections").lines().count(), 2);
}

#[test]
fn long_rows_neither_swell_an_answer_nor_crowd_a_finding_out() {
    let sandbox = Sandbox::new();
    let server = Server::start(sandbox.write("allow", "a.example"), " --allow allow");
    let list = format!("https://a.example/{}\n", "a".repeat(1 << 20)).repeat(40) + LURE;
    let head = format!("POST /v1/files HTTP/1.0\r\nContent-Length: {}\r\n\r\n", list.len());
    let response = std::io::read_to_string(server.send(&(head + &list))).unwrap();
    let answer: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
    assert_eq!((&answer["summary"]["left_out"], &answer["results"][32]["url"]), (&json!(8), &json!(LURE)));
}
