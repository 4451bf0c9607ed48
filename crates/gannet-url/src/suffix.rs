//! Finding the part of a host that someone registered.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::lexicon::entries;

const RULE: u8 = 1;
const WILDCARD: u8 = 2;
const EXCEPTION: u8 = 4;
const PRIVATE: u8 = 8;

/// The Public Suffix List.
#[derive(Debug, Clone, Default)]
pub struct SuffixList {
    /// By hash: flags for every rule, and an entry for every suffix of a rule.
    nodes: HashMap<u64, u8>,
}

/// A host cut at its registrable domain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Site<'h> {
    /// What stands before the domain, without the last dot.
    pub subdomain: &'h str,
    /// The registrable domain. A host that is itself a suffix or an address is its own domain.
    pub domain: &'h str,
    /// The domain's first label.
    pub name: &'h str,
    /// The domain's other labels.
    pub suffix: &'h str,
    /// Whether a company, not a registry, hands out names under the suffix.
    pub is_hosted: bool,
}

impl SuffixList {
    /// The list that new models are made with.
    pub const CURRENT: &str = include_str!("../data/suffixes.txt");

    /// Reads rules in Punycode, the private ones after a `[private]` line.
    pub fn new(rules: &str) -> Self {
        let mut list = Self::default();
        entries(rules).for_each(|(section, rule)| list.add(rule, section == "private"));
        list
    }

    pub(crate) fn add(&mut self, rule: &str, is_private: bool) {
        let (kind, mut name) = match (rule.strip_prefix("*."), rule.strip_prefix('!')) {
            (Some(parent), _) => (WILDCARD, parent),
            (_, Some(name)) => (EXCEPTION, name),
            _ => (RULE, rule),
        };
        *self.nodes.entry(xxh3_64(name.as_bytes())).or_default() |=
            kind | if is_private { PRIVATE } else { 0 };
        while let Some((_, parent)) = name.split_once('.') {
            self.nodes.entry(xxh3_64(parent.as_bytes())).or_default();
            name = parent;
        }
    }

    /// Whether the last label of `host` is a top-level domain on the list.
    pub fn knows_top_level(&self, host: &str) -> bool {
        self.nodes.contains_key(&xxh3_64(host.rsplit('.').next().unwrap_or(host).as_bytes()))
    }

    /// Where the longest public suffix of `host` starts, and whether its rule is private.
    fn suffix_start(&self, host: &str) -> (usize, bool) {
        let mut start = label_start(host, host.len());
        let (mut found, mut shorter, mut parent) = ((start, false), start, 0);
        loop {
            let flags = self.nodes.get(&xxh3_64(&host.as_bytes()[start..])).copied();
            match flags.unwrap_or(0) {
                own if own & EXCEPTION != 0 => return (shorter, own & PRIVATE != 0),
                own if own & RULE != 0 => found = (start, own & PRIVATE != 0),
                _ if parent & WILDCARD != 0 => found = (start, parent & PRIVATE != 0),
                _ => {}
            }
            let Some(flags) = flags.filter(|_| start > 0) else { return found };
            (shorter, parent, start) = (start, flags, label_start(host, start - 1));
        }
    }

    /// The registrable domain of a lower-case host, unless the host is itself a public suffix.
    pub fn domain<'h>(&self, host: &'h str) -> Option<&'h str> {
        let start = self.suffix_start(host).0.checked_sub(1)?;
        Some(&host[label_start(host, start)..])
    }

    /// Cuts a lower-case host name.
    pub fn site<'h>(&self, host: &'h str) -> Site<'h> {
        let (suffix_start, is_private) = self.suffix_start(host);
        let name_end = suffix_start.checked_sub(1).or_else(|| host.find('.')).unwrap_or(host.len());
        let name_start = label_start(host, name_end);
        Site {
            subdomain: &host[..name_start.saturating_sub(1)],
            domain: &host[name_start..],
            name: &host[name_start..name_end],
            suffix: host.get(name_end + 1..).unwrap_or_default(),
            is_hosted: is_private && suffix_start > 0,
        }
    }
}

fn label_start(host: &str, end: usize) -> usize {
    host.as_bytes()[..end].iter().rposition(|&byte| byte == b'.').map_or(0, |dot| dot + 1)
}
