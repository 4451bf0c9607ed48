//! Counting kinds of character, and runs of them, in one pass.

#[derive(Clone, Copy)]
pub(crate) enum Class {
    Letter,
    Capital,
    Vowel,
    Digit,
    Hex,
    Dot,
    Comma,
    Hyphen,
    Underscore,
    Slash,
    Equals,
    Ampersand,
    Percent,
    At,
    Question,
    Other,
}

const fn one(class: Class) -> u128 {
    1 << (8 * class as u32)
}

/// For each byte, a 1 in the counter of each of its classes. Sixteen counters share one sum.
static CLASSES: [u128; 256] = byte_table!(|byte| {
    let own = match byte.to_ascii_lowercase() {
        b'a' | b'e' | b'i' | b'o' | b'u' => one(Class::Letter) + one(Class::Vowel),
        b'a'..=b'z' => one(Class::Letter),
        b'0'..=b'9' => one(Class::Digit),
        b'.' => one(Class::Dot),
        b',' => one(Class::Comma),
        b'-' => one(Class::Hyphen),
        b'_' => one(Class::Underscore),
        b'/' => one(Class::Slash),
        b'=' => one(Class::Equals),
        b'&' => one(Class::Ampersand),
        b'%' => one(Class::Percent),
        b'@' => one(Class::At),
        b'?' => one(Class::Question),
        _ => one(Class::Other),
    };
    own + byte.is_ascii_uppercase() as u128 * one(Class::Capital)
        + byte.is_ascii_hexdigit() as u128 * one(Class::Hex)
});

/// The longest text that fits the counters.
pub(crate) const LONGEST_PART: usize = 255;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Counts {
    classes: [u8; 16],
    pub length: f32,
    pub longest_word: f32,
    pub longest_consonants: f32,
    /// Places where a letter meets a digit.
    pub switches: f32,
}

impl Counts {
    pub fn of(text: &[u8]) -> Self {
        let text = &text[..text.len().min(LONGEST_PART)];
        let (mut classes, mut switches, mut previous) = (0u128, 0, 0);
        let (mut word, mut longest_word, mut consonants, mut longest_consonants) = (0u32, 0, 0u32, 0);
        for &byte in text {
            let own = CLASSES[usize::from(byte)];
            classes += own;
            let [letter, _, vowel, digit] = (own as u32).to_le_bytes().map(u32::from);
            word = (word + 1) & (letter | digit).wrapping_neg();
            consonants = (consonants + 1) & (letter ^ vowel).wrapping_neg();
            (longest_word, longest_consonants) = (longest_word.max(word), longest_consonants.max(consonants));
            let kind = letter + 2 * digit;
            switches += u32::from(kind ^ previous == 3);
            previous = kind;
        }
        Self {
            classes: classes.to_le_bytes(),
            length: text.len() as f32,
            longest_word: longest_word as f32,
            longest_consonants: longest_consonants as f32,
            switches: switches as f32,
        }
    }

    #[inline]
    pub fn count(&self, class: Class) -> f32 {
        self.classes[class as usize].into()
    }

    #[inline]
    pub fn share(&self, class: Class) -> f32 {
        self.count(class) / self.length.max(1.0)
    }
}

/// Letters, digits, the hyphen, and one symbol for all else and for both ends of a name.
pub(crate) const SYMBOLS: usize = 38;

static SYMBOL: [u8; 256] = byte_table!(|byte| match byte {
    b'a'..=b'z' => byte - b'a' + 1,
    b'0'..=b'9' => byte - b'0' + 27,
    b'-' => 37,
    _ => 0,
});

/// The number of each run of three symbols in a name, its end included.
pub(crate) fn trigrams(name: &[u8]) -> impl Iterator<Item = usize> {
    let symbol = |at: usize| name.get(at).map_or(0, |&byte| usize::from(SYMBOL[usize::from(byte)]));
    let mut before = [0; 2];
    (0..name.len() + 1).map(move |at| {
        let ([first, second], third) = (before, symbol(at));
        before = [second, third];
        (first * SYMBOLS + second) * SYMBOLS + third
    })
}

pub(crate) fn distinct_symbols(name: &[u8]) -> u32 {
    name.iter().fold(0u64, |seen, &byte| seen | 1 << SYMBOL[usize::from(byte)]).count_ones()
}
