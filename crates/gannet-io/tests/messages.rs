//! Mail and proxy logs, damaged at random.

use std::io::{Cursor, Write};

use gannet_io::{Body, Mailbox, Message, ProxyLog, Source};
use proptest::prelude::*;

fn outlook(stream: &str, bytes: &[u8]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    file.create_stream(format!("__substg1.0_{stream}")).unwrap().write_all(bytes).unwrap();
    file.into_inner().into_inner()
}

fn rich_text(rtf: &str) -> Message {
    Message::parse(&outlook("10090102", &compressed_rtf::compress_rtf(rtf).unwrap()))
}

#[test]
fn rich_text_gives_its_hyperlinks_and_its_characters() {
    let rtf = r#"{\rtf1\ansicpg1251{\*\generator x}{\field{\*\fldinst HYPERLINK "https://a.example"}{\fldrslt \'e0\u233?b}}}"#;
    assert_eq!(rich_text(rtf).bodies, [Body::Text("\nHYPERLINK \"https://a.example\"\nаéb".into())]);
}

#[test]
fn rich_text_that_claims_a_huge_size_is_damaged() {
    let mut packed = compressed_rtf::compress_rtf(r"{\rtf1 a}").unwrap();
    packed[4..8].fill(0xFF);
    assert_eq!(Message::parse(&outlook("10090102", &packed)).fault.unwrap(), "its rich text is damaged");
}

fn multipart(parts: &str) -> Message {
    Message::parse(
        format!("From: a@a.example\nContent-Type: multipart/mixed; boundary=b\n\n--b\n{parts}\n--b--\n")
            .as_bytes(),
    )
}

#[test]
fn a_loosely_written_part_gives_its_text() {
    for part in [
        "https://a.example",
        "Content-Type: text/html\n<a href=https://a.example>",
        "Content-Type: message/rfc822\n\nFrom: b@b.example\nhttps://a.example",
        "Content-Type: message/rfc822\nContent-Transfer-Encoding: \"base64\"\n\nQTogYgoKaHR0cHM6Ly9hLmV4YW1wbGU=\n",
    ] {
        let Message { bodies, fault, .. } = multipart(part);
        let has_link = |(Body::Text(text) | Body::Html(text)): &Body| text.contains("https://a.example");
        assert!(fault.is_none() && bodies.iter().any(has_link), "{part}: {bodies:?} {fault:?}");
    }
}

#[test]
fn a_boundary_with_more_on_its_line_is_a_fault_unless_it_is_an_inner_one() {
    assert!(multipart("\ntext\n--bb\n\nmore").fault.unwrap().contains("boundary"));
    assert_eq!(multipart("Content-Type: multipart/mixed; boundary=bb\n\n--bb\n\ntext\n--bb--").fault, None);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_mbox_gives_each_message_whatever_is_in_it(
        bodies in prop::collection::vec(
            r"(--b\n|--b--\n|Content-Type: (multipart/(mixed|digest); boundary=b|message/rfc822|text/html; charset=utf-7)\n|Content-Transfer-Encoding: (base64|quoted-printable)\n|\n|=|=4|QUJD|é|From me\n){0,20}",
            1..4,
        ),
        line_end in r"\n|\r\n|\r",
    ) {
        let one = |(index, body)| format!("From a Tue Mar  3 10:00:00 2026\nFrom: a@a.example\nMessage-ID: <{index}@a>\n{body}\n\n");
        let text: String = bodies.iter().enumerate().map(one).collect();
        let mailbox = Mailbox::new(Source::from_reader("mbox", Cursor::new(text.replace('\n', &line_end))).unwrap()).unwrap();
        let ids: Vec<_> = mailbox.map(|raw| raw.unwrap().parse().id.unwrap()).collect();
        prop_assert_eq!(ids, (0..bodies.len()).map(|index| format!("{index}@a")).collect::<Vec<_>>());
    }

    #[test]
    fn a_damaged_outlook_message_is_read_or_refused(damage in prop::collection::vec((4..2560usize, any::<u8>()), 1..12)) {
        let mut bytes = outlook("10090102", &compressed_rtf::compress_rtf(r"{\rtf1 https://a.example}").unwrap());
        let length = bytes.len();
        damage.into_iter().for_each(|(at, byte)| bytes[at % length] = byte);
        let message = Message::parse(&bytes);
        prop_assert!(message.fault.is_some() || !message.bodies.is_empty());
    }

    #[test]
    fn any_rich_text_is_read(rtf in r"([{}\\' *a9-]|\\u|\\'e|\\htmlrtf|\\ansicpg){0,30}") {
        prop_assert_eq!(rich_text(&rtf).bodies.len(), 1);
    }

    #[test]
    fn no_log_line_spoils_the_next(line in r#"(["\[\]/ \té-]|1772528400|03/Mar/2026|TCP/200|GET){0,20}"#, is_w3c: bool) {
        let mut log = ProxyLog::default();
        if is_w3c {
            log.read("#Fields: time x c-ip y z cs-method cs-uri cs-username");
        }
        log.read(&line);
        let request = log.read("1772528400 1 192.0.2.1 TCP_MISS/200 5 GET http://a.example/ u").unwrap().unwrap();
        prop_assert_eq!((&*request.url, request.time.unwrap().to_string()), ("http://a.example/", "2026-03-03T09:00:00Z".into()));
    }
}
