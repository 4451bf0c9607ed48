//! How much a host and its domain are visited. Names are kept only as hashes.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

/// Levels run from 0 (unknown) to 5 (among the first thousand).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Standing {
    pub as_host: u8,
    /// The level of the best host under this domain.
    pub as_domain: u8,
    /// 0 to 3, as the domain has one, a few, several or many popular hosts.
    pub breadth: u8,
}

pub(crate) fn level(rank: u32) -> u8 {
    1 + [50_000, 10_000, 5_000, 1_000].iter().filter(|&&bound| rank <= bound).count() as u8
}

fn key(name: &str) -> u64 {
    xxh3_64(name.as_bytes()) & !0xFF
}

/// Sorted entries, each a hash with a standing in its low byte, from hosts, domains and levels.
pub(crate) fn entries<'a>(origins: impl Iterator<Item = (&'a str, &'a str, u8)>) -> Vec<u8> {
    let mut names: BTreeMap<u64, (u8, u8, u32)> = BTreeMap::new();
    for (host, domain, level) in origins {
        let as_host = &mut names.entry(key(host)).or_default().0;
        *as_host = level.max(*as_host);
        let (_, as_domain, hosts) = names.entry(key(domain)).or_default();
        (*as_domain, *hosts) = (level.max(*as_domain), *hosts + 1);
    }
    let pack = |(key, (as_host, as_domain, hosts)): (u64, (u8, u8, u32))| {
        let breadth = [2, 4, 12].iter().filter(|&&bound| hosts >= bound).count() as u8;
        (key | u64::from(as_host | as_domain << 3 | breadth << 6)).to_le_bytes()
    };
    names.into_iter().flat_map(pack).collect()
}

#[derive(Debug, Clone)]
pub(crate) struct Popularity {
    entries: Vec<u64>,
    /// Where the entries with each leading 16 bits start.
    starts: Vec<u32>,
}

impl Popularity {
    pub fn new(stored: &[u8]) -> Self {
        let entries: Vec<u64> = stored.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect();
        let mut starts = vec![0; (1 << 16) + 1];
        entries.iter().for_each(|entry| starts[(entry >> 48) as usize + 1] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        Self { entries, starts }
    }

    pub fn of(&self, name: &str) -> Standing {
        let key = key(name);
        let bucket = (key >> 48) as usize;
        let nearby = &self.entries[self.starts[bucket] as usize..self.starts[bucket + 1] as usize];
        let packed = nearby.iter().find(|&entry| entry & !0xFF == key).map_or(0, |&entry| entry as u8);
        Standing { as_host: packed & 7, as_domain: packed >> 3 & 7, breadth: packed >> 6 }
    }
}
