//! k nearest neighbours, on the exact search that the samplers use.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::dataset::pick;
use crate::error::consistent;
use crate::learner::Task;
use crate::linear::{Encoder, Scaling};
use crate::neighbours::{Index, Points};
use crate::{Matrix, Preset, Result, Settings};

#[derive(Debug, Clone)]
pub(crate) struct Knn {
    k: usize,
    scaling: Scaling,
}

/// Training rows, which vote on their neighbours.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Neighbours {
    encoder: Encoder,
    k: usize,
    classes: usize,
    /// Encoded, row after row.
    rows: Vec<f32>,
    labels: Vec<u32>,
    weights: Vec<f32>,
    #[serde(skip)]
    index: OnceLock<Arc<Index<Box<Points>>>>,
}

impl Knn {
    pub fn new(preset: Preset, settings: &Settings) -> Result<Self> {
        let (k, scaling) = if preset == Preset::Paper { (3, Scaling::None) } else { (5, Scaling::Log) };
        Ok(Self {
            k: settings.number("k", k, 1..=1000)?,
            scaling: settings.choice("scaling", scaling, Scaling::NAMED)?,
        })
    }

    pub fn fit(&self, Task { data, weights, .. }: Task) -> Neighbours {
        // Of equal rows, only the first k can ever be among the nearest.
        let (hashes, mut copies) = (data.features.row_hashes(), BTreeMap::new());
        let mut is_needed = |row: usize| {
            *copies.entry(hashes[row]).and_modify(|count| *count += 1).or_insert(1usize) <= self.k
        };
        let rows: Vec<u32> = (0..data.rows())
            .filter(|&row| weights[row] > 0.0 && is_needed(row))
            .map(|row| row as u32)
            .collect();
        let encoder = Encoder::fit(data, weights, self.scaling);
        Neighbours {
            rows: encoder.encode_all(&data.features.select(&rows)),
            k: self.k.min(rows.len()),
            classes: data.classes,
            labels: pick(&data.labels, &rows),
            weights: pick(weights, &rows),
            index: OnceLock::new(),
            encoder,
        }
    }
}

impl Neighbours {
    pub(crate) fn outputs(&self) -> usize {
        if self.classes == 2 { 1 } else { self.classes }
    }

    pub(crate) fn describe(&self) -> String {
        format!("the {} nearest of {} rows", self.k, self.labels.len())
    }

    pub(crate) fn margins(&self, features: &Matrix) -> Vec<f32> {
        // Work that rayon steals while waiting for the index could ask for it again and deadlock.
        let index = self.index.get().cloned().unwrap_or_else(|| {
            let points = Box::new(Points::new(self.rows.clone(), self.encoder.width()));
            let built = Arc::new(Index::new(points, &(0..self.labels.len() as u32).collect::<Vec<_>>()));
            self.index.get_or_init(|| built).clone()
        });
        let nearest = index.nearest_to(&self.encoder.encode_all(features), self.encoder.width(), self.k);
        let (mut margins, mut votes) = (Vec::new(), vec![0.0f32; self.classes]);
        for rows in nearest.chunks(self.k) {
            // A class without a vote is unlikely, not impossible.
            votes.fill(
                rows.iter().map(|&row| self.weights[row as usize]).sum::<f32>() * 0.01 / self.classes as f32,
            );
            rows.iter()
                .for_each(|&row| votes[self.labels[row as usize] as usize] += self.weights[row as usize]);
            match votes[..] {
                [first, second] => margins.push(second.ln() - first.ln()),
                _ => margins.extend(votes.iter().map(|votes| votes.ln())),
            }
        }
        margins
    }

    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        self.encoder.validate(width)?;
        let count = self.labels.len();
        let is_sound = (1..=count.min(1000)).contains(&self.k)
            && (2..=1 << 16).contains(&self.classes)
            && (self.rows.len(), self.weights.len()) == (count * self.encoder.width(), count)
            && self.rows.iter().all(|value| value.abs() <= 1e12)
            && self.weights.iter().all(|weight| weight.is_finite() && *weight > 0.0)
            && self.labels.iter().all(|&label| (label as usize) < self.classes);
        consistent(is_sound, "its stored rows are unsound")
    }
}
