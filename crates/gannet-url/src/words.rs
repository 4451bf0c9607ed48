//! Finding thousands of words in a short text, however they are disguised.
//!
//! Building an automaton would cost more than a whole cold start may, and texts are a few dozen
//! bytes, so each position is tested against a bit set of the words' first letters.

use foldhash::HashMap;

const FILTER_BITS: usize = 1 << 18;

/// What each byte is mistaken for: 0 for a hyphen, which is skipped, and a dot for other marks.
static FOLDED: [u8; 256] = byte_table!(|byte| match byte.to_ascii_lowercase() {
    b'0' => b'o',
    b'1' | b'i' => b'l',
    b'3' => b'e',
    b'4' => b'a',
    b'5' => b's',
    b'-' => 0,
    other if other.is_ascii_alphanumeric() => other,
    _ => b'.',
});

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

/// A set of keys that answers "surely not" or "perhaps" from the nearest cache.
#[derive(Debug, Clone)]
struct Filter(Box<[u64; FILTER_BITS / 64]>);

impl Default for Filter {
    fn default() -> Self {
        Self(Box::new([0; FILTER_BITS / 64]))
    }
}

impl Filter {
    #[inline]
    fn slot(key: u64) -> usize {
        (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - FILTER_BITS.ilog2())) as usize
    }

    fn insert(&mut self, key: u64) {
        self.0[Self::slot(key) / 64] |= 1 << (Self::slot(key) % 64);
    }

    #[inline]
    fn may_hold(&self, key: u64) -> bool {
        self.0[Self::slot(key) / 64] >> (Self::slot(key) % 64) & 1 != 0
    }
}

/// A word is known by this many of its first bytes, or by the fewer if it is shorter.
const STARTS: [usize; 2] = [6, 4];

#[derive(Debug, Clone, Default)]
pub(crate) struct Finder {
    filter: Filter,
    by_start: HashMap<u64, Vec<(Vec<u8>, u32)>>,
}

impl Finder {
    /// Takes folded words and their numbers. Words under four bytes are never found.
    pub fn new(words: impl Iterator<Item = (Vec<u8>, u32)>) -> Self {
        let mut finder = Self::default();
        for (word, number) in words {
            let Some(start) = STARTS.iter().find_map(|&length| word.get(..length)) else { continue };
            let key = start.iter().fold(0, |key, &byte| key << 8 | u64::from(byte));
            finder.filter.insert(key);
            finder.by_start.entry(key).or_default().push((word, number));
        }
        finder
    }

    /// Calls `found` with the number of each word in the folded `text`, each time it occurs.
    #[inline]
    pub fn find(&self, text: &[u8], mut found: impl FnMut(u32)) {
        let mut window = 0;
        for (end, &byte) in (1..).zip(text) {
            window = window << 8 | u64::from(byte);
            for length in STARTS {
                let key = window & ((1 << (8 * length)) - 1);
                if self.filter.may_hold(key) && end >= length {
                    let words = self.by_start.get(&key).into_iter().flatten();
                    words
                        .filter(|(word, _)| text[end - length..].starts_with(word))
                        .for_each(|(_, number)| found(*number));
                }
            }
        }
    }
}

/// Whole words, and words one slip of the keyboard away.
#[derive(Debug, Clone, Default)]
pub(crate) struct Typos {
    filter: Filter,
    exact: HashMap<u128, u32>,
    /// Each word whole and with each letter left out, with the position left out.
    near: HashMap<u128, (u32, u8)>,
}

const WHOLE: u8 = u8::MAX;

fn packed(word: &[u8]) -> u128 {
    word.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

fn halved(bits: u128) -> u64 {
    bits as u64 ^ ((bits >> 64) as u64).rotate_left(3)
}

#[inline]
fn without(bits: u128, at: u8) -> u128 {
    let kept = (1u128 << (8 * (at % 16))) - 1;
    bits & kept | bits >> 8 & !kept
}

impl Typos {
    const LONGEST: usize = 16;

    /// Adds a folded word. Earlier words win where two could match.
    pub fn add(&mut self, word: &[u8], number: u32, with_typos: bool) {
        if word.len() <= Self::LONGEST {
            let whole = packed(word);
            self.filter.insert(halved(whole));
            self.exact.entry(whole).or_insert(number);
            let shortened = (0..word.len() as u8).map(|at| (without(whole, at), at));
            for (bits, at) in shortened.chain([(whole, WHOLE)]).filter(|_| with_typos) {
                self.filter.insert(halved(bits));
                self.near.entry(bits).or_insert((number, at));
            }
        }
    }

    /// The word that `token` is, and whether it differs by one letter added, dropped, changed or
    /// swapped with the next.
    pub fn find(&self, token: &[u8]) -> Option<(u32, bool)> {
        let whole = packed(Some(token).filter(|token| token.len() <= Self::LONGEST)?);
        if self.filter.may_hold(halved(whole))
            && let Some(&number) = self.exact.get(&whole)
        {
            return Some((number, false));
        }
        let near = |bits: u128, at: u8| {
            let &(number, word_at) = self.filter.may_hold(halved(bits)).then(|| self.near.get(&bits))??;
            (at == WHOLE || word_at == WHOLE || at.abs_diff(word_at) <= 1).then_some((number, true))
        };
        if token.len() < 5 {
            None
        } else {
            near(whole, WHOLE).or_else(|| (0..token.len() as u8).find_map(|at| near(without(whole, at), at)))
        }
    }
}
