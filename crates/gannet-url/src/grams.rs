//! Hashed character n-grams, whole words and shapes.

use std::hint::select_unpredictable;

use crate::parts::{Part, Parts};
use crate::{Site, Url};

/// Bytes of a path, and of a query, that n-grams are taken from.
const PATH_READ: usize = 128;
const QUERY_READ: usize = 64;

/// The hashes of a URL's n-grams, part after part.
#[derive(Debug, Default)]
pub struct Grams {
    hashes: Vec<u32>,
    ends: [usize; Part::ALL.len()],
    text: Vec<u8>,
    unescaped: Vec<u8>,
}

#[inline(always)]
fn hash(salt: u64, bits: u64) -> u32 {
    ((bits ^ salt << 48).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}

#[inline(always)]
fn chain(state: u64, next: u64) -> u64 {
    (state.rotate_left(23) ^ next).wrapping_mul(0xD6E8_FEB8_6659_FD93)
}

fn digest(text: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text)
}

/// Each byte's kind: a small letter, a capital, a digit, or itself.
static KIND: [u8; 256] = byte_table!(|byte| match byte {
    b'a'..=b'z' => b'a',
    b'A'..=b'Z' => b'A',
    b'0'..=b'9' => b'0',
    other => other,
});

static SOUND: [u8; 256] = byte_table!(|byte| match byte {
    b'a' | b'e' | b'i' | b'o' | b'u' => 1,
    b'a'..=b'z' => 2,
    b'0'..=b'9' => 3,
    _ => 4,
});

/// A digest of the kinds of the first bytes, which campaigns keep while they vary the letters.
fn shape(text: &[u8]) -> u64 {
    text.iter()
        .take(24)
        .fold(text.len() as u64, |state, &byte| state.rotate_left(5) ^ u64::from(KIND[usize::from(byte)]))
}

impl Grams {
    /// The hashes of one part. An n-gram belongs to the part in which it ends.
    #[inline]
    pub fn of(&self, part: Part) -> &[u32] {
        let start = (part as usize).checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.hashes[start..self.ends[part as usize]]
    }

    /// The hashes of the host, and those of the path and query.
    pub fn host_and_rest(&self) -> (&[u32], &[u32]) {
        self.hashes.split_at(self.ends[Part::Suffix as usize])
    }

    /// Every hash.
    pub fn all(&self) -> &[u32] {
        &self.hashes
    }

    /// Replaces them with those of `url`, whose host is cut into `site`.
    pub fn read(&mut self, site: Site, url: &Url) -> &Self {
        let mut unescaped = std::mem::take(&mut self.unescaped);
        self.fill(&Parts::new(site, url, &mut unescaped));
        self.unescaped = unescaped;
        self
    }

    fn fill(&mut self, Parts { site, path, query }: &Parts) {
        self.hashes.clear();
        let [subdomain, name, suffix] = [site.subdomain, site.name, site.suffix].map(str::as_bytes);
        let ending = digest(suffix);
        let (subdomain_shape, name_shape, path_shape) = (shape(subdomain), shape(name), shape(path));

        self.restart(b'^');
        if !subdomain.is_empty() {
            self.add_text(0, subdomain, b".");
            self.add_tokens(
                0,
                &[
                    digest(subdomain),
                    subdomain_shape,
                    chain(ending, subdomain_shape),
                    chain(ending, digest(subdomain)),
                ],
            );
        }
        self.add_words(60, subdomain);
        self.ends[0] = self.hashes.len();
        self.add_text(0, name, b".");
        self.add_tokens(
            1,
            &[
                digest(site.domain.as_bytes()),
                name_shape,
                chain(ending, name_shape),
                chain(chain(ending, name_shape), subdomain_shape),
            ],
        );
        self.add_words(61, name);
        self.add_long_patterns(name.len() + 1);
        self.ends[1] = self.hashes.len();
        self.add_text(0, suffix, b"$");
        self.add_tokens(2, &[ending, chain(ending, u64::from(subdomain.is_empty())), 0]);
        self.ends[2] = self.hashes.len();

        self.restart(b'^');
        if !path.is_empty() {
            self.add_text(8, &path[..path.len().min(PATH_READ)], b"$");
            let first = path[1..].split(|&byte| byte == b'/').next().unwrap_or_default();
            self.add_tokens(
                3,
                &[
                    digest(path),
                    path_shape,
                    digest(first),
                    shape(first),
                    0,
                    chain(ending, path_shape),
                    chain(name_shape, path_shape),
                ],
            );
            self.add_words(62, &path[..path.len().min(PATH_READ)]);
        }
        self.ends[3] = self.hashes.len();
        if !query.is_empty() {
            self.add_text(16, &query[..query.len().min(QUERY_READ)], b"$");
            self.add_tokens(4, &[shape(query), chain(path_shape, shape(query))]);
        }
        self.ends[4] = self.hashes.len();
    }

