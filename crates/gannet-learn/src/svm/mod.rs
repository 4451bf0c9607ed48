//! Support vector machines: linear, RBF and sigmoid kernels, and one machine for each pair of classes.

mod kernel;
mod solver;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::consistent;
use crate::learner::Task;
use crate::linear::{Encoder, Scaling};
use crate::simd::vectorized;
use crate::{Error, Matrix, Preset, Result, Settings};
use kernel::{Across, BLOCK, Kernel, Shape, blocks};
use solver::Problem;

#[derive(Debug, Clone)]
pub(crate) struct Svm {
    /// A `gamma` of zero stands for one over the total variance of the encoded columns.
    kernel: Kernel,
    penalty: f64,
    tolerance: f64,
    cache_megabytes: usize,
    scaling: Scaling,
}

/// Support vectors, and the machines that share them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Machines {
    encoder: Encoder,
    kernel: Kernel,
    classes: usize,
    /// Encoded, row after row.
    vectors: Vec<f32>,
    machines: Vec<Machine>,
}

/// Its score is positive for the second of its classes.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Machine {
    classes: [u32; 2],
    intercept: f32,
    /// Each support vector's number and coefficient.
    terms: Vec<(u32, f32)>,
}

impl Svm {
    pub fn new(preset: Preset, settings: &Settings) -> Result<Self> {
        let (gamma, scaling) =
            if preset == Preset::Paper { (0.1, Scaling::None) } else { (0.0, Scaling::Log) };
        let shapes = [("rbf", Shape::Rbf), ("linear", Shape::Linear), ("sigmoid", Shape::Sigmoid)];
        Ok(Self {
            kernel: Kernel {
                shape: settings.choice("kernel", Shape::Rbf, &shapes)?,
                gamma: settings.number("gamma", gamma, 1e-12..=1e6)?,
                offset: settings.number("offset", 0.0, -1e6..=1e6)?,
            },
            penalty: settings.number("c", 10.0, 1e-9..=1e9)?,
            tolerance: settings.number("tolerance", 1e-3, 1e-5..=1.0)?,
            cache_megabytes: settings.number("cache", 200, 1..=1 << 20)?,
            scaling: settings.choice("scaling", scaling, Scaling::NAMED)?,
        })
    }

    pub fn fit(&self, Task { data, weights, .. }: Task) -> Result<Machines> {
        // Copies of a row act as one point whose bound is the sum of theirs.
        let mut distinct: BTreeMap<(u32, u64), (u32, f64)> = BTreeMap::new();
        for (row, hash) in
            data.features.row_hashes().into_iter().enumerate().filter(|&(row, _)| weights[row] > 0.0)
        {
            distinct.entry((data.labels[row], hash)).or_insert((row as u32, 0.0)).1 +=
                f64::from(weights[row]);
        }
        let (rows, bounds): (Vec<u32>, Vec<f64>) = distinct.into_values().unzip();
        let encoder = Encoder::fit(data, weights, self.scaling);
        let encoded = encoder.encode_all(&data.features.select(&rows));
        let points: Vec<&[f32]> = encoded.chunks(encoder.width()).collect();
        let gamma = if self.kernel.gamma > 0.0 { self.kernel.gamma } else { 1.0 / total_variance(&points) };
        let kernel = Kernel { gamma, ..self.kernel };

        let (numbers, class) =
            ((0..rows.len()).collect::<Vec<_>>(), |at: usize| data.labels[rows[at] as usize]);
        let members: Vec<&[usize]> = numbers.chunk_by(|&a, &b| class(a) == class(b)).collect();
        let pairs: Vec<[&[usize]; 2]> = (0..members.len())
            .flat_map(|second| {
                members[..second].iter().map(|&first| [first, members[second]]).collect::<Vec<_>>()
            })
            .collect();
        let cache_bytes = (self.cache_megabytes << 20) / pairs.len().min(rayon::current_num_threads());
        let fit = |&[first, second]: &[&[usize]; 2]| {
            let own = || first.iter().chain(second).copied();
            let bound = |at: usize| self.penalty * bounds[at] * if at < second[0] { -1.0 } else { 1.0 };
            let (points, bounds) = own().map(|at| (points[at], bound(at))).unzip();
            let (coefficients, intercept) =
                Problem { kernel, points, bounds, tolerance: self.tolerance, cache_bytes }.solve();
            let terms =
                own().zip(coefficients).filter(|term| term.1 != 0.0).map(|(at, own)| (at as u32, own as f32));
            Machine {
                classes: [class(first[0]), class(second[0])],
                intercept: intercept as f32,
                terms: terms.collect(),
            }
        };
        let mut machines: Vec<Machine> = pairs.par_iter().with_max_len(1).map(fit).collect();

        let (mut numbers, mut vectors) = (BTreeMap::new(), Vec::new());
        for (at, _) in machines.iter_mut().flat_map(|machine| &mut machine.terms) {
            let next = numbers.len() as u32;
            *at = *numbers.entry(*at).or_insert_with(|| {
                vectors.extend(points[*at as usize]);
                next
            });
        }
        let fitted = Machines { encoder, kernel, classes: data.classes, vectors, machines };
        let overflow =
            |_| Error::Data("the kernel overflowed; set `scaling=log` if some values are huge".into());
        fitted.validate(data.features.width()).map_err(overflow).map(|()| fitted)
    }
}

