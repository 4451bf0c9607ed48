//! Peeling off an input's compression, and telling what lies inside by its first bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};

use crate::error::Fault;
use crate::source::Content;

/// The most that is unpacked to a temporary file, for formats that cannot be streamed.
const LARGEST_UNPACKED: u64 = 16 << 30;
const TOO_LARGE: &str = "it unpacks to more than the limit of 16 GiB";

pub(crate) enum Bytes {
    File(File),
    Stream(Box<dyn Read + Send>),
}

/// How far an input may still unpack.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub layers: usize,
    pub mebibytes: Option<u64>,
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
    pub const USUAL: Self = Self { layers: 4, mebibytes: None };

    fn bound<R: Read>(self, unpacked: R) -> Bounded<R> {
        let most = self.mebibytes.unwrap_or(u64::MAX >> 21);
        Bounded(unpacked.take((most << 20) + 1), most)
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

    fn file(self) -> Result<File, Fault> {
        match self {
            Self::File(file) => Ok(file),
            Self::Stream(stream) => unpack(stream),
        }
    }
}

fn unpack(bytes: impl Read) -> Result<File, Fault> {
    let mut file = tempfile::tempfile()?;
    if io::copy(&mut bytes.take(LARGEST_UNPACKED + 1), &mut file)? > LARGEST_UNPACKED {
        return Err(TOO_LARGE.into());
    }
    file.rewind()?;
    Ok(file)
}

pub(crate) fn peel(bytes: Bytes, member: Option<&str>, mut room: Room) -> Result<Content, Fault> {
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

fn text(bytes: Box<dyn Read + Send>) -> Result<Content, Fault> {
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

fn open_archive(file: File, member: Option<&str>, room: Room) -> Result<Content, Fault> {
    let mut archive = zip::ZipArchive::new(file)?;
    let all: Vec<String> = archive.file_names().flatten().map(String::from).collect();
    if all.iter().any(|name| name.starts_with("xl/workbook.") || name == "content.xml") {
        let sizes = (0..archive.len()).map(|index| Ok(u128::from(archive.by_index_raw(index)?.size())));
        let (most, limit) =
            room.mebibytes.map_or((2048, "2 GiB".into()), |most| (most, format!("{most} MiB")));
        if sizes.sum::<zip::result::ZipResult<u128>>()? > u128::from(most << 20) {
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
        all.iter().map(String::as_str).filter(|name| Some(*name) == member || is_data(name)).collect();
    let name = choose(&names, member, "ARCHIVE::MEMBER")?;
    let member = archive.by_name(name)?;
    if member.size() > LARGEST_UNPACKED {
        return Err(TOO_LARGE.into());
    }
    peel(Bytes::File(unpack(room.bound(member))?), None, room)
}

/// The member that was asked for, or the only one.
pub(crate) fn choose<'a>(names: &[&'a str], wanted: Option<&str>, syntax: &str) -> Result<&'a str, Fault> {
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
