//! The rich text of Outlook messages, which is often HTML in disguise (MS-OXRTFEX).

use encoding_rs::WINDOWS_1252;

use super::Body;

/// Groups that hold no text of the message.
const TABLES: &[&str] = &["fonttbl", "colortbl", "stylesheet", "info", "pict", "pntext", "listtext"];

/// Decompresses rich text (MS-OXRTFCP). The library trusts the header, so that is checked first.
pub(super) fn unpack(bytes: &[u8]) -> Option<Vec<u8>> {
    let (header, rest) = bytes.split_at_checked(16)?;
    let size = |at: usize| header[at..].first_chunk().map(|size| u32::from_le_bytes(*size) as usize);
    if &header[8..12] == b"MELA" {
        return Some(rest.to_vec());
    }
    let packed = bytes.get(..size(0)? + 4).filter(|packed| packed.len() >= 16)?;
    let text = (size(4)? <= 9 * rest.len()).then(|| compressed_rtf::decompress_rtf(packed))?.ok()?;
    Some(text.chars().map(|byte| byte as u8).collect())
}

/// The byte that the first two digits of `text` stand for.
fn hex_byte(text: &[u8]) -> Option<u8> {
    let digit = |at: usize| char::from(*text.get(at)?).to_digit(16);
    Some((digit(0)? * 16 + digit(1)?) as u8)
}

#[derive(Clone, Copy, Default)]
struct Group {
    is_skipped: bool,
    /// Between `\htmlrtf` and `\htmlrtf0` stands what only a reader of rich text is to show.
    is_muted: bool,
    /// Whether the character after a `\u` stands in for it, as it does unless `\uc0` is given.
    has_no_stand_ins: bool,
}

/// The HTML inside `rtf`, or else its text with the targets of its hyperlinks.
pub(super) fn read(rtf: &[u8]) -> Body {
    let (mut text, mut bytes, mut encoding) = (String::new(), Vec::new(), WINDOWS_1252);
    let (mut group, mut outer) = (Group::default(), Vec::new());
    let (mut is_html, mut is_optional, mut is_stand_in) = (false, false, false);
    let mut rest = rtf;
    while let [first, after @ ..] = rest {
        rest = after;
        let mut byte = None;
        match (first, after) {
            (b'{', _) => outer.push(group),
            (b'}', _) => group = outer.pop().unwrap_or_default(),
            (b'\r' | b'\n' | 0, _) => {}
            (b'\\', [b'\'', digits @ ..]) => {
                (byte, rest) = (hex_byte(digits), digits.get(2..).unwrap_or_default())
            }
            (b'\\', [b'*', after @ ..]) => (is_optional, rest) = (true, after),
            (b'\\', [mark, after @ ..]) if !mark.is_ascii_alphabetic() => {
                (byte, rest) = (Some(if b"\\{}".contains(mark) { *mark } else { b' ' }), after)
            }
            (b'\\', _) => {
                let (word, number);
                (word, number, rest) = control_word(after);
                let is_optional = std::mem::take(&mut is_optional);
                match word {
                    "fromhtml" => is_html = true,
                    "ansicpg" => {
                        encoding = codepage::to_encoding(number.unwrap_or(0) as u16).unwrap_or(encoding)
                    }
                    "htmlrtf" => group.is_muted = number != Some(0),
                    "htmltag" => group.is_muted = false,
                    "uc" => group.has_no_stand_ins = number == Some(0),
                    "par" | "line" | "tab" | "cell" | "fldinst" | "fldrslt" => byte = Some(b'\n'),
                    "u" if !group.is_skipped && !group.is_muted => {
                        text.push_str(&encoding.decode(&std::mem::take(&mut bytes)).0);
                        text.extend(char::from_u32(u32::from(number.unwrap_or(0) as u16)));
                        is_stand_in = !group.has_no_stand_ins;
                    }
                    _ => group.is_skipped |= is_optional || TABLES.contains(&word),
                }
            }
            _ => byte = Some(*first),
        }
        if byte.is_some() && !std::mem::take(&mut is_stand_in) && !group.is_skipped && !group.is_muted {
            bytes.extend(byte);
        }
    }
    text.push_str(&encoding.decode(&bytes).0);
    if is_html { Body::Html(text) } else { Body::Text(text) }
}

/// A control word's name and number, and what follows it.
fn control_word(text: &[u8]) -> (&str, Option<i32>, &[u8]) {
    let (word, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
    let sign = usize::from(rest.starts_with(b"-"));
    let (number, rest) =
        rest.split_at(sign + rest[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count());
    let [word, number] = [word, number].map(|ascii| str::from_utf8(ascii).unwrap_or_default());
    (word, number.parse().ok(), rest.trim_prefix(b" "))
}
