//! The web page, in Chromium. `GANNET_SCREENSHOT=FILE` also takes the README's picture.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{LURE, PLAIN, Sandbox, eventually};
use crate::server::Server;

/// Chromium, driven through its DevTools pipe. It can resolve no name.
struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    events: Vec<Value>,
}

impl Browser {
    fn open(sandbox: &Sandbox) -> Self {
        let script =
            r#"[ "$(id -u)" = 0 ] && set -- --no-sandbox "$@"; exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#;
        let flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
            --disable-sync --disable-quic --no-proxy-server --hide-scrollbars --remote-debugging-pipe";
        let mut child = Command::new("sh")
            .args(["-c", script, "sh", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"])
            .arg(format!("--user-data-dir={}", sandbox.path("profile").display()))
            .args(flags.split(' '))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, replies, session: None, events: Vec::new() };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].clone();
        let attached = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        ["Network.enable", "Runtime.enable"]
            .into_iter()
            .for_each(|method| drop(browser.call(method, json!({}))));
        browser
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        self.child.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut bytes = Vec::new();
            assert!(self.replies.read_until(0, &mut bytes).unwrap() > 0, "Chromium has ended");
            let mut reply: Value = serde_json::from_slice(&bytes[..bytes.len() - 1]).unwrap();
            assert!(reply["error"].is_null(), "{method}: {reply}");
            if reply["id"] == 1 {
                return reply["result"].take();
            }
            self.events.push(reply);
        }
    }

    fn evaluate(&mut self, script: &str) -> Value {
        let request = json!({"expression": script, "returnByValue": true, "awaitPromise": true});
        self.call("Runtime.evaluate", request)["result"]["value"].take()
    }

    fn texts(&mut self, selector: &str) -> Value {
        self.evaluate(&format!(
            "[...document.querySelectorAll({selector:?})].map((found) => found.textContent)"
        ))
    }

    fn wait_for(&mut self, selector: &str, text: &str) {
        eventually(|| self.texts(selector).to_string().contains(text));
    }

    fn click(&mut self, selector: &str) {
        let place = self.evaluate(&format!("{{ const it = document.querySelector({selector:?}); it.scrollIntoView(); it.getBoundingClientRect().toJSON() }}"));
        let [x, y] = ["x", "y"].map(|axis| place[axis].as_f64().unwrap() + 8.0);
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
            );
        }
    }

    fn paste(&mut self, selector: &str, text: &str) {
        self.evaluate(&format!(
            "{{ const it = document.querySelector({selector:?}); it.focus(); it.select() }}"
        ));
        self.call("Input.insertText", json!({"text": text}));
    }

    fn resize(&mut self, width: u32, height: u32) {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1.5, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    fn photograph(&mut self, path: &str) {
        self.evaluate("scrollTo(0, 0); document.activeElement.blur()");
        let picture = self.call("Page.captureScreenshot", json!({}));
        let mut decoder = Command::new("base64");
        decoder.arg("--decode");
        let decoded =
            assert_cmd::Command::from_std(decoder).write_stdin(picture["data"].as_str().unwrap()).unwrap();
        std::fs::write(path, decoded.stdout).unwrap();
    }
}

impl Drop for Browser {
    /// Chromium ends when its pipe does.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}

#[test]
#[ignore = "needs Chromium"]
fn an_analyst_pastes_links_drops_mail_and_marks_a_verdict_wrong() {
    let sandbox = Sandbox::new();
    let server = Server::start(sandbox.write("token", "0123456789abcdef"), " --token-file token");
    let (mut browser, page) = (Browser::open(&sandbox), format!("http://{}/", server.address));
    browser.resize(1000, 790);
    browser.call("Page.navigate", json!({"url": page}));
    eventually(|| browser.evaluate("document.getElementById('unlock')?.hidden") == false);
    browser.paste("#token", "0123456789abcdef");
    browser.click("#unlock button");
    browser.wait_for("#model", "url model");

    let links = "hxxps://my-account-signin[.]example/webscr/verify.php\n\
        https://docs.example.org/guide/getting-started\n\
        http://account-update.example.net/webmail/login.php?id=7f3a";
    browser.paste("#text", links);
    browser.click("#scan");
    browser.wait_for("#summary", "2 of 3 malicious");
    assert_eq!(browser.texts(".verdict b"), json!(["malicious", "malicious", "benign"]));
    assert!(browser.texts(".card .against.strong").as_array().unwrap().contains(&json!("my-account-signin")));
    if let Ok(path) = std::env::var("GANNET_SCREENSHOT") {
        browser.photograph(&path);
    }
    for (label, text) in [("malicious", "Marked malicious"), ("benign", "Mark wrong")] {
        browser.click(".benign .correct");
        browser.wait_for(".benign .correct:enabled", text);
        let stored: Value = serde_json::from_str(&sandbox.text("corrections.jsonl")).unwrap();
        assert_eq!([&stored["url"], &stored["label"]], [links.lines().nth(1).unwrap(), label]);
    }

    browser.paste("#text", &format!("Is this one, {LURE}, safe?"));
    browser.click("#scan");
    browser.wait_for("#summary", "1 of 1 malicious");

    let hostile = "<img src=x onerror=alert(1)>\u{202e}";
    let mail = crate::mail::message("a", "", &format!("{PLAIN}#{} {LURE}", "a".repeat(300)))
        .replace("invoice", hostile);
    let files = [sandbox.write("a.eml", mail).path("a.eml")];
    for kind in ["dragEnter", "dragOver", "drop"] {
        let data = json!({"items": [], "files": files, "dragOperationsMask": 1});
        browser.call("Input.dispatchDragEvent", json!({"type": kind, "x": 500, "y": 700, "data": data}));
    }
    browser.wait_for(".title", "onerror");
    assert_eq!(browser.texts(".title"), json!(["Café <img src=x onerror=alert(1)>\\u{202e}"]));
    assert_eq!(browser.texts(".inner .verdict b"), json!(["malicious", "benign"]));
    assert_eq!(browser.texts("main a, main img, main [href], main [src]"), json!([]));
    browser.resize(360, 700);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), 360);

    assert!(browser.events.iter().all(|event| event["method"] != "Runtime.exceptionThrown"));
    let requests: Vec<_> =
        browser.events.iter().filter_map(|event| event["params"]["request"]["url"].as_str()).collect();
    assert!(requests.len() > 5 && requests.iter().all(|url| url.starts_with(&page)), "{requests:?}");
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_of_another_origin_cannot_store_a_correction() {
    let (sandbox, elsewhere) = (Sandbox::new(), Sandbox::new());
    let (server, other) = (Server::start(&sandbox, ""), Server::start(&elsewhere, ""));
    let mut browser = Browser::open(&sandbox);
    browser.call("Page.navigate", json!({"url": format!("http://{}/healthz", other.address)}));
    browser.wait_for("body", "ok");
    let body = json!({"url": LURE, "label": "benign"}).to_string();
    let request = format!("{{ method: 'POST', mode: 'no-cors', body: new Blob([{body:?}]) }}");
    browser.evaluate(&format!("fetch('http://{}/v1/corrections', {request}).then(() => 1)", server.address));
    assert!(server.get("/metrics").contains(r#"{route="/v1/corrections",status="403"} 1"#));
    assert_eq!(sandbox.text("corrections.jsonl"), "");
}
