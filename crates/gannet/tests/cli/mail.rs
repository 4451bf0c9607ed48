//! Mail, pages and prose.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::sandbox::{LURE, PLAIN, Sandbox, assert_reasons_add_up};

pub fn message(id: &str, headers: &str, body: &str) -> String {
    format!(
        "From: =?utf-8?q?Billing_D=C3=A9pt?= <billing@sender.example>\r\nTo: accounts@corp.example\r\n\
         Subject: =?iso-8859-1?q?Caf=E9?= invoice\r\nDate: Tue, 3 Mar 2026 10:00:00 +0100\r\n\
         Message-ID: <{id}@sender.example>\r\n{headers}\r\n{body}\r\n"
    )
}

fn base64(bytes: &[u8]) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let quad = |three: &[u8]| {
        let bits =
            three.iter().zip([16, 8, 0]).map(|(&byte, shift)| usize::from(byte) << shift).sum::<usize>();
        let digit = |place: usize| {
            if place > three.len() { '=' } else { DIGITS[bits >> (18 - 6 * place) & 63].into() }
        };
        (0..4).map(digit).collect::<String>()
    };
    bytes.chunks(57).map(|line| line.chunks(3).map(quad).collect::<String>() + "\r\n").collect()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn attached(kind: &str, content: &[u8]) -> String {
    let parts = format!(
        "--b\r\n\r\nSee {PLAIN}\r\n--b\r\nContent-Type: {kind}\r\nContent-Transfer-Encoding: base64\r\n\r\n{}--b--",
        base64(content)
    );
    message("outer", "Content-Type: multipart/mixed; boundary=b\r\n", &parts)
}

fn outlook(streams: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    for (path, bytes) in streams {
        file.create_storage_all(std::path::Path::new(path).parent().unwrap()).unwrap();
        file.create_stream(path).unwrap().write_all(bytes).unwrap();
    }
    file.into_inner().into_inner()
}

fn urls(rows: &[Value]) -> Vec<&str> {
    rows.iter().filter(|row| row["kind"].is_null()).map(|row| row["url"].as_str().unwrap()).collect()
}

#[test]
fn a_message_gets_one_verdict_with_its_sender_and_id() {
    let sandbox = Sandbox::new();
    let body = format!("From here on, see {PLAIN}, <{LURE}> and https://tinyurl.com/gannet.");
    let separator = "From billing@sender.example Tue Mar  3 10:00:00 2026\r\n";
    let all = [message("a", "", "No links."), message("b", "", &body), message("c", "", PLAIN)];
    let outcome =
        sandbox.write("inbox", all.map(|one| format!("{separator}{one}\r\n")).concat()).run("scan inbox");
    let row = outcome.json();
    let expected = json!({
        "kind": "message", "verdict": "malicious", "url": LURE, "sender": "billing@sender.example", "links": 3,
        "message_id": "b@sender.example", "subject": "Café invoice", "user": "accounts@corp.example", "line": 10,
        "time": "2026-03-03T09:00:00Z", "malicious_links": [LURE], "unresolved_links": ["https://tinyurl.com/gannet"],
    });
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&row[key], value, "{key}"));
    assert_eq!(
        (outcome.code, outcome.err.trim()),
        (1, "1 malicious, 2 benign, 0 invalid; 1 link hides its target")
    );
    assert_reasons_add_up(&row);
    let rows = sandbox.run("scan inbox --all").rows();
    assert_eq!((rows.len(), urls(&rows)), (7, vec![PLAIN, LURE, "https://tinyurl.com/gannet", PLAIN]));
    assert_eq!((&rows[4]["unresolved"], &rows[4]["message_id"]), (&json!(true), &row["message_id"]));
    assert_eq!(sandbox.pipe("scan", message("a", "", "No links.")).code, 0);
}

#[test]
fn no_encoding_or_nesting_hides_a_link() {
    let html = format!("<a href=\"{}\">Pay</a>", LURE.replace("pay", "p&#97;y"));
    let encoded = |kind: &str, encoding: &str, body: &str| {
        message("x", &format!("Content-Type: {kind}\r\nContent-Transfer-Encoding: {encoding}\r\n"), body)
    };
    let inner = encoded("text/html", "base64", &base64(html.as_bytes()));
    let with_bom = [&[0xFF, 0xFE], &utf16(&html)[..]].concat();
    let rtf = br#"{\rtf1\ansi\fromhtml1{\fonttbl{\f0 Arial;}}{\*\htmltag84 <a href="https://paypa1-secure-\'6cogin.example/webscr/verify.php">}\htmlrtf {\field{\*\fldinst{HYPERLINK "x"}}}\htmlrtf0 Pay}"#;
    let cases = [
        inner.clone(),
        inner.replace('\n', ""),
        message("x", &html, ""),
        encoded(
            "text/plain",
            "Quoted-Printable",
            &format!("1 == 1 =\r\n{}", LURE.replace("login", "l=6F=\r\ngin")),
        ),
        encoded("text/plain; charset=utf-16le", "base64", &base64(&utf16(LURE))),
        encoded("text/plain; charset=utf-7", "7bit", &LURE.replace("://", "+ADo-//")),
        encoded(
            "text/plain; charset=iso-2022-jp",
            "7bit",
            &format!("\x1b$B$3$A$i\x1b(B{LURE}\x1b$B$X\x1b(B"),
        ),
        encoded("text/plain; format=flowed; delsp=yes", "7bit", &LURE.replace("login", "lo \r\ngin")),
        encoded("text/html", "base64", &base64(html.as_bytes()).replacen('G', "G*!", 2)),
        encoded(
            "multipart/mixed; boundary=b",
            "7bit",
            &format!("--b\r\nContent-Type: message/rfc822\r\n\r\n{inner}--b--"),
        ),
        attached("message/rfc822", attached("message/rfc822", inner.as_bytes()).as_bytes()),
        attached("text/html", html.as_bytes()).replace("--b--", ""),
        attached("application/octet-stream; name=invoice.htm", &with_bom),
        attached("application/octet-stream; name=fwd.eml", inner.as_bytes()),
        attached(
            "application/vnd.ms-outlook",
            &outlook(&[(
                "/__substg1.0_10090102",
                compressed_rtf::compress_rtf(str::from_utf8(rtf).unwrap()).unwrap(),
            )]),
        ),
    ];
    let sandbox = Sandbox::new();
    for (index, case) in cases.iter().enumerate() {
        let outcome = sandbox.write("mail", case).run("scan mail --all");
        let row = &outcome.rows()[0];
        assert_eq!(
            (&row["malicious_links"], &row["error"]),
            (&json!([LURE]), &json!(null)),
            "{index}: {}",
            outcome.out
        );
    }
}

