//! The network entries of an allow list.

use std::net::IpAddr;

use gannet_net::Ends;
use ipnet::IpNet;

use super::AlertKind;

/// Traffic that raises no alert. An entry is one or more words, all of which must fit:
///
/// | Word | Fits |
/// |---|---|
/// | `10.0.0.5`, `10.0.0.0/8` | The source; for beacons, the destination too |
/// | `from RANGE`, `to RANGE` | That end alone |
/// | `port 123`, `port 8000-8999` | The destination port |
/// | `scan`, `flood`, … | That kind |
///
/// Several words of one sort are alternatives.
#[derive(Debug, Clone, Default)]
pub struct Allowed(Vec<Rule>);

#[derive(Debug, Clone, Default)]
struct Rule {
    actors: Vec<IpNet>,
    from: Vec<IpNet>,
    to: Vec<IpNet>,
    ports: Vec<(u16, u16)>,
    kinds: u8,
}

fn range(word: &str) -> Option<IpNet> {
    word.parse().ok().or_else(|| word.parse::<IpAddr>().ok().map(IpNet::from))
}

fn ports(word: &str) -> Option<(u16, u16)> {
    let (low, high) = word.split_once('-').unwrap_or((word, word));
    low.parse().ok().zip(high.parse().ok()).filter(|(low, high)| low <= high)
}

fn kind(word: &str) -> Option<u8> {
    AlertKind::ALL.into_iter().find(|kind| kind.name() == word.replace('-', "_")).map(AlertKind::bit)
}

impl Rule {
    /// Takes the words of an entry, and returns how many it understood before any that it did not.
    fn read(&mut self, words: &[&str]) -> usize {
        let mut keyword = "";
        let mut read = |word: &str| {
            match keyword {
                "from" | "src" if range(word).is_some() => self.from.push(range(word)?),
                "to" | "dst" if range(word).is_some() => self.to.push(range(word)?),
                "port" if ports(word).is_some() => self.ports.push(ports(word)?),
                _ => match (range(word), kind(word)) {
                    (Some(range), _) => self.actors.push(range),
                    (_, Some(kind)) => self.kinds |= kind,
                    _ => keyword = KEYWORDS.into_iter().find(|&keyword| keyword == word)?,
                },
            }
            Some(())
        };
        words.iter().take_while(|word| read(word).is_some()).count()
    }

    fn kinds_allowed(&self, ends: &Ends) -> u8 {
        let has = |ranges: &[IpNet], address| {
            ranges.is_empty() || ranges.iter().any(|range| range.contains(address))
        };
        let has_port = |&(low, high): &(u16, u16)| ends.has_ports() && (low..=high).contains(&ends.dst_port);
        let fits = has(&self.from, &ends.src)
            && has(&self.to, &ends.dst)
            && (self.ports.is_empty() || self.ports.iter().any(has_port));
        let kinds = if self.kinds == 0 { u8::MAX } else { self.kinds };
        match fits {
            true if has(&self.actors, &ends.src) => kinds,
            // Trusting a host must not hide attacks on it, nor tunnels through a resolver.
            true if has(&self.actors, &ends.dst) => kinds & AlertKind::Beacon.bit(),
            _ => 0,
        }
    }
}

const KEYWORDS: [&str; 6] = ["from", "src", "to", "dst", "port", "kind"];

impl Allowed {
    /// Adds an entry. False if it is not a network entry, as a host name or a URL is not.
    pub fn add(&mut self, entry: &str) -> Result<bool, String> {
        let entry = entry.to_ascii_lowercase();
        let mut words = Vec::new();
        for word in entry.split([' ', '\t', ',']).filter(|word| !word.is_empty()) {
            match word.split_once([':', '=']) {
                Some((keyword, value)) if KEYWORDS.contains(&keyword) => {
                    words.extend([keyword, value].into_iter().filter(|word| !word.is_empty()))
                }
                _ => words.push(word),
            }
        }
        let mut rule = Rule::default();
        let dangles = |at: usize| {
            KEYWORDS.contains(&words[at])
                && words.get(at + 1).is_none_or(|next| !match words[at] {
                    "port" => ports(next).is_some(),
                    "kind" => kind(next).is_some(),
                    _ => range(next).is_some(),
                })
        };
        let understood = rule.read(&words);
        let wrong = (0..words.len()).find(|&at| at == understood || dangles(at));
        let looks_like_range = |word: &str| {
            word.split_once('/').is_some_and(|(address, bits)| {
                address.parse::<IpAddr>().is_ok() && bits.parse::<u8>().is_ok()
            })
        };
        match wrong {
            _ if words.is_empty() => Ok(false),
            Some(_) if words.len() == 1 && !looks_like_range(words[0]) => Ok(false),
            Some(at) => Err(format!(
                "`{}` does not fit there; an entry is made of address ranges, `from RANGE`, `to RANGE`, `port N` and kinds",
                words[at]
            )),
            None => {
                self.0.push(rule);
                Ok(true)
            }
        }
    }

    /// Whether it has no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The bits of the kinds that a flow may not raise.
    pub(super) fn kinds(&self, ends: &Ends) -> u8 {
        self.0.iter().fold(0, |kinds, rule| kinds | rule.kinds_allowed(ends))
    }
}
