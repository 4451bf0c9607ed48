//! Boosters that give verdicts on partly bought rows, and how much their verdicts risk.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::market::Market;
use crate::dataset::pick;
use crate::learner::Task;
use crate::metrics::argmax;
use crate::random::{mix, uniform};
use crate::trees::{Boosting, Forest, SharedBins};
use crate::{Dataset, Matrix, Result, probabilities};

/// About how many masked copies a judge learns from, and the fewest and the usual that a row gets.
const MASKED_ROWS: f64 = 300_000.0;
const COPIES: [f64; 2] = [2.0, 4.0];

/// One for up to three groups, and growing slowly with more. Of many groups few are bought, and in
/// many orders, so masks then show fewer of them and vary more.
fn skew(groups: usize) -> f64 {
    ((groups + 1) as f64).log(4.0).max(1.0)
}

/// The distinct rows of a task, with what an error on each class costs.
pub(super) struct Cases {
    /// Its weights say how often each row occurs.
    pub data: Dataset,
    /// One on average.
    pub stakes: Vec<f32>,
}

/// What a judge makes of one row.
pub(super) struct Opinion<'p> {
    pub probabilities: &'p [f64],
    pub class: usize,
    /// What naming that class is expected to cost.
    pub risk: f32,
}

impl Cases {
    pub fn new(Task { data, weights, .. }: Task) -> Self {
        let mut distinct: BTreeMap<(u64, u32, u64), (u32, f32)> = BTreeMap::new();
        let mut totals = vec![[0.0; 2]; data.classes];
        for (row, copy) in crate::holdout::copies(data).into_iter().enumerate() {
            if weights[row] > 0.0 {
                let (label, group) = (data.labels[row], data.groups.as_ref().map_or(copy, |own| own[row]));
                distinct.entry((copy, label, group)).or_insert((row as u32, 0.0)).1 += data.weights[row];
                let [staked, occurring] = &mut totals[label as usize];
                (*staked, *occurring) =
                    (*staked + f64::from(weights[row]), *occurring + f64::from(data.weights[row]));
            }
        }
        let [staked, occurring] = [0, 1].map(|side| totals.iter().map(|total| total[side]).sum::<f64>());
        let stake = |&[own, rows]: &[f64; 2]| if rows > 0.0 { own / rows * occurring / staked } else { 1.0 };
        let (rows, counts): (Vec<u32>, Vec<f32>) = distinct.values().copied().unzip();
        let groups = Some(distinct.keys().map(|key| key.2).collect());
        Self {
            data: Dataset { weights: counts, groups, ..data.select(&rows) },
            stakes: totals.iter().map(|total| stake(total) as f32).collect(),
        }
    }

    pub fn stake(&self, row: u32) -> f32 {
        self.stakes[self.data.labels[row as usize] as usize]
    }

    pub fn weight(&self, row: u32) -> f32 {
        self.data.weights[row as usize] * self.stake(row)
    }

    /// The reward for naming `class`.
    pub fn reward(&self, row: u32, class: usize) -> f32 {
        -self.stake(row) * f32::from(class != self.data.labels[row as usize] as usize)
    }

    /// Fits a booster to `features`, which stand for `rows`, each with a `share` of its weight.
    fn fit(&self, booster: &Boosting, features: Matrix, rows: &[u32], shares: &[f32]) -> Result<Forest> {
        let weights: Vec<f32> =
            rows.iter().zip(shares).map(|(&row, share)| self.weight(row) * share).collect();
        let data = Dataset {
            categorical: self.data.categorical.clone(),
            classes: self.data.classes,
            ..Dataset::new(features, pick(&self.data.labels, rows))
        };
        data.check(&weights).map_err(super::too_few_rows)?;
        Ok(booster.fit(Task { data: &data, weights: &weights, bins: &SharedBins::default(), seed: 0 }))
    }

    /// A booster on `rows` that sees the free columns and the groups that `has` admits.
    pub fn fit_fixed(
        &self,
        booster: &Boosting,
        market: &Market,
        rows: &[u32],
        has: impl Fn(u32) -> bool + Sync,
    ) -> Result<Forest> {
        let features = market.masked(&self.data.features, rows, |_, group| has(group));
        self.fit(booster, features, rows, &vec![1.0; rows.len()])
    }

