//! Logistic regression with an L2 penalty, fitted by L-BFGS.

use std::sync::Mutex;

use argmin::core::{CostFunction, Executor, Gradient};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use rayon::prelude::*;

use super::encoder::Scaling;
use super::{CHUNK, Encoder, Linear};
use crate::model::softmax;
use crate::simd::vectorized;
use crate::{Dataset, Result, Settings};

#[derive(Debug, Clone)]
pub(crate) struct Logistic {
    l2: f64,
    iterations: u64,
    scaling: Scaling,
}

impl Default for Logistic {
    fn default() -> Self {
        Self { l2: 1.0, iterations: 100, scaling: Scaling::Standard }
    }
}

impl Logistic {
    pub fn new(settings: &Settings) -> Result<Self> {
        let default = Self::default();
        Ok(Self {
            l2: settings.number("l2", default.l2, 0.0..=1e9)?,
            iterations: settings.number("iterations", default.iterations, 1..=100_000)?,
            scaling: settings.choice("scaling", default.scaling, Scaling::NAMED)?,
        })
    }

    pub fn unscaled(self) -> Self {
        Self { scaling: Scaling::None, ..self }
    }

    pub fn fit(&self, data: &Dataset, weights: &[f32]) -> Linear {
        let encoder = Encoder::fit(data, weights, self.scaling);
        let start = vec![0.0; (encoder.width() + 1) * data.outputs()];
        let loss = Loss {
            encoded: encoder.encode_all(&data.features),
            width: encoder.width(),
            total_weight: data.class_totals(weights).iter().sum(),
            l2: self.l2,
            latest: Mutex::default(),
            best: Mutex::new((f64::INFINITY, start.clone())),
            data,
            weights,
        };
        // A line search that fails has run out of precision; the best point seen still stands.
        let _ = LBFGS::new(MoreThuenteLineSearch::new(), 10).with_tolerance_grad(1e-6).and_then(|solver| {
            Executor::new(&loss, solver)
                .configure(|state| state.param(start).max_iters(self.iterations))
                .run()
        });
        let (_, best) = loss.best.into_inner().expect("no evaluation panicked");
        Linear { encoder, weights: best.iter().map(|&weight| weight as f32).collect() }
    }
}

struct Loss<'a> {
    data: &'a Dataset,
    weights: &'a [f32],
    encoded: Vec<f32>,
    width: usize,
    total_weight: f64,
    l2: f64,
    /// The solver asks for the cost and the gradient of each point apart; one pass gives both.
    latest: Mutex<(Vec<f64>, f64, Vec<f64>)>,
    best: Mutex<(f64, Vec<f64>)>,
}

impl Loss<'_> {
    fn evaluate(&self, point: &[f64]) -> (f64, Vec<f64>) {
        if let (at, cost, gradient) = &*self.latest.lock().expect("no evaluation panicked")
            && at == point
        {
            return (*cost, gradient.clone());
        }
        let parts: Vec<_> = (0..self.data.rows().div_ceil(CHUNK))
            .into_par_iter()
            .map(|chunk| {
                vectorized(
                    #[inline(always)]
                    || self.chunk_loss(chunk, point),
                )
            })
            .collect();
        let penalised =
            |index: usize| if index % (self.width + 1) == self.width { 0.0 } else { point[index] };
        let mut gradient: Vec<f64> = (0..point.len()).map(|index| self.l2 * penalised(index)).collect();
        let mut cost = (0..point.len()).map(|index| self.l2 * penalised(index).powi(2) / 2.0).sum::<f64>();
        for (part_cost, part_gradient) in parts {
            cost += part_cost;
            gradient.iter_mut().zip(part_gradient).for_each(|(total, part)| *total += part);
        }
        cost /= self.total_weight;
        gradient.iter_mut().for_each(|slope| *slope /= self.total_weight);
        let mut best = self.best.lock().expect("no evaluation panicked");
        if cost < best.0 {
            *best = (cost, point.to_vec());
        }
        *self.latest.lock().expect("no evaluation panicked") = (point.to_vec(), cost, gradient.clone());
        (cost, gradient)
    }

    #[inline(always)]
    fn chunk_loss(&self, chunk: usize, point: &[f64]) -> (f64, Vec<f64>) {
        crate::stop::check();
        let first_scored = self.data.classes - self.data.outputs();
        let (mut cost, mut gradient) = (0.0, vec![0.0; point.len()]);
        let mut scores = vec![0.0; self.data.classes];
        let mut row = vec![1.0; self.width + 1];
        for (encoded, index) in
            self.encoded[chunk * CHUNK * self.width..].chunks(self.width).take(CHUNK).zip(chunk * CHUNK..)
        {
            let (label, weight) = (self.data.labels[index] as usize, f64::from(self.weights[index]));
            row.iter_mut().zip(encoded).for_each(|(wide, &value)| *wide = value.into());
            scores[0] = 0.0;
            for (score, weights) in scores[first_scored..].iter_mut().zip(point.chunks(row.len())) {
                *score = dot(&row, weights);
            }
            softmax(&mut scores);
            cost -= weight * scores[label].max(f64::MIN_POSITIVE).ln();
            scores[label] -= 1.0;
            for (residual, slopes) in scores[first_scored..].iter().zip(gradient.chunks_mut(row.len())) {
                for (slope, value) in slopes.iter_mut().zip(&row) {
                    *slope += weight * residual * value;
                }
            }
        }
        (cost, gradient)
    }
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_groups, a_rest), (b_groups, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for (a, b) in a_groups.iter().zip(b_groups) {
        for lane in 0..8 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

impl CostFunction for &Loss<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> std::result::Result<f64, argmin::core::Error> {
        Ok(self.evaluate(point).0)
    }
}

impl Gradient for &Loss<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> std::result::Result<Vec<f64>, argmin::core::Error> {
        Ok(self.evaluate(point).1)
    }
}
