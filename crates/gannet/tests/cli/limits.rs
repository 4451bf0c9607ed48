//! The stated limits under a cap on memory and processor time, and writes that cannot finish.
#![cfg(target_os = "linux")]

use std::io::Write;
use std::process::{Command, Output};

use crate::network::wire::{RAW, at, pcap, pcapng, udp};
use crate::sandbox::{LURE, PLAIN, Running, Sandbox, eventually, flows, lines};
use crate::server::Server;

const MEBIBYTE: usize = 1 << 20;
const MAIL: &str = "From: a@a.example\nSubject: b\n";
const WORKBOOK: &[u8] = include_bytes!("../../../gannet-io/tests/tables/flows.xlsx");

/// gannet, under what the shell's `limits` set.
fn limited(sandbox: &Sandbox, limits: &str, line: &str) -> Command {
    let mut command = Command::new("sh");
    command.current_dir(sandbox.path("")).arg("-c").arg(format!("{limits}; exec \"$0\" --threads 2 {line}"));
    command.arg(env!("CARGO_BIN_EXE_gannet")).env_remove("GANNET_TOKEN");
    command
}

/// With 2.5 GB of address space for data, of which the allocator leaves much unused, and 20 seconds.
fn capped(sandbox: &Sandbox, line: &str) -> Output {
    limited(sandbox, "ulimit -d 2500000; ulimit -t 20", line).output().unwrap()
}

/// zstd frames of `start`, about `mebibytes` of `unit` over and over, and `end`.
fn bomb(start: &str, unit: &str, mebibytes: usize, end: &str) -> Vec<u8> {
    let frame = |text: &str| zstd::bulk::compress(text.as_bytes(), 1).unwrap();
    [frame(start), frame(&unit.repeat(MEBIBYTE / unit.len())).repeat(mebibytes), frame(end)].concat()
}

/// Scans each file, which must end in order and tell its cause.
fn assert_causes<const N: usize>(cases: [(&str, Vec<u8>, &str); N]) {
    let sandbox = Sandbox::new();
    for (name, bytes, cause) in cases {
        let Output { status, stderr, .. } =
            capped(sandbox.write(name, bytes), &format!("scan {name} >/dev/null"));
        let said = String::from_utf8_lossy(&stderr);
        assert!(status.code().is_some() && said.contains(cause), "{name}: {status}: {said:.500}");
    }
}

#[test]
fn an_endless_line_is_refused_in_every_format() {
    let endless = |start| bomb(start, "a", 3000, "\n");
    assert_causes([
        ("list.txt", endless("http://"), "2 MiB"),
        ("table.csv", endless("url,label\n\""), "limit of 16 MiB"),
        ("table.jsonl", endless("{\"url\":\""), "limit of 16 MiB"),
        ("table.arff", endless("@relation r\n"), "limit of 16 MiB"),
        ("iscx.csv", endless("<dataroot><a><Tag>"), "limit of 16 MiB"),
        ("conn.log", endless("#fields\tts\tid.orig_h\n"), "limit of 1 MiB"),
        ("page.html", endless("<html>"), "limit of 64 MiB"),
        ("mail.eml", endless(&format!("{MAIL}\n")), "limit of 150 MiB"),
    ]);
}

#[test]
fn a_small_file_that_stands_for_a_huge_one_is_refused() {
    let keys: String = (0..100_000).map(|key| format!("\"{key}\":1,")).collect();
    // The central directory's entry for the first member gives its size after 24 bytes.
    let mut workbook = WORKBOOK.to_vec();
    let entry = workbook.windows(4).position(|four| four == b"PK\x01\x02").unwrap();
    workbook[entry + 24..][..4].copy_from_slice(&(3u32 << 30).to_le_bytes());
    assert_causes([
        ("names.jsonl", bomb("{\"", "a", 4, &format!("\":{{{keys}\"z\":1}}}}")), "limit of 16 MiB"),
        ("columns.arff", bomb("@relation r\n", "@attribute a\n", 3000, ""), "limit of 16 MiB"),
        ("columns.csv", bomb("url", ",", 15, "\n"), "the limit is 65536"),
        (
            "links.eml",
            lines(0..100_001, MAIL, |link| format!("wikipedia.org/{link}")).into(),
            "limit of 100,000 links",
        ),
        ("book.xlsx", workbook, "limit of 2 GiB"),
        (
            "far.xlsx",
            include_bytes!("../../../gannet-io/tests/tables/far-cell.xlsx").into(),
            "no column holds URLs",
        ),
        (
            "a.parquet",
            include_bytes!("../../../gannet-io/tests/tables/repeated.parquet").into(),
            "limit of 1 GiB",
        ),
        ("repeats.eml", bomb(&format!("{MAIL}\n"), "a.com ", 120, ""), "limit of 100,000 links"),
        ("links.html", bomb("<html>", "a.com ", 60, ""), "limit of 2 million links"),
        ("headers.eml", bomb(MAIL, "a:\n", 100, ""), "limit of 1 MiB or 65536 fields"),
        (
            "parts.eml",
            bomb(&format!("{MAIL}Content-Type: multipart/mixed; boundary=b\n\n"), "--b\n\n", 100, ""),
            "limit of",
        ),
    ]);
}

