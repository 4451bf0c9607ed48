//! Opening an input.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use crate::error::Fault;
use crate::unpack::{Bytes, Room, peel};
use crate::{Error, Result};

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

    /// The file of a workbook or of Parquet. Unlike text, these can claim any amount of memory.
    pub fn binary_table(&self) -> Option<&File> {
        match &self.content {
            Content::Parquet(file) | Content::Workbook(file, _) if !self.is_mail() => Some(file),
            _ => None,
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
