//! The model file: data only, in named and versioned sections under one checksum.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | `GANNET\r\n` |
//! | 4 | format version, little-endian |
//! | 8 | length of the body |
//! | 16 | XXH3-128 of the body |
//! | | body: a postcard list of name, version and zstd-compressed postcard value |

use std::io::Read;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::Bytes;
use xxhash_rust::xxh3::xxh3_128;

const MAGIC: &[u8; 8] = b"GANNET\r\n";
const FORMAT_VERSION: u32 = 1;
pub(crate) const LARGEST_FILE: u64 = 2 << 30;
/// No real section shrinks more than this, beyond the allowance.
const MOST_SHRINKAGE: u64 = 200;
const ALLOWANCE: u64 = 64 << 20;

/// What is wrong with a model file.
pub(crate) type Fault = Box<dyn std::error::Error + Send + Sync>;

/// A value that is stored as one section.
pub(crate) trait Section: Serialize + DeserializeOwned {
    const NAME: &str;
    /// Raise this, and read the older versions too, whenever the stored form or its meaning changes.
    const VERSION: u32 = 1;
}

#[derive(Default)]
pub(crate) struct Writer(Vec<(&'static str, u32, serde_bytes::ByteBuf)>);

impl Writer {
    pub fn add<S: Section>(&mut self, section: &S) {
        let encoded = postcard::to_vec(section).expect("sections hold only plain data");
        let compressed = zstd::bulk::compress(&encoded, 9).expect("compressing in memory cannot fail");
        self.0.push((S::NAME, S::VERSION, compressed.into()));
    }

    pub fn finish(self) -> Vec<u8> {
        let body = postcard::to_vec(&self.0).expect("sections hold only plain data");
        [
            &MAGIC[..],
            &FORMAT_VERSION.to_le_bytes(),
            &(body.len() as u64).to_le_bytes(),
            &xxh3_128(&body).to_le_bytes(),
            &body,
        ]
        .concat()
    }
}

pub(crate) struct Reader<'f> {
    sections: Vec<(&'f str, u32, &'f Bytes)>,
    pub checksum: u128,
}

fn newer(what: &str, version: u32) -> Fault {
    format!("it was written by a newer gannet ({what} version {version}); upgrade gannet to open it").into()
}

fn field<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], Fault> {
    let (field, after) = rest.split_first_chunk().ok_or("the model file is truncated")?;
    *rest = after;
    Ok(*field)
}

impl<'f> Reader<'f> {
    pub fn new(file: &'f [u8]) -> Result<Self, Fault> {
        let mut body = file.strip_prefix(MAGIC).ok_or("it is not a gannet model file")?;
        let version = u32::from_le_bytes(field(&mut body)?);
        if version != FORMAT_VERSION {
            return Err(if version == 0 {
                "the model file is damaged".into()
            } else {
                newer("format", version)
            });
        }
        let (length, checksum) =
            (u64::from_le_bytes(field(&mut body)?), u128::from_le_bytes(field(&mut body)?));
        if (body.len() as u64) < length {
            return Err("the model file is truncated".into());
        }
        if body.len() as u64 != length || xxh3_128(body) != checksum {
            return Err("the model file is damaged: its checksum does not match".into());
        }
        Ok(Self {
            sections: postcard::from_bytes(body).map_err(|_| "the model file's sections are damaged")?,
            checksum,
        })
    }

    pub fn has<S: Section>(&self) -> bool {
        self.sections.iter().any(|&(name, ..)| name == S::NAME)
    }

    pub fn optional<S: Section>(&self) -> Result<Option<S>, Fault> {
        self.has::<S>().then(|| self.get()).transpose()
    }

    pub fn get<S: Section>(&self) -> Result<S, Fault> {
        let found = self.sections.iter().find(|&&(name, ..)| name == S::NAME);
        let &(name, version, compressed) =
            found.ok_or_else(|| format!("it has no `{}` section; a newer gannet may open it", S::NAME))?;
        if version > S::VERSION {
            return Err(newer(name, version));
        }
        let limit = (compressed.len() as u64 * MOST_SHRINKAGE + ALLOWANCE).min(LARGEST_FILE);
        let size =
            zstd::zstd_safe::get_frame_content_size(compressed).ok().flatten().filter(|&size| size <= limit);
        let encoded = zstd::bulk::decompress(
            compressed,
            size.ok_or_else(|| format!("its `{name}` section claims an impossible size"))? as usize,
        )?;
        postcard::from_bytes(&encoded)
            .map_err(|_| format!("its `{name}` section cannot be read; a newer gannet may open it").into())
    }
}

/// The bytes of a file that starts like a model file.
pub(crate) fn read(path: &str) -> Result<Vec<u8>, Fault> {
    let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    (&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
    if bytes == MAGIC
        && (file.metadata()?.len() > LARGEST_FILE
            || file.take(LARGEST_FILE).read_to_end(&mut bytes)? as u64 == LARGEST_FILE)
    {
        return Err("it is larger than the limit of 2 GiB".into());
    }
    Ok(bytes)
}
