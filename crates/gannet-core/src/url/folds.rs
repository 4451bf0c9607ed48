//! Which rows each n-gram table leaves out, so that training rows get scores like those of new URLs.

use foldhash::HashMap;
use gannet_learn::random::mix;

use super::corpus::Example;

/// Each fold gets this many stretches of time.
const PERIODS: usize = 6;

/// Each example's fold.
///
/// A domain stays in one fold. Malicious domains go by when they first appeared, so a campaign's
/// many domains stay together too. But new URLs on popular sites do come from known domains, so
/// the pages that are `familiar` are dealt one by one.
pub(super) fn deal(
    examples: &[&Example],
    folds: usize,
    familiar: impl Fn(&Example) -> bool,
    seed: u64,
) -> Vec<usize> {
    let mut domains: HashMap<u64, (u32, f64)> = HashMap::default();
    for example in examples.iter().filter(|example| example.is_malicious) {
        let (first_day, weight) = domains.entry(example.group).or_insert((example.day, 0.0));
        (*first_day, *weight) = (example.day.min(*first_day), *weight + f64::from(example.weight));
    }
    let mut by_time: Vec<_> = domains.into_iter().collect();
    by_time.sort_unstable_by_key(|&(group, (first_day, _))| (first_day, mix(seed, group)));
    let (total, mut earlier) = (by_time.iter().map(|(_, (_, weight))| weight).sum::<f64>(), 0.0);
    let period_of = |&(group, (_, weight)): &(u64, (u32, f64))| {
        earlier += weight;
        (group, ((earlier - weight) / total * (folds * PERIODS) as f64) as u64)
    };
    let periods: HashMap<u64, u64> = by_time.iter().map(period_of).collect();

    let key = |example: &Example| match periods.get(&example.group) {
        _ if familiar(example) => mix(seed, example.row.into()),
        Some(&period) => period,
        None => mix(!seed, example.group),
    };
    examples.iter().map(|example| (key(example) % folds as u64) as usize).collect()
}