    /// Adds the 7-grams, and the rhythms of vowels, consonants and digits, that end in the last bytes of the text.
    fn add_long_patterns(&mut self, length: usize) {
        let (mut rhythm, known) = (0, self.hashes.len());
        self.hashes.resize(known + 2 * length, 0);
        for (hashes, &window) in self.hashes[known..]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(self.text[self.text.len() - 7 - length..].array_windows::<8>())
        {
            rhythm = (rhythm << 3 | u64::from(SOUND[usize::from(window[7])])) & 0xFF_FFFF;
            *hashes = [hash(50, chain(0, u64::from_le_bytes(window) >> 8) >> 16), hash(51, rhythm)];
        }
    }

    /// Adds each run of three or more letters. Word ends cannot be predicted, so a hash is written
    /// at every byte and kept only there.
    fn add_words(&mut self, salt: u64, text: &[u8]) {
        let mut count = self.hashes.len();
        self.hashes.resize(count + text.len() / 4 + 2, 0);
        let (mut word, mut length) = (0u64, 0);
        for &byte in text {
            let is_letter = byte.is_ascii_alphabetic();
            self.hashes[count] = hash(salt, word);
            count += usize::from(!is_letter & (length > 2));
            word = select_unpredictable(is_letter, word.rotate_left(5) ^ u64::from(byte & 0x1F), 0);
            length = select_unpredictable(is_letter, length + 1, 0);
        }
        self.hashes[count] = hash(salt, word);
        self.hashes.truncate(count + usize::from(length > 2));
    }

    fn restart(&mut self, marker: u8) {
        self.text.clear();
        self.text.resize(7, marker);
    }

    /// Adds the 2- to 5-grams that end in `text` and its `closer`.
    #[inline(always)]
    fn add_text(&mut self, salt: u64, text: &[u8], closer: &[u8; 1]) {
        let start = self.text.len() - 7;
        self.text.extend_from_slice(text);
        self.text.push(closer[0]);
        let (known, windows) = (self.hashes.len(), self.text[start..].array_windows::<8>());
        self.hashes.resize(known + 4 * (text.len() + 1), 0);
        for (hashes, &window) in self.hashes[known..].as_chunks_mut::<4>().0.iter_mut().zip(windows) {
            // Setting this bit makes capitals small, and merges only a few rare marks besides.
            let window = u64::from_le_bytes(window) | 0x2020_2020_2020_2020;
            *hashes = [2, 3, 4, 5].map(|length| hash(salt + length, window >> (64 - 8 * length)));
        }
    }

    #[inline(always)]
    fn add_tokens(&mut self, family: u64, tokens: &[u64]) {
        self.hashes.extend(
            tokens
                .iter()
                .enumerate()
                .map(|(kind, &token)| hash(32, chain(chain(family * 16 + kind as u64 + 1, 0), token) >> 16)),
        );
    }
}
