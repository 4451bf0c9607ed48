//! Labelled URLs: parsing them, and choosing which are held back.

use foldhash::{HashMap, HashSet};
use gannet_learn::random::mix;
use gannet_url::{Lexicon, Url};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::data::Frame;
use crate::error::excerpt;
use crate::{Progress, Result};

pub(super) struct Example<'f> {
    /// Unwrapped, if it came inside a wrapper.
    pub url: Url<'f>,
    pub is_malicious: bool,
    pub weight: f32,
    /// The weight with age counting far more.
    pub recent_weight: f32,
    /// A hash of the registrable domain, or of the user's own group.
    pub group: u64,
    /// Zero if unknown.
    pub day: u32,
    pub row: u32,
    pub source: u32,
}

impl<'f> Example<'f> {
    /// One without a date, a source or a group.
    pub fn plain(url: Url<'f>, is_malicious: bool, weight: f32) -> Self {
        Self { url, is_malicious, weight, recent_weight: weight, group: 0, day: 0, row: 0, source: 0 }
    }
}

/// Parses the URLs. A few that are no URL are passed over; many mean that the file is wrong.
pub(super) fn examples<'f>(
    frame: &'f Frame,
    lexicon: &Lexicon,
    progress: &dyn Progress,
) -> Result<Vec<Example<'f>>> {
    let example = |row: usize| {
        let url = Url::parse(frame.urls.get(row)).ok()?;
        let url = url.target().unwrap_or(url);
        Some(Example {
            group: frame
                .groups
                .as_ref()
                .map_or_else(|| xxh3_64(lexicon.site(&url).domain.as_bytes()), |groups| groups[row]),
            is_malicious: frame.labels[row] == 1,
            weight: frame.weights[row],
            recent_weight: frame.weights[row],
            day: frame.days[row],
            row: row as u32,
            source: frame.sources[row],
            url,
        })
    };
    let examples: Vec<Example> = (0..frame.rows()).into_par_iter().filter_map(example).collect();
    let invalid = frame.rows() - examples.len();
    if invalid > 0 {
        let first = (0..frame.rows())
            .find(|&row| examples.get(row).is_none_or(|example| example.row as usize != row))
            .unwrap_or(0);
        let fault = frame.error(
            first,
            format!(
                ": `{}` is no URL ({invalid} such rows of {})",
                excerpt(frame.urls.get(first), 60),
                frame.rows()
            ),
        );
        if invalid * 10 > frame.rows() {
            return Err(fault);
        }
        progress.note(&format!("{fault}; they are left out"));
    }
    Ok(examples)
}

/// Made-up malicious rows. Feeds hold too few plain look-alikes to teach that one swapped letter is
/// enough; no n-gram table sees these, so only the brand features can account for them.
pub(super) fn disguised_brands(lexicon: &Lexicon, seed: u64) -> Vec<Example<'static>> {
    const WEIGHT: f32 = 15.0;
    let example = |domain: &String| {
        let url = Url::parse(domain).ok().filter(|url| !lexicon.is_popular(url.host()))?.into_owned();
        Some(Example { group: xxh3_64(domain.as_bytes()), ..Example::plain(url, true, WEIGHT) })
    };
    lexicon.disguised_brands(|number| mix(seed, number)).iter().filter_map(example).collect()
}

pub(super) fn stratum(example: &Example) -> (u32, bool) {
    (example.source, example.is_malicious)
}

pub(super) fn stratum_sizes(examples: &[Example]) -> HashMap<(u32, bool), usize> {
    let mut sizes = HashMap::default();
    examples.iter().for_each(|example| *sizes.entry(stratum(example)).or_default() += 1);
    sizes
}

/// The groups to hold back: about `share` of each source and class, the latest to appear first,
/// and at random among equals.
pub(super) fn held_back_groups(examples: &[Example], share: f64, seed: u64) -> HashSet<u64> {
    let sizes = stratum_sizes(examples);
    let mut rows: Vec<_> =
        examples.iter().map(|example| (example.group, stratum(example), example.day)).collect();
    rows.par_sort_unstable();
    let groups: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).collect();

    let mut offers = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        for rows in group.chunk_by(|a, b| a.1 == b.1) {
            let (id, stratum, first_day) = rows[0];
            offers.push((sizes[&stratum], stratum, std::cmp::Reverse(first_day), mix(seed, id), index));
        }
    }
    offers.par_sort_unstable();

    let (mut held, mut taken) = (HashSet::default(), HashMap::<_, usize>::default());
    for (size, stratum, _, _, index) in offers {
        let (group, wanted) = (groups[index], size as f64 * share);
        let own_rows = group.iter().filter(|row| row.1 == stratum).count();
        let so_far = taken.get(&stratum).copied().unwrap_or(0);
        if (so_far as f64 + own_rows as f64 / 2.0) <= wanted && held.insert(group[0].0) {
            group.iter().for_each(|row| *taken.entry(row.1).or_default() += 1);
        }
    }
    held
}
