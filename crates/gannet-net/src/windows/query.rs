//! The shape of a DNS name, left of its domain.

use super::key;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Query {
    /// Hashes of the domain and of the whole name.
    pub domain: u64,
    pub name: u16,
    pub length: u8,
    pub longest_label: u8,
    pub digits: u8,
    /// In sixteenths of a bit a character.
    pub entropy: u8,
    /// Whether its type can bring much data back, as TXT and NULL can.
    pub is_roomy: bool,
}

/// Splits a lower-case name before its domain: the last two labels, or three as in `example.co.uk`.
/// Tunnels under a hosting service's domain count as that domain's.
fn split(name: &str) -> Option<(&str, &str)> {
    let mut labels = name.rsplit('.');
    let (top, second) = (labels.next()?, labels.next()?);
    if matches!(top, "arpa" | "local") {
        return None;
    }
    let is_suffix = top.len() == 2
        && matches!(second, "ac" | "co" | "com" | "edu" | "go" | "gov" | "ne" | "net" | "or" | "org");
    let length = top.len() + 1 + second.len() + if is_suffix { labels.next()?.len() + 1 } else { 0 };
    let (own, domain) = name.split_at(name.len() - length);
    Some((own.strip_suffix('.')?, domain))
}

impl Query {
    /// Its shape and its domain, if it has anything left of that. Case is ignored, as resolvers
    /// scramble it.
    pub fn new(name: &str, kind: u16) -> Option<(Self, String)> {
        let name = name.trim_end_matches('.').to_ascii_lowercase();
        let (own, domain) = split(&name)?;
        let mut counts = [0u16; 256];
        own.chars()
            .take(255)
            .filter(|&character| character != '.')
            .for_each(|character| counts[character as usize & 0xFF] += 1);
        let total: u16 = counts.iter().sum();
        let shares =
            counts.iter().filter(|&&count| count > 0).map(|&count| f32::from(count) / f32::from(total));
        let small = |count: usize| count.min(255) as u8;
        let query = Self {
            domain: key(domain),
            name: key(own) as u16,
            length: total as u8,
            longest_label: small(own.split('.').map(|label| label.chars().count()).max()?),
            digits: counts[b'0'.into()..=b'9'.into()].iter().sum::<u16>() as u8,
            entropy: (shares.map(|share| -share * share.log2()).sum::<f32>() * 16.0).round() as u8,
            is_roomy: !matches!(kind, 1 | 2 | 6 | 12 | 28 | 43 | 48 | 64 | 65),
        };
        Some((query, domain.to_owned()))
    }
}
