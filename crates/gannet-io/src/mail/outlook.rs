//! Outlook's `.msg`: a compound file with a stream for each property (MS-OXMSG).

use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use cfb::CompoundFile;
use encoding_rs::{Encoding, UTF_16LE, WINDOWS_1252};

use super::{Body, Message, rtf};
use crate::Time;

const PROPERTIES: &str = "__properties_version1.0";
const STREAM: &str = "__substg1.0_";
const MOST_STREAMS: usize = 100_000;

const SUBJECT: &str = "0037";
const TRANSPORT_HEADERS: &str = "007D";
const MESSAGE_ID: &str = "1035";
/// Addresses, which inside Exchange may be paths in its directory, and last a name.
const SENDERS: [&str; 5] = ["5D02", "5D01", "0065", "0C1F", "0C1A"];
const RECIPIENTS: [&str; 3] = ["39FE", "3003", "3001"];
const FILE_NAMES: [&str; 2] = ["3707", "3704"];
const SUBMIT_TIME: u32 = 0x0039_0040;
const DELIVERY_TIME: u32 = 0x0E06_0040;
const MESSAGE_CODE_PAGE: u32 = 0x3FFD_0003;
const INTERNET_CODE_PAGE: u32 = 0x3FDE_0003;

/// Whether a compound file is a message, and not a workbook or a document.
pub(crate) fn is_outlook(mut file: impl Read + Seek) -> bool {
    let is_message = CompoundFile::open(&mut file)
        .is_ok_and(|file| file.read_root_storage().any(|entry| entry.name().starts_with(STREAM)));
    file.rewind().is_ok() && is_message
}

struct Store<'b> {
    file: CompoundFile<Cursor<&'b [u8]>>,
    /// The outermost message's properties of fixed length.
    fixed: Vec<u8>,
}

impl Store<'_> {
    fn bytes(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.open_stream(path)?.take(super::MOST_DECODED as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// After a header of 32 bytes, each property has a tag, flags and a value of 8 bytes.
    fn number(&self, tag: u32) -> Option<u64> {
        let mut properties = self.fixed.get(32..)?.as_chunks::<16>().0.iter();
        let found = properties.find(|property| property[..4] == tag.to_le_bytes())?;
        Some(u64::from_le_bytes(found[8..].try_into().ok()?))
    }

    fn decode(&self, bytes: &[u8], stream: &str) -> String {
        let code_page = |tag| codepage::to_encoding(self.number(tag)? as u16);
        let encoding: Option<&Encoding> = match &stream[stream.len().saturating_sub(4)..] {
            "001F" => Some(UTF_16LE),
            "001E" => code_page(MESSAGE_CODE_PAGE).or(code_page(INTERNET_CODE_PAGE)),
            _ => code_page(INTERNET_CODE_PAGE),
        };
        encoding.unwrap_or(WINDOWS_1252).decode(bytes).0.trim_end_matches('\0').to_owned()
    }

    fn text(&mut self, storage: impl AsRef<Path>, property: &str) -> Option<String> {
        ["001F", "001E"].into_iter().find_map(|kind| {
            let bytes = self.bytes(&storage.as_ref().join(format!("{STREAM}{property}{kind}"))).ok()?;
            Some(self.decode(&bytes, kind)).filter(|text| !text.is_empty())
        })
    }
}

impl Message {
    pub(super) fn add_outlook(&mut self, bytes: &[u8], depth: usize) -> io::Result<()> {
        let mut store = Store { file: CompoundFile::open(Cursor::new(bytes))?, fixed: Vec::new() };
        store.fixed = store.bytes(Path::new(PROPERTIES)).unwrap_or_default();
        if depth == 0 {
            self.take_envelope(&mut store);
        }
        // Attached messages are storages of the same file, so one walk finds every text.
        let mut streams: Vec<(PathBuf, String)> = Vec::new();
        for (count, entry) in store.file.walk().enumerate() {
            if count > MOST_STREAMS || entry.path().iter().count() > 2 * super::DEEPEST {
                self.fail("it has more properties, or deeper ones, than the limit");
                break;
            }
            if let Some(property) = entry.name().strip_prefix(STREAM).filter(|_| entry.is_stream())
                && ["1000", "1009", "1013", "3701"].iter().any(|wanted| property.starts_with(wanted))
                && property.is_ascii()
                && !entry.path().starts_with("/__nameid_version1.0")
                && self.has_room_for(entry.len() as usize)
            {
                streams.push((entry.path().to_owned(), property.to_uppercase()));
            }
        }
        if streams.is_empty() {
            self.fail("it has no body");
        }
        for (path, property) in streams {
            let bytes = store.bytes(&path)?;
            match &property[..4] {
                "1000" => self.bodies.push(Body::Text(store.decode(&bytes, &property))),
                "1013" => self.bodies.push(Body::Html(store.decode(&bytes, &property))),
                "1009" => match rtf::unpack(&bytes) {
                    Some(rtf) if self.has_room_for(rtf.len()) => self.bodies.push(rtf::read(&rtf)),
                    _ => self.fail("its rich text is damaged"),
                },
                _ => {
                    let name = FILE_NAMES.iter().find_map(|name| store.text(path.parent()?, name));
                    self.add_attachment(&name.unwrap_or_default(), &bytes, depth);
                }
            }
        }
        Ok(())
    }

    /// A draft or a message that never left Exchange has no transport headers.
    fn take_envelope(&mut self, store: &mut Store) {
        if let Some(headers) = store.text("/", TRANSPORT_HEADERS) {
            self.take_headers(format!("{}\r\n\r\n", headers.trim()).as_bytes());
        }
        let mut first = |storage: &str, properties: &[&str]| {
            let mut texts = properties.iter().filter_map(|property| store.text(storage, property));
            texts.find(|text| !text.to_uppercase().starts_with("/O="))
        };
        self.sender = self.sender.take().or_else(|| first("/", &SENDERS));
        self.recipient =
            self.recipient.take().or_else(|| first("/__recip_version1.0_#00000000", &RECIPIENTS));
        self.subject = first("/", &[SUBJECT]).or(self.subject.take());
        self.id =
            self.id.take().or_else(|| Some(first("/", &[MESSAGE_ID])?.trim_matches(['<', '>']).to_owned()));
        // In tenths of a microsecond since 1601.
        let ticks = store.number(SUBMIT_TIME).or(store.number(DELIVERY_TIME));
        self.time = self.time.or_else(|| Time::from_seconds((ticks? / 10_000_000) as f64 - 11_644_473_600.0));
    }
}
