//! Opening an input and peeling off its compression.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;

use crate::error::Fault;
use crate::{Error, Result};

/// The most that is unpacked to a temporary file, for formats that cannot be streamed.
const LARGEST_UNPACKED: u64 = 16 << 30;

pub(crate) type Text = BufReader<Box<dyn Read + Send>>;

pub(crate) enum Content {
    Text(Text),
    Parquet(File),
    Capture(Box<dyn Read + Send>),
    /// With the sheet that was asked for.
    Workbook(File, Option<String>),
}

/// An opened input.
pub struct Source {
    pub(crate) name: String,
    pub(crate) content: Content,
}

enum Bytes {
    File(File),
    Stream(Box<dyn Read + Send>),
}

/// How far an input may still unpack.
#[derive(Clone, Copy)]
struct Room {
    layers: usize,
    mebibytes: Option<u64>,
}

/// Fails where `Take` would end in silence.
struct Bounded<R>(io::Take<R>, u64);

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.0.read(buffer)?, self.0.limit()) {
            (_, 0) => Err(io::Error::other(format!("it unpacks to more than the limit of {} MiB", self.1))),
            (length, _) => Ok(length),
        }
    }
}

impl Room {
    const USUAL: Self = Self { layers: 4, mebibytes: None };

    fn bound<R: Read>(self, unpacked: R) -> Bounded<R> {
        let most = self.mebibytes.unwrap_or(u64::MAX >> 21);
        Bounded(unpacked.take((most << 20) + 1), most)
    }
}

impl Source {
    /// Opens a file, `ARCHIVE::MEMBER`, `WORKBOOK::SHEET`, or `-` for standard input.
    pub fn open(name: &str) -> Result<Self> {
        if name == "-" {
            return Self::from_reader("standard input", io::stdin());
        }
        let (path, member) = split_member(name);
        let open = || -> std::result::Result<Content, Fault> {
            let file = File::open(path)?;
            let bytes =
                if file.metadata()?.is_file() { Bytes::File(file) } else { Bytes::Stream(Box::new(file)) };
            peel(bytes, member, Room::USUAL)
        };
        Ok(Self { name: name.to_owned(), content: open().map_err(|cause| Error::new(name, cause))? })
    }

    /// Opens bytes that come from elsewhere, under `name`.
    pub fn from_reader(name: &str, reader: impl Read + Send + 'static) -> Result<Self> {
        Self::from_stream(name, Box::new(reader), Room::USUAL)
    }

    /// Like [`Self::from_reader`], for a stranger's bytes: no layer may unpack to more than `mebibytes`.
    pub fn from_upload(name: &str, reader: impl Read + Send + 'static, mebibytes: u64) -> Result<Self> {
        Self::from_stream(name, Box::new(reader), Room { mebibytes: Some(mebibytes), ..Room::USUAL })
    }

    fn from_stream(name: &str, stream: Box<dyn Read + Send>, room: Room) -> Result<Self> {
        let content = peel(Bytes::Stream(stream), None, room).map_err(|cause| Error::new(name, cause))?;
        Ok(Self { name: name.to_owned(), content })
    }

    /// Whether [`Self::open`] would find something under `name`.
    pub fn exists(name: &str) -> bool {
        name == "-" || Path::new(split_member(name).0).exists()
    }

    /// Whether opening `name` again would give the same bytes, as a pipe would not.
    pub fn can_reopen(name: &str) -> bool {
        name != "-" && Path::new(split_member(name).0).metadata().ok().is_none_or(|found| found.is_file())
    }

    /// Whether it is named after a regular file, whose bytes are all there.
    pub fn is_file(&self) -> bool {
        Path::new(split_member(&self.name).0).is_file()
    }

    /// The input's name, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The first bytes of a text input, as far as they have arrived. `None` for other formats.
    pub fn head(&self) -> Option<&[u8]> {
        if let Content::Text(text) = &self.content { Some(text.buffer()) } else { None }
    }

    /// Whether the input is a packet capture, in pcap or pcapng.
    pub fn is_capture(&self) -> bool {
        matches!(self.content, Content::Capture(_))
    }

    /// Whether the input is a message, an mbox or an Outlook message.
    pub fn is_mail(&self) -> bool {
        match &self.content {
            Content::Text(text) => crate::mail::starts(text.buffer()),
            Content::Workbook(file, _) => crate::mail::is_outlook(file),
            _ => false,
        }
    }

    /// The unpacked bytes of a text input or a capture.
    pub fn into_reader(self) -> Result<Box<dyn Read + Send>> {
        match self.content {
            Content::Text(text) => Ok(Box::new(text)),
            Content::Capture(packets) => Ok(packets),
            _ => Err(Error::new(self.name, "it is a Parquet file or a workbook")),
        }
    }
}

fn split_member(name: &str) -> (&str, Option<&str>) {
    match name.split_once("::") {
        Some((archive, member)) if !Path::new(name).exists() => (archive, Some(member)),
        _ => (name, None),
    }
}

impl Bytes {
    fn with_magic(self) -> io::Result<(Vec<u8>, Self)> {
        let mut magic = Vec::new();
        let bytes = match self {
            Self::File(mut file) => {
                (&file).take(4).read_to_end(&mut magic)?;
                file.rewind()?;
                Self::File(file)
            }
            Self::Stream(mut stream) => {
                let (mut first, mut length) = (vec![0; 1 << 16], 0);
                while length < 4
                    && let more @ 1.. = stream.read(&mut first[length..])?
                {
                    length += more;
                }
                first.truncate(length);
                magic.extend(first.iter().take(4));
                Self::Stream(Box::new(Cursor::new(first).chain(stream)))
            }
        };
        Ok((magic, bytes))
    }