fn total_variance(points: &[&[f32]]) -> f32 {
    let variance = |column: usize| {
        let mean = |power| {
            points.iter().map(|point| f64::from(point[column]).powi(power)).sum::<f64>() / points.len() as f64
        };
        mean(2) - mean(1).powi(2)
    };
    (0..points[0].len()).map(variance).sum::<f64>().max(1e-12) as f32
}

impl Machines {
    pub(crate) fn outputs(&self) -> usize {
        if self.classes == 2 { 1 } else { self.classes }
    }

    pub(crate) fn describe(&self) -> String {
        format!(
            "{} support vectors in {} machines",
            self.vectors.len() / self.encoder.width(),
            self.machines.len()
        )
    }

    pub(crate) fn margins(&self, features: &Matrix) -> Vec<f32> {
        let (distinct, places) = features.distinct_rows();
        let (encoded, width, outputs) =
            (self.encoder.encode_all(&features.select(&distinct)), self.encoder.width(), self.outputs());
        let mut margins = vec![0.0; distinct.len() * outputs];
        margins.par_chunks_mut(BLOCK * outputs).zip(encoded.par_chunks(BLOCK * width)).for_each_init(
            Vec::new,
            |kernels, (margins, rows)| {
                let block = blocks(rows.chunks(width), width);
                vectorized(
                    #[inline(always)]
                    || self.score_block(&block, kernels, margins),
                );
            },
        );
        places.iter().flat_map(|&place| &margins[place as usize * outputs..][..outputs]).copied().collect()
    }

    /// With more than two classes, a class scores its votes, and its machines' scores settle ties.
    #[inline(always)]
    fn score_block(&self, block: &[Across], kernels: &mut Vec<Across>, margins: &mut [f32]) {
        kernels.resize(self.vectors.len() / block.len(), [0.0; BLOCK]);
        for (kernels, vector) in kernels.iter_mut().zip(self.vectors.chunks_exact(block.len())) {
            *kernels = self.kernel.across(vector, block);
        }
        let (mut votes, mut leads) = (vec![[0.0; BLOCK]; self.classes], vec![[0.0f32; BLOCK]; self.classes]);
        for Machine { classes, intercept, terms } in &self.machines {
            let mut scores = [*intercept; BLOCK];
            for &(vector, coefficient) in terms {
                scores
                    .iter_mut()
                    .zip(&kernels[vector as usize])
                    .for_each(|(score, kernel)| *score += coefficient * kernel);
            }
            for (&class, sign) in classes.iter().zip([-1.0, 1.0]) {
                for ((vote, lead), score) in
                    votes[class as usize].iter_mut().zip(&mut leads[class as usize]).zip(scores)
                {
                    *vote += f32::from((score > 0.0) == (sign > 0.0));
                    *lead += sign * score;
                }
            }
        }
        for (lane, row) in margins.chunks_exact_mut(self.outputs()).enumerate() {
            let lead = |class: usize| {
                Some(leads[class][lane]).filter(|lead| !lead.is_nan()).unwrap_or(0.0).clamp(-1e9, 1e9)
            };
            for (class, margin) in row.iter_mut().enumerate() {
                *margin = match self.classes {
                    2 => lead(1),
                    _ => 3.0 * votes[class][lane] + lead(class) / (lead(class).abs() + 1.0),
                };
            }
        }
    }

    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        self.encoder.validate(width)?;
        let count = self.vectors.len() / self.encoder.width();
        let is_sound = |Machine { classes, intercept, terms }: &Machine| {
            intercept.is_finite()
                && classes.iter().all(|&class| (class as usize) < self.classes)
                && terms
                    .iter()
                    .all(|&(vector, coefficient)| (vector as usize) < count && coefficient.is_finite())
        };
        consistent(
            (2..=1 << 16).contains(&self.classes) && self.machines.iter().all(is_sound),
            "its machines are unsound",
        )
    }
}
