//! Payloads: the columns that hold them, and the two ways that learners see their bytes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use gannet_io::{Batch, Table, Value, plain_name};
use gannet_learn::Matrix;
use gannet_learn::random::mix;
use gannet_net::Flow;
use serde::{Deserialize, Serialize};

use crate::file::Section;

/// The bytes of a 50 by 50 image in three colours. The rest of a payload is not read.
pub(crate) const IMAGE_BYTES: usize = 50 * 50 * 3;
const BUCKETS: usize = 2048;
const LONGEST_GRAM: usize = 4;
/// In order of preference.
const USUAL_NAMES: &[&str] = &[
    "payload",
    "payload_base64",
    "destinationPayloadAsBase64",
    "destinationPayloadAsUTF",
    "request",
    "text",
    "content",
    "body",
];

/// How a learner sees a payload.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum View {
    /// Its bytes, which `vgg19` repeats into an image.
    Image,
    /// Which runs of one to four bytes it holds, hashed into buckets.
    Grams,
}

impl Section for View {
    const NAME: &str = "payload";
}

/// Where a table keeps its payloads.
#[derive(Debug, Clone)]
pub(crate) enum PayloadColumns {
    /// Columns that are joined by blanks, each with whether it is in Base64.
    Texts(Vec<(usize, bool)>),
    /// One column for each byte of the image, as `features` writes them.
    Pixels(Vec<usize>),
}

pub(crate) fn pixel_name(index: usize) -> String {
    format!("byte_{}", index + 1)
}

impl PayloadColumns {
    /// The columns `named`; failing any, a written image or the one named like a payload.
    pub fn find(table: &Table, named: &[String]) -> gannet_io::Result<Self> {
        let text = |column: usize| (column, plain_name(&table.columns()[column]).ends_with("base64"));
        let names = table.columns();
        let pixels = names
            .windows(IMAGE_BYTES)
            .position(|own| own.iter().enumerate().all(|(at, name)| *name == pixel_name(at)));
        let given =
            named.iter().map(|name| table.require(name).map(text)).collect::<gannet_io::Result<Vec<_>>>();
        match (given, pixels) {
            (Ok(columns), _) if !columns.is_empty() && named[0] != pixel_name(0) => Ok(Self::Texts(columns)),
            (_, Some(first)) => Ok(Self::Pixels((first..first + IMAGE_BYTES).collect())),
            (Err(absent), None) if named[0] != pixel_name(0) => Err(absent),
            _ => {
                let usual = USUAL_NAMES.iter().find_map(|name| table.position(name));
                let cause = || {
                    table.error(format!(
                        "name the payload's column with --payload; {}",
                        table.describe_columns()
                    ))
                };
                Ok(Self::Texts(vec![text(usual.ok_or_else(cause)?)]))
            }
        }
    }

    pub fn positions(&self) -> Vec<usize> {
        match self {
            Self::Texts(columns) => columns.iter().map(|column| column.0).collect(),
            Self::Pixels(columns) => columns.clone(),
        }
    }

    /// A row's payload, or the column at fault and why. `place` finds a column in this batch.
    pub fn read(
        &self,
        batch: &Batch,
        row: usize,
        place: impl Fn(usize) -> usize,
    ) -> Result<Vec<u8>, (usize, &'static str)> {
        match self {
            Self::Pixels(columns) => {
                let byte = |&column: &usize| match batch.value(row, place(column)) {
                    Value::Number(byte) if f64::from(byte as u8) == byte => Ok(byte as u8),
                    _ => Err((column, "is no byte, which is a whole number from 0 to 255")),
                };
                columns.iter().map(byte).collect::<Result<_, _>>().map(first_period)
            }
            Self::Texts(columns) => {
                let part = |&(column, is_base64): &(usize, bool)| match batch.text(row, place(column)) {
                    text if is_base64 => {
                        let packed: String = text.split_ascii_whitespace().collect();
                        STANDARD_NO_PAD
                            .decode(packed.trim_end_matches('='))
                            .map_err(|_| (column, "is not Base64"))
                    }
                    text => Ok(text.into_owned().into_bytes()),
                };
                let mut payload = columns.iter().map(part).collect::<Result<Vec<_>, _>>()?.join(&b' ');
                payload.truncate(IMAGE_BYTES);
                Ok(payload)
            }
        }
    }
}

/// The side of a flow whose bytes are its payload.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Speaker {
    Originator,
    Responder,
}

impl Speaker {
    /// The side that a model learned from, by the name of its first column. Written images hold the
    /// responder's bytes, as in the intrusion paper.
    pub fn of_column(name: &str) -> Self {
        let name = plain_name(name);
        let is_reply = ["destination", "response", "reply"].iter().any(|word| name.starts_with(word));
        if is_reply || name == pixel_name(0) { Self::Responder } else { Self::Originator }
    }

    /// Its bytes in `flow`, or the other side's if it sent none.
    pub fn or_other(self, flow: &Flow) -> Option<(Self, &[u8])> {
        let sides = flow.payload.as_deref()?;
        let bytes = |speaker: Self| (speaker, &sides[speaker as usize][..]);
        [self, Self::Originator, Self::Responder].map(bytes).into_iter().find(|(_, bytes)| !bytes.is_empty())
    }

    pub fn message(self) -> &'static str {
        ["request", "reply"][self as usize]
    }
}

/// The shortest payload that gives an image.
fn first_period(mut image: Vec<u8>) -> Vec<u8> {
    let period = (1..image.len()).find(|&period| image[period..] == image[..image.len() - period]);
    image.truncate(if period == Some(1) && image[0] == 0 { 0 } else { period.unwrap_or(image.len()) });
    image
}

fn grams(payload: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let bucket =
        |gram: &[u8]| mix(0, gram.iter().fold(1, |key, &byte| key << 8 | u64::from(byte))) as usize % BUCKETS;
    (1..=LONGEST_GRAM).flat_map(|length| payload.windows(length)).map(move |gram| (bucket(gram), gram))
}

impl View {
    /// The fewest columns that it gives.
    pub fn width(self) -> usize {
        if self == Self::Image { 1 } else { BUCKETS }
    }

    pub fn width_for(self, payloads: &[Vec<u8>]) -> usize {
        payloads.iter().map(Vec::len).filter(|_| self == Self::Image).fold(self.width(), usize::max)
    }

    pub fn matrix(self, payloads: &[Vec<u8>]) -> Matrix {
        Matrix::from_row_writer(
            payloads.len(),
            self.width_for(payloads),
            || (),
            |(), row, values| match self {
                Self::Image => {
                    let bytes =
                        payloads[row].iter().map(|&byte| f32::from(byte)).chain(std::iter::repeat(f32::NAN));
                    values.iter_mut().zip(bytes).for_each(|(value, byte)| *value = byte);
                }
                Self::Grams => grams(&payloads[row]).for_each(|(bucket, _)| values[bucket] = 1.0),
            },
        )
    }
}

/// What a payload has in one bucket of its n-grams, in words.
pub(crate) fn describe_bucket(payload: &[u8], bucket: usize) -> String {
    match grams(payload).find(|gram| gram.0 == bucket) {
        Some((_, gram)) => format!("it holds `{}`", gram.escape_ascii()),
        None => format!("it lacks the runs of bytes in bucket {bucket}"),
    }
}