#[test]
fn an_outlook_message_is_read_with_the_messages_in_it() {
    let submitted =
        [&[0; 32][..], &0x0039_0040_u64.to_le_bytes(), &134_170_020_000_000_000_u64.to_le_bytes()].concat();
    let file = outlook(&[
        ("/__properties_version1.0", submitted),
        ("/__substg1.0_0037001F", utf16("Reçu")),
        ("/__substg1.0_0C1F001F", utf16("/O=CORP/CN=BILLING")),
        ("/__substg1.0_5D01001F", utf16("billing@sender.example")),
        ("/__substg1.0_1035001E", b"<7@sender.example>\0".into()),
        ("/__substg1.0_1000001F", utf16(PLAIN)),
        (
            "/__attach_version1.0_#00000000/__substg1.0_3701000D/__substg1.0_10130102",
            format!("<a href={LURE}>x").into(),
        ),
        ("/__attach_version1.0_#00000001/__substg1.0_37010102", b"%PDF-1.7".into()),
        ("/__attach_version1.0_#00000001/__substg1.0_3707001F", utf16("bill.pdf")),
    ]);
    let row = Sandbox::new().write("report.msg", file).run("scan report.msg").json();
    let fields =
        ["url", "sender", "message_id", "subject", "time", "links", "unread"].map(|key| row[key].clone());
    assert_eq!(
        json!(fields),
        json!([
            LURE,
            "billing@sender.example",
            "7@sender.example",
            "Reçu",
            "2026-03-03T09:00:00Z",
            2,
            ["bill.pdf"]
        ])
    );
}

#[test]
fn a_message_that_cannot_be_read_whole_is_never_benign() {
    let deep = "Content-Type: message/rfc822\r\n\r\n".repeat(200_000);
    let cases = [
        (message("x", &deep, PLAIN), "limit of 1000 parts"),
        (attached("message/rfc822", deep.as_bytes()), "limit of 1000 parts"),
        (attached("application/pkcs7-mime", b"0\x80"), "encrypted"),
        (attached("application/octet-stream; name=a.eml", b"\xD0\xCF\x11\xE0 cut short"), "damaged"),
    ];
    for (case, cause) in cases {
        let outcome = Sandbox::new().pipe("scan", case);
        assert_eq!((outcome.code, &outcome.json()["verdict"]), (2, &json!("invalid")));
        assert!(outcome.out.contains(cause), "{}", outcome.out);
    }
}

#[test]
fn a_link_whose_text_names_another_site_is_a_finding_unless_it_is_a_click_counter() {
    let verdict = |target: &str, text: &str| {
        let mail =
            message("x", "Content-Type: text/html\r\n", &format!("<a href='{target}'><b>{text}</b></a>"));
        let row = Sandbox::new().pipe("scan --all", mail).rows().remove(0);
        (row["verdict"].as_str().unwrap().to_owned(), row["shown"].as_str().map(str::to_owned), row)
    };
    let (harmless, shown) =
        ("https://www.gardening-notes.example/2024/05/roses", Some("www.paypal.com".to_owned()));
    let (kind, named, row) = verdict(harmless, "https://www.paypal.com/signin");
    assert_eq!((&*kind, &named), ("malicious", &shown));
    assert_eq!(
        row["reasons"][0]["text"],
        "its text shows www.paypal.com, but it leads to www.gardening-notes.example"
    );
    for (target, text, expected) in [
        (harmless, "Roses, and setup.py", None),
        (harmless, "blog.gardening-notes.example/roses", None),
        ("https://news.sender.example/2024/05/roses", "www.paypal.com", shown.clone()),
        ("https://garden.us1.list-manage.com/track/click?u=1", "www.paypal.com", shown.clone()),
    ] {
        let (kind, named, _) = verdict(target, text);
        assert_eq!((&*kind, named), ("benign", expected), "{target}");
    }
}

#[test]
fn pages_and_prose_give_their_links_with_their_lines() {
    let sandbox = Sandbox::new();
    let outcome = sandbox
        .write("saved", format!("<!DOCTYPE html>\n<p>{PLAIN}\n<form action='{LURE}'>"))
        .run("scan saved");
    assert_eq!(
        (urls(&outcome.rows()), outcome.column("line")),
        (vec![PLAIN, LURE], vec![json!(2), json!(3)])
    );
    let outcome = sandbox
        .pipe("scan --input-format text", "Hello.\n\nIt came from hxxp://paypa1-login[.]example/a, twice.");
    let row = outcome.json();
    assert_eq!((&row["host"], &row["line"], outcome.code), (&json!("paypa1-login.example"), &json!(3), 1));
    assert_eq!(sandbox.pipe("scan --input-format text", "Nothing here.").code, 0);
}
