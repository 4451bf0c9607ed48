//! Steps before a learner, which its model repeats on every row: Box-Cox, standardisation and PCA.

use std::collections::BTreeSet;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::consistent;
use crate::linear::{Encoder, Scaling};
use crate::{Dataset, Error, Matrix, Model, Result, Settings};

/// A column is left as it is unless its skewness exceeds this.
const MILD_SKEW: f64 = 0.5;
const WIDEST_PCA: usize = 2048;

/// Which steps to take. Their order is fixed.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Preprocessing {
    deduplicates: bool,
    box_cox: bool,
    standardises: bool,
    /// The share of variance that PCA keeps.
    variance: Option<f64>,
}

/// A model behind fitted steps.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prepared {
    steps: Steps,
    #[serde(deserialize_with = "crate::model::nested")]
    pub(crate) model: Box<Model>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Steps {
    columns: Vec<Scale>,
    projection: Option<Projection>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Scale {
    /// What brings the column's least value to one, and the power.
    box_cox: Option<(f64, f64)>,
    center: f64,
    spread: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Projection {
    encoder: Encoder,
    means: Vec<f32>,
    components: Vec<Vec<f32>>,
    /// Each principal axis's share of the variance, kept or not.
    shares: Vec<f32>,
}

impl Preprocessing {
    pub fn new(default: &str, settings: &Settings) -> Result<Self> {
        let (text, mut steps) = (settings.text("preprocess").unwrap_or(default), Self::default());
        let variance = settings.number("variance", 0.99, 0.01..=1.0)?;
        for step in text.split(',').map(str::trim) {
            match step {
                "none" => {}
                "dedup" => steps.deduplicates = true,
                "boxcox" => steps.box_cox = true,
                "standardise" | "standardize" => steps.standardises = true,
                "pca" => steps.variance = Some(variance),
                _ => {
                    let steps = "dedup, boxcox, standardise and pca, or none";
                    return Err(Error::Setting(format!(
                        "`preprocess={text}`: preprocess takes any of {steps}"
                    )));
                }
            }
        }
        Ok(steps)
    }

    pub fn changes_columns(self) -> bool {
        self.box_cox || self.standardises || self.variance.is_some()
    }

    /// Takes the steps, and has `learn` fit what comes of them.
    pub fn fit(self, data: &Dataset, learn: impl FnOnce(&Dataset) -> Result<Model>) -> Result<Model> {
        if self == Self::default() {
            return learn(data);
        }
        let (hashes, mut seen) = (data.features.row_hashes(), BTreeSet::new());
        let mut is_kept = |row: usize| {
            data.weights[row] > 0.0 && (!self.deduplicates || seen.insert((hashes[row], data.labels[row])))
        };
        let mut data =
            data.select(&(0..data.rows() as u32).filter(|&row| is_kept(row as usize)).collect::<Vec<_>>());
        if !self.changes_columns() {
            return learn(&data);
        }
        let columns = data.features.columns().par_iter().zip(&data.categorical);
        let columns = columns.map(|(values, &is_categorical)| {
            Scale::fit(values, if is_categorical { Self::default() } else { self })
        });
        let mut steps = Steps { columns: columns.collect(), projection: None };
        data.features = steps.apply(&data.features);
        if let Some(variance) = self.variance {
            let projection = steps.projection.insert(Projection::fit(&data, variance)?);
            data.features = projection.apply(&data.features);
            data.categorical = vec![false; data.features.width()];
        }
        Ok(Model::Prepared(Prepared { steps, model: Box::new(learn(&data)?) }))
    }
}

fn box_cox(log: f64, power: f64) -> f64 {
    if power.abs() < 1e-9 { log } else { (power * log).exp_m1() / power }
}

/// The mean, variance and skewness of values that each occur a number of times.
fn moments(values: impl Iterator<Item = (f64, f64)> + Clone) -> [f64; 3] {
    let count: f64 = values.clone().map(|(_, times)| times).sum();
    let about = |center: f64, power| {
        values.clone().map(|(value, times)| (value - center).powi(power) * times).sum::<f64>() / count
    };
    let mean = about(0.0, 1);
    let variance = about(mean, 2);
    [mean, variance, about(mean, 3) / variance.powf(1.5)]
}

impl Scale {
    fn fit(values: &[f32], steps: Preprocessing) -> Self {
        let mut sorted: Vec<f32> = values.iter().copied().filter(|value| value.is_finite()).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        let counted: Vec<(f64, f64)> =
            sorted.chunk_by(|a, b| a == b).map(|run| (run[0].into(), run.len() as f64)).collect();
        let mut scale = Self { box_cox: None, center: 0.0, spread: 1.0 };
        if steps.box_cox && moments(counted.iter().copied())[2].abs() > MILD_SKEW {
            let shift = 1.0 - counted[0].0;
            scale.box_cox = Some((shift, likeliest_power(&counted, shift)));
        }
        let [mean, variance, _] = moments(counted.iter().map(|&(value, times)| (scale.apply(value), times)));
        if steps.standardises && variance > 0.0 {
            (scale.center, scale.spread) = (mean, variance.sqrt());
        }
        scale
    }

    fn apply(self, value: f64) -> f64 {
        let value = match self.box_cox {
            Some((shift, power)) if !value.is_nan() => box_cox((value + shift).max(1.0).ln(), power),
            _ => value,
        };
        (value - self.center) / self.spread
    }
}

/// The power from -5 to 5 that makes the values likeliest to be normal, by golden-section search.
fn likeliest_power(counted: &[(f64, f64)], shift: f64) -> f64 {
    let logs: Vec<(f64, f64)> =
        counted.iter().map(|&(value, times)| ((value + shift).max(1.0).ln(), times)).collect();
    let mean_log = moments(logs.iter().copied())[0];
    let likelihood = |power: f64| {
        let bent: Vec<(f64, f64)> = logs.iter().map(|&(log, times)| (box_cox(log, power), times)).collect();
        (power - 1.0) * mean_log - moments(bent.iter().copied())[1].ln() / 2.0
    };
    const GOLDEN: f64 = 0.381_966_011_250_105;
    let (mut near, mut far) = (-5.0, 5.0);
    let mut best = near + GOLDEN * (far - near);
    let mut highest = likelihood(best);
    for _ in 0..30 {
        let tried = best + GOLDEN * (far - best);
        match likelihood(tried) {
            higher if higher > highest => (near, best, highest) = (best, tried, higher),
            _ => (near, far) = (tried, near),
        }
    }
    best
}

impl Projection {
    fn fit(data: &Dataset, variance: f64) -> Result<Self> {
        let encoder = Encoder::fit(data, &data.weights, Scaling::None);
        let width = encoder.width();
        if width > WIDEST_PCA {
            return Err(Error::Data(format!(
                "PCA takes at most {WIDEST_PCA} encoded columns, and these are {width}"
            )));
        }
        let encoded = encoder.encode_all(&data.features);
        let parts = || {
            encoded
                .chunks(4096 * width)
                .map(|part| DMatrix::from_column_slice(width, part.len() / width, part).cast::<f64>())
        };
        let means =
            parts().fold(DVector::zeros(width), |sum, part| sum + part.column_sum()) / data.rows() as f64;
        let scatter = parts().fold(DMatrix::zeros(width, width), |sum, mut part| {
            part.column_iter_mut().for_each(|mut row| row -= &means);
            sum + &part * part.transpose()
        });
        let (total, eigen) = (scatter.trace().max(f64::MIN_POSITIVE), scatter.symmetric_eigen());
        let mut axes: Vec<usize> = (0..width).collect();
        axes.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        let shares: Vec<f64> = axes.iter().map(|&axis| eigen.eigenvalues[axis].max(0.0) / total).collect();
        let kept = (1..width).find(|&count| shares[..count].iter().sum::<f64>() >= variance).unwrap_or(width);
        Ok(Self {
            components: axes[..kept]
                .iter()
                .map(|&axis| eigen.eigenvectors.column(axis).iter().map(|&part| part as f32).collect())
                .collect(),
            means: means.iter().map(|&mean| mean as f32).collect(),
            shares: shares.iter().map(|&share| share as f32).collect(),
            encoder,
        })
    }

    fn apply(&self, features: &Matrix) -> Matrix {
        let (encoded, width) = (self.encoder.encode_all(features), self.encoder.width());
        Matrix::from_row_writer(
            features.rows(),
            self.components.len(),
            || vec![0.0; width],
            |products, row, out| {
                for (out, component) in out.iter_mut().zip(&self.components) {
                    let factors = encoded[row * width..].iter().zip(&self.means).zip(component);
                    products
                        .iter_mut()
                        .zip(factors)
                        .for_each(|(product, ((value, mean), part))| *product = (value - mean) * part);
                    *out = crate::simd::sum(products);
                }
            },
        )
    }
}

impl Steps {
    fn apply(&self, features: &Matrix) -> Matrix {
        let scaled = |(values, scale): (&Vec<f32>, &Scale)| {
            values.iter().map(|&value| scale.apply(value.into()) as f32).collect()
        };
        let scaled =
            Matrix::from_columns(features.columns().par_iter().zip(&self.columns).map(scaled).collect());
        self.projection.as_ref().map(|projection| projection.apply(&scaled)).unwrap_or(scaled)
    }
}

impl Prepared {
    /// Rows as the learner sees them.
    pub fn transform(&self, features: &Matrix) -> Matrix {
        self.steps.apply(features)
    }

    /// Each principal axis's share of the variance, falling. It is empty without PCA.
    pub fn variance_shares(&self) -> &[f32] {
        self.steps.projection.as_ref().map_or(&[], |projection| &projection.shares)
    }

    pub(crate) fn describe(&self) -> String {
        match &self.steps.projection {
            Some(projection) => {
                format!("{}, on {} principal components", self.model.describe(), projection.components.len())
            }
            None => format!("{}, on rescaled columns", self.model.describe()),
        }
    }

    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        consistent(self.steps.columns.len() == width, "its preprocessing does not fit the columns")?;
        let Some(Projection { encoder, means, components, .. }) = &self.steps.projection else {
            return self.model.validate(width);
        };
        encoder.validate(width)?;
        let fits = components.iter().chain([means]).all(|own| own.len() == encoder.width());
        consistent(fits && !components.is_empty(), "its principal components do not fit the columns")?;
        self.model.validate(components.len())
    }
}
