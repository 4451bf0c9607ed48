//! mbox, MIME, Outlook's `.msg` and its rich text.
#![no_main]

use std::io::{Cursor, Write};

use gannet_core::InputFormat;
use gannet_io::Message;

fn outlook(streams: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    for (name, bytes) in streams {
        file.create_stream(format!("__substg1.0_{name}")).unwrap().write_all(bytes).unwrap();
    }
    file.into_inner().into_inner()
}

/// Rich text is packed here, or its checksum would shield it.
fn run(input: &[u8]) {
    match input {
        [b'{', ..] => {
            let stored = [b"\0\0\0\0\0\0\0\0MELA\0\0\0\0", input].concat();
            assert_eq!(Message::parse(&outlook(&[("10090102", &stored)])).bodies.len(), 1);
        }
        [b'}', packed @ ..] => {
            let table = |crc: u32| (0..8).fold(crc, |crc, _| (crc >> 1) ^ (0xEDB8_8320 * (crc & 1)));
            let crc = packed.iter().fold(0, |crc, &byte| table(crc ^ u32::from(byte)));
            let header = [packed.len() as u32 + 12, packed.len() as u32, u32::from_le_bytes(*b"LZFu"), crc];
            let stream = [header.map(u32::to_le_bytes).as_flattened(), packed].concat();
            Message::parse(&outlook(&[("10090102", &stream)]));
        }
        _ => gannet_fuzz::scan(input, Some(InputFormat::Mail)),
    }
}

const HEAD: &str = "From a Tue Mar  3 10:00:00 2026\nFrom: =?utf-8?q?A=41?= <a@a.example>\nTo: b@b.example\n\
    Date: Tue, 3 Mar 2026 10:00:00 +0100\nMessage-ID: <1@a>\nSubject: =?iso-2022-jp?b?QUJD?=\n";
const PARTS: &str = "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html; charset=utf-7\n\
    Content-Transfer-Encoding: quoted-printable\n\n<a href=3D\"http://a.exa=\nmple\">paypal.com</a>\n--b\n\
    Content-Type: message/rfc822\n\nFrom: c@c.example\nContent-Type: text/plain; delsp=yes\n\nwww.b.exa \nmple\n--b\n\
    Content-Type: application/octet-stream; name*0*=utf-8''a%2E; name*1=htm\n\
    Content-Transfer-Encoding: base64\n\nPGEgaHJlZj0vL2MuZXhhbXBsZT4=\n--b--\n";
const RICH: &str = r#"{\rtf1\ansicpg1251\fromhtml1{\fonttbl x}{\*\htmltag <a href="http://a.example">}\htmlrtf \'e0\uc0\u233 \htmlrtf0}"#;

fn seeds() -> Vec<Vec<u8>> {
    let packed = compressed_rtf::compress_rtf(RICH).unwrap();
    vec![
        format!("{HEAD}{PARTS}").into(),
        format!("{HEAD}\nhttp://a.example\n\n{HEAD}Content-Type: text/calendar\n\nURL:http://b\n .example\n")
            .into(),
        RICH.into(),
        [b"}", &packed[16..]].concat(),
        outlook(&[("10090102", &packed), ("007D001E", HEAD.as_bytes()), ("1000001F", b"a\0.\0c\0o\0")]),
        outlook(&[
            ("37010102", b"<a href=//a.example>"),
            ("3707001E", b"a.htm"),
            ("0C1F001E", b"a@a.example"),
        ]),
    ]
}

gannet_fuzz::target!(run, seeds());
