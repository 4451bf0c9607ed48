//! LogitBoost with a linear weak learner. Each round fits the working response by one sweep of
//! weighted ridge regression over the columns; the rounds sum to one linear model.

use rayon::prelude::*;

use super::encoder::Scaling;
use super::{Encoder, Linear};
use crate::learner::Task;
use crate::trees::logitboost_derivatives;
use crate::{Matrix, Result, Settings, probabilities};

#[derive(Debug, Clone)]
pub(crate) struct LinearBoosting {
    rounds: usize,
    rate: f32,
    l2: f64,
}

impl LinearBoosting {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            rounds: settings.number("trees", 100, 1..=100_000)?,
            rate: settings.number("rate", 0.3, 1e-6..=1.0)?,
            l2: settings.number("l2", 1.0, 0.0..=1e9)?,
        })
    }

    pub fn fit(&self, Task { data, weights, .. }: Task) -> Linear {
        let encoder = Encoder::fit(data, weights, Scaling::Standard);
        let mut columns =
            Matrix::from_rows(&encoder.encode_all(&data.features), encoder.width()).into_columns();
        columns.push(vec![1.0; data.rows()]);
        let (classes, outputs) = (data.classes, data.outputs());
        let mut coefficients = vec![0.0; columns.len() * outputs];
        let mut margins = vec![0.0; data.rows() * outputs];
        for _ in 0..self.rounds {
            crate::stop::check();
            let fitted = probabilities(&margins, outputs);
            let steps: Vec<Vec<f32>> = coefficients
                .par_chunks_mut(columns.len())
                .enumerate()
                .map(|(output, coefficients)| {
                    let class = classes - outputs + output;
                    let derivatives = |row: usize| {
                        let target = f32::from(data.labels[row] as usize == class);
                        logitboost_derivatives(fitted[row * classes + class] as f32, target, weights[row])
                    };
                    let (gradients, hessians): (Vec<f32>, Vec<f32>) =
                        (0..data.rows()).map(derivatives).unzip();
                    self.sweep(&columns, &gradients, &hessians, coefficients)
                })
                .collect();
            for (index, margin) in margins.iter_mut().enumerate() {
                *margin += steps[index % outputs][index / outputs];
            }
        }
        Linear { encoder, weights: coefficients }
    }

    /// Adds one round to `coefficients` and returns what it adds to each row's score.
    fn sweep(
        &self,
        columns: &[Vec<f32>],
        gradients: &[f32],
        hessians: &[f32],
        coefficients: &mut [f32],
    ) -> Vec<f32> {
        let mut fitted = vec![0.0; gradients.len()];
        for (column, coefficient) in columns.iter().zip(coefficients).rev() {
            let (mut slope, mut curvature) = (0.0, self.l2 + 1e-9);
            for (((x, g), h), f) in column.iter().zip(gradients).zip(hessians).zip(&fitted) {
                slope += f64::from(x * (g + h * f));
                curvature += f64::from(h * x * x);
            }
            let step = (-slope / curvature) as f32;
            fitted.iter_mut().zip(column).for_each(|(f, x): (&mut f32, _)| *f += step * x);
            *coefficient += self.rate * step;
        }
        fitted.iter().map(|f| f * self.rate).collect()
    }
}
