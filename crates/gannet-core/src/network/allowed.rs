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
    /// Takes a word, with the keyword before it if there is one. `None` if it does not fit.
    fn read(&mut self, keyword: &str, word: &str) -> Option<()> {
        match keyword {
            "from" | "src" => self.from.push(range(word)?),
            "to" | "dst" => self.to.push(range(word)?),
            "port" => self.ports.push(ports(word)?),
            "" if range(word).is_some() => self.actors.push(range(word)?),
            _ => self.kinds |= kind(word)?,
        }
        Some(())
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
        let (entry, mut rule) = (entry.trim().to_ascii_lowercase(), Rule::default());
        let mut words = entry.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        while let Some(first) = words.next() {
            let (keyword, word) = match first.split_once([':', '=']).unwrap_or((first, "")) {
                (keyword, "") if KEYWORDS.contains(&keyword) => (keyword, words.next().unwrap_or_default()),
                (keyword, word) if KEYWORDS.contains(&keyword) => (keyword, word),
                _ => ("", first),
            };
            if rule.read(keyword, word).is_none() {
                let is_range = |(address, bits): (&str, &str)| {
                    address.parse::<IpAddr>().is_ok() && bits.parse::<u8>().is_ok()
                };
                let is_url = !entry.contains([' ', '\t'])
                    && keyword.is_empty()
                    && !word.split_once('/').is_some_and(is_range);
                let help = "an entry is made of address ranges, `from RANGE`, `to RANGE`, `port N` and kinds";
                return if is_url { Ok(false) } else { Err(format!("`{first}` cannot be read; {help}")) };
            }
        }
        let is_entry = entry.contains(char::is_alphanumeric);
        self.0.extend(is_entry.then_some(rule));
        Ok(is_entry)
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
