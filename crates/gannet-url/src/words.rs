//! Finding thousands of words in a short text, however they are disguised.
//!
//! Building an automaton would cost more than a whole cold start may, and texts are a few dozen
//! bytes, so each position is tested against a bit set of the words' first four letters.

use foldhash::HashMap;

const FILTER_BITS: usize = 1 << 18;

/// What each byte is mistaken for: 0 for a hyphen, which is skipped, and a dot for other marks.
static FOLDED: [u8; 256] = {
    let mut table = [b'.'; 256];
    let mut byte: u8 = 0;
    while byte < 128 {
        table[byte as usize] = match byte.to_ascii_lowercase() {
            b'0' => b'o',
            b'1' | b'i' => b'l',
            b'3' => b'e',
            b'4' => b'a',
            b'5' => b's',
            b'-' => 0,
            other if other.is_ascii_alphanumeric() => other,
            _ => b'.',
        };
        byte += 1;
    }
    table
};

/// Replaces `out` with `text` in a form that is the same for texts that look alike.
pub(crate) fn fold(text: &[u8], out: &mut Vec<u8>) {
    out.clear();
    out.resize(text.len() + 1, 0);
    let (mut length, mut previous) = (0, 0);
    for &byte in text {
        let mut folded = FOLDED[usize::from(byte)];
        if let (b'r', b'n') | (b'v', b'v') = (previous, folded) {
            folded = if folded == b'n' { b'm' } else { b'w' };
            length -= 1;
        }
        out[length] = folded;
        length += usize::from(folded != 0);
        previous = folded;
    }
    out.truncate(length);
}

pub(crate) fn folded(text: &str) -> Vec<u8> {
    let mut out = Vec::new();
    fold(text.as_bytes(), &mut out);
    out
}

#[derive(Debug, Clone)]
pub(crate) struct Finder {
    filter: Vec<u64>,
    by_start: HashMap<[u8; 4], Vec<(Box<[u8]>, u32)>>,
}

fn slot(start: [u8; 4]) -> usize {
    (u32::from_le_bytes(start).wrapping_mul(0x9E37_79B1) >> (32 - FILTER_BITS.ilog2())) as usize
}

impl Finder {
    /// Takes folded words and their numbers. Words under four bytes are never found.
    pub fn new(words: impl Iterator<Item = (Vec<u8>, u32)>) -> Self {
        let mut finder = Self { filter: vec![0; FILTER_BITS / 64], by_start: HashMap::default() };
        for (word, number) in words {
            let Some(&start) = word.first_chunk() else { continue };
            finder.filter[slot(start) / 64] |= 1 << (slot(start) % 64);
            finder.by_start.entry(start).or_default().push((word.into(), number));
        }
        finder
    }

    /// Calls `found` with the number of each word in the folded `text`, each time it occurs.
    #[inline]
    pub fn find(&self, text: &[u8], mut found: impl FnMut(u32)) {
        for (at, &start) in text.array_windows::<4>().enumerate() {
            if self.filter[slot(start) / 64] >> (slot(start) % 64) & 1 != 0 {
                for (word, number) in self.by_start.get(&start).into_iter().flatten() {
                    if text.get(at + word.len() - 1) == word.last() && text[at..].starts_with(word) {
                        found(*number);
                    }
                }
            }
        }
    }
}

/// Whole words, and words one slip of the keyboard away.
#[derive(Debug, Clone, Default)]
pub(crate) struct Typos {
    exact: HashMap<u128, u32>,
    /// Each word whole and with each letter left out, with the position left out.
    near: HashMap<u128, (u32, u8)>,
}

const WHOLE: u8 = u8::MAX;

fn packed(word: &[u8]) -> u128 {
    word.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

fn shortenings(word: &[u8]) -> impl Iterator<Item = (u128, u8)> {
    let bits = packed(word);
    let without = move |at: u8| {
        let kept = (1u128 << (8 * at)) - 1;
        (bits & kept | bits >> 8 & !kept, at)
    };
    std::iter::once((bits, WHOLE)).chain((0..word.len() as u8).map(without))
}

impl Typos {
    const LONGEST: usize = 16;

    /// Adds a folded word. Earlier words win where two could match.
    pub fn add(&mut self, word: &[u8], number: u32, with_typos: bool) {
        if word.len() <= Self::LONGEST {
            self.exact.entry(packed(word)).or_insert(number);
            for (bits, at) in shortenings(word).filter(|_| with_typos) {
                self.near.entry(bits).or_insert((number, at));
            }
        }
    }

    pub fn exactly(&self, token: &[u8]) -> Option<u32> {
        (token.len() <= Self::LONGEST).then(|| self.exact.get(&packed(token)).copied()).flatten()
    }

    /// A word that `token` is, but for one letter added, dropped, changed or swapped with the next.
    pub fn nearly(&self, token: &[u8]) -> Option<u32> {
        if !(5..=Self::LONGEST).contains(&token.len()) {
            return None;
        }
        shortenings(token).find_map(|(bits, at)| {
            let &(number, word_at) = self.near.get(&bits)?;
            (at == WHOLE || word_at == WHOLE || at.abs_diff(word_at) <= 1).then_some(number)
        })
    }
}