#[test]
fn an_upload_that_claims_gigabytes_leaves_the_service_answering() {
    let sandbox = Sandbox::new();
    sandbox.write("flows.xlsx", WORKBOOK).run("train flows.xlsx -o model --set trees=3 --holdout 0");
    let server = Server::start(&sandbox, " --model model");
    let upload = |bytes| server.try_post("/v1/files?name=flows.xlsx", bytes).unwrap();
    let (code, answer) = upload(include_bytes!("../../../gannet-io/tests/tables/repeated.ods"));
    assert!(code == 413 && answer.to_string().contains("limit of 3 GiB"), "{answer}");
    let (code, answer) = upload(b"PAR1 and no more");
    assert!(code == 422 && answer.to_string().contains("\"flows.xlsx: "), "{answer}");
    assert_eq!(
        upload(WORKBOOK).1["results"],
        serde_json::json!(sandbox.run("scan flows.xlsx --model model").rows())
    );
}

#[test]
fn too_many_classes_or_groups_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("classes.csv", lines(0..2570, "a,label", |row| format!("{row},c{}", row % 257)));
    sandbox.write("hosts.txt", lines(0..2_000_001, "", |host| format!("{host}.a.example")));
    sandbox.write("block", "a.example");
    for (line, cause) in [
        ("train classes.csv -o model", "limit is 256 classes"),
        ("scan hosts.txt --block block --group-by host", "limit of 2000000 groups"),
    ] {
        let said = String::from_utf8(capped(&sandbox, line).stderr).unwrap();
        assert!(said.contains(cause), "{line}: {said}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let encoded =
        format!("{MAIL}Content-Type: message/rfc822\nContent-Transfer-Encoding: quoted-printable\n\n");
    assert_causes([
        ("deep.jsonl", bomb("", "{\"a\":", 8, "\n"), "not JSON Lines"),
        ("deep.csv", bomb("<dataroot>", "<a>", 100, ""), "limit of 16 MiB"),
        ("copies.eml", bomb(&encoded.repeat(30), "a", 20, ""), "limit of 512 MiB"),
        ("deep.eml", encoded.repeat(100).into(), "limit of 32"),
        (
            "parts.eml",
            bomb(MAIL, "Content-Type: multipart/mixed; boundary=b\n\n--b\n", 100, ""),
            "limit of 1000 parts",
        ),
    ]);
}

#[test]
fn a_page_s_nesting_and_its_base_do_not_multiply_its_size() {
    let (sandbox, link) = (Sandbox::new(), format!("<a href={}>", LURE.replace("https://", "/\\")));
    let based = format!("<base href={PLAIN}/{}/>{}{link}", "a".repeat(MEBIBYTE), "<a href=b>".repeat(50_000));
    sandbox.write("deep.html", bomb("", "<div><!--[if x]>-->", 8, &link)).write("based.html", based);
    for page in ["deep.html", "based.html"] {
        let found = capped(&sandbox, &format!("scan {page} --findings | grep -c paypa1"));
        assert_eq!(found.stdout, b"1\n", "{page}: {found:?}");
    }
}

#[test]
fn a_capture_s_huge_block_counts_as_damage() {
    let packets = [(1.0, udp(at("192.0.2.1:1"), at("192.0.2.2:2"), b""))];
    let then = |start: Vec<u8>, words: &[u32]| {
        let start = [start, words.iter().flat_map(|word| word.to_be_bytes()).collect()].concat();
        [zstd::bulk::compress(&start, 1).unwrap(), bomb("", "a", 3000, "")].concat()
    };
    assert_causes([
        ("a.pcap", then(pcap(RAW, &packets), &[0, 0, 0x7F7F_7F7F, 0x7F7F_7F7F]), "damaged after packet 1"),
        ("a.pcapng", then(pcapng(RAW, &packets), &[6, 0x7FFF_FFF0]), "damaged after packet 1"),
    ]);
}

#[test]
fn a_huge_model_file_is_refused_unread() {
    let sandbox = Sandbox::new();
    let mut file = std::fs::File::create(sandbox.path("model")).unwrap();
    file.write_all(b"GANNET\r\n").and_then(|()| file.set_len(3 << 30)).unwrap();
    assert!(String::from_utf8_lossy(&capped(&sandbox, "inspect model").stderr).contains("limit of 2 GiB"));
}

/// With a number of 512-byte blocks that no file may outgrow. The write that tries fails, as on a full disk, or it kills.
const FULL: &str = "trap '' XFSZ; ulimit -f";
const KILLED: &str = "ulimit -c 0; ulimit -f";

#[test]
fn a_write_that_fails_or_is_killed_leaves_the_old_file() {
    let sandbox = Sandbox::new();
    sandbox
        .write("data.csv", flows(0..400))
        .write("urls.txt", LURE)
        .run("train data.csv -o model --set trees=3");
    sandbox.write("dataset_full.csv", lines(0..60, "a,phishing", |row| format!("{},{}", row % 7, row % 2)));
    for (line, file, old) in [
        ("train data.csv -o old --set trees=3", "old", "a model"),
        ("calibrate model data.csv -o old --fpr 0.1", "old", "a model"),
        ("features urls.txt -o old", "old", "a table"),
        ("resample data.csv --method ros -o old", "old", "a table"),
        ("eval model data.csv --report old", "old", "a report"),
        ("reproduce phishing-ddqn --data . --quick", "phishing-ddqn-runs.json", "[]"),
    ] {
        for (limits, code) in [(FULL, Some(2)), (KILLED, None)] {
            let outcome = limited(sandbox.write(file, old), &format!("{limits} 0"), line).output().unwrap();
            assert_eq!(
                (outcome.status.code(), sandbox.text(file)),
                (code, old.into()),
                "{line}: {outcome:?}"
            );
        }
    }
}

#[test]
fn following_keeps_its_place_when_the_next_cannot_be_stored() {
    let (sandbox, line) = (Sandbox::new(), "scan urls.txt --follow --state place");
    let follower = Running::start(&mut sandbox.write("urls.txt", format!("{PLAIN}\n")).command(line));
    eventually(|| sandbox.path("place").exists());
    drop(follower);
    let place = sandbox.write("urls.txt", format!("{PLAIN}\n{LURE}\n")).read("place");
    for limits in [FULL, KILLED] {
        let outcome = limited(&sandbox, &format!("{limits} 0"), line).output().unwrap();
        assert!(String::from_utf8_lossy(&outcome.stdout).contains(LURE) && sandbox.read("place") == place);
    }
}

#[test]
fn a_correction_that_cannot_be_stored_spoils_none_before_or_after_it() {
    for limits in [FULL, KILLED] {
        let (sandbox, line) = (Sandbox::new(), "serve --listen 127.0.0.1:0 --corrections kept");
        let agent = ureq::Agent::new_with_config(ureq::Agent::config_builder().proxy(None).build());
        let stored_under = |limits: &str, hosts: std::ops::Range<usize>| {
            let server = Running::start(&mut limited(&sandbox, limits, line));
            let url = server.note().replace("listening on ", "") + "/v1/corrections";
            let body = |host| format!(r#"{{"url":"http://a{host}.example/","label":"benign"}}"#);
            hosts.take_while(|&host| agent.post(&url).send(body(host)).is_ok()).count()
        };
        let stored = stored_under(&format!("{limits} 1"), 0..20);
        assert!((1..20).contains(&stored) && stored_under(":", 20..21) == 1, "{stored}");
        let urls = sandbox.run("scan kept").column("url");
        assert_eq!(
            urls,
            (0..stored).chain([20]).map(|host| format!("http://a{host}.example/")).collect::<Vec<_>>()
        );
    }
}