    /// How likely each group is to be wanted early: a power of its split gain for its cost.
    pub fn appeals(&self, booster: &Boosting, market: &Market) -> Result<Vec<f64>> {
        let rows: Vec<u32> = (0..self.data.rows() as u32).collect();
        let forest = self.fit_fixed(&booster.brief(), market, &rows, |_| true)?;
        let worth = |group: &super::Group| {
            let gain: f32 = group.columns.iter().map(|&column| forest.gains()[column as usize]).sum();
            f64::from(gain / group.cost).powf(2.0 / skew(market.groups.len()))
        };
        let worths: Vec<f64> = market.groups.iter().map(worth).collect();
        let mean = worths.iter().sum::<f64>().max(1e-30) / worths.len() as f64;
        Ok(worths.iter().map(|worth| worth / mean + 0.02).collect())
    }

    /// One booster for every mask. It learns from several copies of each row, which see from
    /// nothing to everything, the groups of more appeal first. Frequent rows get more copies.
    pub fn fit_masked(
        &self,
        booster: &Boosting,
        market: &Market,
        rows: &[u32],
        appeals: &[f64],
        seed: u64,
    ) -> Result<Forest> {
        let lightest = rows.iter().map(|&row| self.weight(row)).fold(f32::MAX, f32::min);
        let heft = |row: u32| f64::from(self.weight(row) / lightest).sqrt();
        let mean_heft = rows.iter().map(|&row| heft(row)).sum::<f64>() / rows.len() as f64;
        let usual = (MASKED_ROWS / rows.len() as f64).clamp(COPIES[0], COPIES[1] * skew(appeals.len()));
        let groups = appeals.len();

        let (mut copied, mut shares, mut counts) = (Vec::new(), Vec::new(), Vec::new());
        for &row in rows {
            let copies = (usual * heft(row) / mean_heft).max(COPIES[0]).round();
            for copy in 0..copies as usize {
                let place = (copy as f64 + uniform(seed, copied.len() as u64)) / copies;
                copied.push(row);
                shares.push((usual / copies) as f32);
                counts.push(((groups + 1) as f64 * place.powf(skew(groups))) as usize);
            }
        }
        // Groups arrive after waits that are shorter the more they appeal, and a copy sees the first few.
        let mut is_shown = vec![false; copied.len() * groups];
        is_shown.par_chunks_mut(groups).zip(counts).enumerate().for_each(|(at, (is_shown, count))| {
            let wait =
                |group: usize| -(1.0 - uniform(mix(seed, group as u64), at as u64)).ln() / appeals[group];
            let mut arrivals: Vec<(f64, usize)> = (0..groups).map(|group| (wait(group), group)).collect();
            arrivals.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            arrivals.iter().take(count).for_each(|&(_, group)| is_shown[group] = true);
        });
        let is_shown = |at: usize, group: u32| is_shown[at * groups + group as usize];
        self.fit(booster, market.masked(&self.data.features, &copied, is_shown), &copied, &shares)
    }
}

/// The raw scores of a judge, as opinions.
pub(super) struct Opinions {
    pub margins: Vec<f32>,
    probabilities: Vec<f64>,
}

impl Opinions {
    pub fn new(judge: &Forest, seen: &Matrix) -> Self {
        let margins = judge.margins(seen);
        Self { probabilities: probabilities(&margins, judge.outputs()), margins }
    }

    /// A judge learned from rows weighted by `stakes`, which its risk has to undo.
    pub fn get(&self, at: usize, stakes: &[f32]) -> Opinion<'_> {
        let probabilities = &self.probabilities[at * stakes.len()..][..stakes.len()];
        let class = argmax(probabilities);
        let unstaked: f64 = probabilities.iter().zip(stakes).map(|(p, &stake)| p / f64::from(stake)).sum();
        Opinion { probabilities, class, risk: ((1.0 - probabilities[class]) / unstaked).max(1e-7) as f32 }
    }
}
