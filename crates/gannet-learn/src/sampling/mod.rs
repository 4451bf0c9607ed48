//! Samplers that rebalance training rows. With more than two classes they follow imbalanced-learn:
//! over-sampling raises every class to the largest, and under-sampling spares the smallest.

mod over;
mod space;
mod under;

use std::str::FromStr;

use crate::random::{mix, permutation};
use crate::{Dataset, Error, Result};

/// A way to rebalance rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sampler {
    name: &'static str,
    steps: &'static [Step],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Step {
    Repeat,
    /// Repeats rows until the gap to the largest class is halved.
    RepeatHalfway,
    Discard,
    Smote,
    Adasyn,
    Tomek,
    Condense,
}

const SAMPLERS: &[Sampler] = &[
    Sampler { name: "none", steps: &[] },
    Sampler { name: "ros", steps: &[Step::Repeat] },
    Sampler { name: "rus", steps: &[Step::Discard] },
    Sampler { name: "smote", steps: &[Step::Smote] },
    Sampler { name: "adasyn", steps: &[Step::Adasyn] },
    Sampler { name: "tomek", steps: &[Step::Tomek] },
    Sampler { name: "oss", steps: &[Step::Condense, Step::Tomek] },
    Sampler { name: "oss+smote", steps: &[Step::Condense, Step::Tomek, Step::Smote] },
    Sampler { name: "tomek+rus", steps: &[Step::Tomek, Step::Discard] },
    Sampler { name: "ros+rus", steps: &[Step::RepeatHalfway, Step::Discard] },
];

/// Rebalanced rows.
#[derive(Debug, Clone)]
pub struct Resampled {
    /// The rows. Copies and synthetic rows share the group of the row they came from.
    pub data: Dataset,
    /// For each row, the original that it is or came from.
    pub origins: Vec<u32>,
    /// For each row, whether it was interpolated.
    pub is_synthetic: Vec<bool>,
}

impl FromStr for Sampler {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        SAMPLERS.iter().copied().find(|sampler| sampler.name == name).ok_or_else(|| {
            Error::Setting(format!(
                "unknown sampler `{name}`; the samplers are {}",
                Self::names().collect::<Vec<_>>().join(", ")
            ))
        })
    }
}

impl Sampler {
    /// Leaves the rows as they are.
    pub const NONE: Self = SAMPLERS[0];

    /// The name of every sampler.
    pub fn names() -> impl Iterator<Item = &'static str> {
        SAMPLERS.iter().map(|sampler| sampler.name)
    }

    /// The sampler's name.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Rebalances `data`. `class_names` are for messages.
    pub fn apply(self, mut data: Dataset, class_names: &[String], seed: u64) -> Result<Resampled> {
        data.check(&data.weights)?;
        let adds_rows =
            self.steps.iter().any(|step| !matches!(step, Step::Discard | Step::Tomek | Step::Condense));
        if adds_rows && data.groups.is_none() {
            data.groups = Some(crate::holdout::copies(&data));
        }
        let mut rows = Resampled {
            origins: (0..data.rows() as u32).collect(),
            is_synthetic: vec![false; data.rows()],
            data,
        };
        let spared = smallest_class(&members(&rows.data));
        for (step, index) in self.steps.iter().zip(0..) {
            let seed = mix(seed, index);
            match step {
                Step::Repeat => rows.keep(&over::repeated(&rows.data, 1.0, seed)),
                Step::RepeatHalfway => rows.keep(&over::repeated(&rows.data, 0.5, seed)),
                Step::Discard => {
                    let members = members(&rows.data);
                    rows.keep(&at_most(&members, members[smallest_class(&members)].len(), None, seed));
                }
                Step::Tomek => rows.keep(&under::without_tomek_links(&rows.data, spared)),
                Step::Condense => rows.keep(&under::condensed(&rows.data, spared, seed)),
                Step::Smote | Step::Adasyn => {
                    over::synthesise(&mut rows, *step == Step::Adasyn, class_names, seed)?
                }
            }
        }
        Ok(rows)
    }
}

impl Resampled {
    fn keep(&mut self, rows: &[u32]) {
        self.data.retain(rows);
        self.origins = crate::dataset::pick(&self.origins, rows);
        self.is_synthetic = crate::dataset::pick(&self.is_synthetic, rows);
    }
}

/// The rows left when every class but the largest is thinned, at random, to `ratio` of the largest.
pub fn thinned(data: &Dataset, ratio: f64, seed: u64) -> Vec<u32> {
    let members = members(data);
    let largest = crate::metrics::argmax(&members.iter().map(Vec::len).collect::<Vec<_>>());
    at_most(&members, ((members[largest].len() as f64 * ratio).round() as usize).max(1), Some(largest), seed)
}

fn members(data: &Dataset) -> Vec<Vec<u32>> {
    let mut members = vec![Vec::new(); data.classes];
    data.labels.iter().zip(0..).for_each(|(&label, row)| members[label as usize].push(row));
    members
}

fn smallest_class(members: &[Vec<u32>]) -> usize {
    (0..members.len())
        .filter(|&class| !members[class].is_empty())
        .min_by_key(|&class| members[class].len())
        .unwrap_or(0)
}

fn at_most(members: &[Vec<u32>], limit: usize, spared: Option<usize>, seed: u64) -> Vec<u32> {
    let drawn = |(class, rows): (usize, &Vec<u32>)| {
        let kept = if spared == Some(class) { rows.len() } else { limit.min(rows.len()) };
        crate::dataset::pick(rows, &permutation(rows.len(), mix(seed, class as u64))[..kept])
    };
    let mut rows: Vec<u32> = members.iter().enumerate().flat_map(drawn).collect();
    rows.sort_unstable();
    rows
}