    fn stream(self) -> Box<dyn Read + Send> {
        match self {
            Self::File(file) => Box::new(file),
            Self::Stream(stream) => stream,
        }
    }

    fn file(self) -> std::result::Result<File, Fault> {
        match self {
            Self::File(file) => Ok(file),
            Self::Stream(stream) => unpack(stream),
        }
    }
}

fn unpack(bytes: impl Read) -> std::result::Result<File, Fault> {
    let mut file = tempfile::tempfile()?;
    if io::copy(&mut bytes.take(LARGEST_UNPACKED + 1), &mut file)? > LARGEST_UNPACKED {
        return Err("it unpacks to more than the limit of 16 GiB".into());
    }
    file.rewind()?;
    Ok(file)
}

fn peel(bytes: Bytes, member: Option<&str>, mut room: Room) -> std::result::Result<Content, Fault> {
    room.layers = room.layers.checked_sub(1).ok_or("it is compressed more than three times over")?;
    let inner =
        |unpacked: Box<dyn Read + Send>| peel(Bytes::Stream(Box::new(room.bound(unpacked))), member, room);
    let (magic, bytes) = bytes.with_magic()?;
    match magic[..] {
        [0x1F, 0x8B, ..] => inner(Box::new(flate2::read::MultiGzDecoder::new(bytes.stream()))),
        [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => {
            inner(Box::new(zstd::Decoder::new(bytes.stream())?))
        }
        [b'P', b'K', 3, 4] | [b'P', b'K', 5, 6] => open_archive(bytes.file()?, member, room),
        [0xD0, 0xCF, 0x11, 0xE0] => Ok(Content::Workbook(bytes.file()?, member.map(str::to_owned))),
        _ if member.is_some() => Err("it is not an archive or a workbook, so it has no members".into()),
        [0xD4, 0xC3, 0xB2, 0xA1]
        | [0xA1, 0xB2, 0xC3, 0xD4]
        | [0x4D, 0x3C, 0xB2, 0xA1]
        | [0xA1, 0xB2, 0x3C, 0x4D]
        | [0x34, 0xCD, 0xB2, 0xA1]
        | [0x0A, 0x0D, 0x0D, 0x0A] => Ok(Content::Capture(bytes.stream())),
        [b'P', b'A', b'R', b'1'] => Ok(Content::Parquet(bytes.file()?)),
        [0xFD, b'7', b'z', b'X']
        | [b'B', b'Z', b'h', b'1'..=b'9']
        | [b'7', b'z', 0xBC, 0xAF]
        | [b'R', b'a', b'r', b'!'] => {
            Err("it is compressed in a format other than gzip, zstd or zip; unpack it first".into())
        }
        _ => text(bytes.stream()),
    }
}

fn text(bytes: Box<dyn Read + Send>) -> std::result::Result<Content, Fault> {
    let decoded =
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let (_, decoded) = Bytes::Stream(Box::new(decoded)).with_magic()?;
    let mut text = BufReader::with_capacity(1 << 17, decoded.stream());
    let head = text.fill_buf()?;
    let controls = head.iter().filter(|&&byte| byte < 8).count();
    // Mail may carry attachments unencoded.
    if controls > 8 && controls * 50 > head.len() && !crate::mail::starts(head) {
        return Err("it is not text in UTF-8, or in UTF-16 with a byte-order mark".into());
    }
    Ok(Content::Text(text))
}

fn open_archive(file: File, member: Option<&str>, room: Room) -> std::result::Result<Content, Fault> {
    let mut archive = zip::ZipArchive::new(file)?;
    if archive.file_names().any(|name| name.starts_with("xl/workbook.") || name == "content.xml") {
        let sizes = (0..archive.len()).map(|index| Ok(archive.by_index_raw(index)?.size()));
        let (most, limit) =
            room.mebibytes.map_or((2048, "2 GiB".into()), |most| (most, format!("{most} MiB")));
        if sizes.sum::<zip::result::ZipResult<u64>>()? > most << 20 {
            return Err(
                format!("the workbook unpacks to more than the limit of {limit}; save it as CSV").into()
            );
        }
        return Ok(Content::Workbook(archive.into_inner(), member.map(str::to_owned)));
    }
    let is_data = |name: &&str| {
        let file_name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let is_note = ["readme", "licen", "."].iter().any(|start| file_name.starts_with(start));
        !file_name.is_empty() && !is_note && !name.starts_with("__MACOSX")
    };
    let names: Vec<&str> =
        archive.file_names().filter(|name| Some(*name) == member || is_data(name)).collect();
    let name = choose(&names, member, "ARCHIVE::MEMBER")?.to_owned();
    peel(Bytes::File(unpack(room.bound(archive.by_name(&name)?))?), None, room)
}

/// The member that was asked for, or the only one.
pub(crate) fn choose<'a>(
    names: &[&'a str],
    wanted: Option<&str>,
    syntax: &str,
) -> std::result::Result<&'a str, Fault> {
    let listing = names.join(", ");
    match (wanted, names) {
        (Some(wanted), _) => names
            .iter()
            .copied()
            .find(|&name| name == wanted)
            .ok_or_else(|| format!("it has no `{wanted}`; it holds {listing}").into()),
        (None, [only]) => Ok(only),
        (None, []) => Err("it is empty".into()),
        (None, _) => Err(format!("it holds several tables: {listing}; pick one with {syntax}").into()),
    }
}
