//! The derivatives of each booster's loss.

use std::ops::Range;

use super::BLOCK;
use super::params::Algorithm;
use crate::Dataset;
use crate::simd::{exp, sigmoid};

pub(super) type Lanes = [f32; BLOCK];

/// The gradient and hessian of LogitBoost: a weighted working response, clipped as Friedman,
/// Hastie and Tibshirani advise.
#[inline(always)]
pub(crate) fn logitboost_derivatives(probability: f32, target: f32, weight: f32) -> (f32, f32) {
    let curvature = (probability * (1.0 - probability)).max(1e-7);
    (weight * (probability - target).max(-4.0 * curvature).min(4.0 * curvature), weight * curvature)
}

pub(super) struct Rows<'a> {
    pub data: &'a Dataset,
    pub weights: &'a [f32],
    pub algorithm: Algorithm,
    pub outputs: usize,
    /// Added to AdaBoost's exponents to keep its weights near 1.
    pub exponent_shift: f32,
}

impl Rows<'_> {
    #[inline(always)]
    fn of_block(&self, block: usize) -> Range<usize> {
        block * BLOCK..self.weights.len().min((block + 1) * BLOCK)
    }

    #[inline(always)]
    pub fn fit(&self, block: usize, margins: &[Lanes], fitted: &mut [Lanes]) {
        if self.algorithm == Algorithm::AdaBoost {
            let rows = self.of_block(block);
            for (lane, (&label, weight)) in
                self.data.labels[rows.clone()].iter().zip(&self.weights[rows]).enumerate()
            {
                let support = if self.outputs == 1 {
                    margins[0][lane] * (label as f32 - 0.5)
                } else {
                    margins[label as usize][lane]
                };
                fitted[0][lane] = weight * exp(self.exponent_shift - support);
            }
        } else if let ([margins], [fitted]) = (margins, &mut *fitted) {
            for lane in 0..BLOCK {
                fitted[lane] = sigmoid(margins[lane]);
            }
        } else {
            softmax(margins, fitted);
        }
    }

    /// Gradients and hessians of one output for one block; zero beyond the last row.
    #[inline(always)]
    pub fn derivatives(&self, block: usize, output: usize, fitted: &[Lanes]) -> [Lanes; 2] {
        let spread = self.hessian_factor();
        let first = if self.outputs == 1 { 1.0 } else { 0.0 };
        match self.algorithm {
            Algorithm::AdaBoost => self.each(block, output, &fitted[0], |boosted, target, _| {
                (boosted * (first - target * (1.0 + first)), boosted)
            }),
            Algorithm::Gbm => {
                self.each(block, output, &fitted[output], |p, target, weight| (weight * (p - target), weight))
            }
            Algorithm::LogitBoost => self.each(block, output, &fitted[output], |p, target, weight| {
                let (gradient, hessian) = logitboost_derivatives(p, target, weight);
                (gradient, hessian * spread)
            }),
            _ => self.each(block, output, &fitted[output], |p, target, weight| {
                (weight * (p - target), weight * p * (1.0 - p) * spread)
            }),
        }
    }

    /// Classes step at once, so each takes (K - 1) / K of its own Newton step.
    pub fn hessian_factor(&self) -> f32 {
        if self.outputs == 1 { 1.0 } else { self.outputs as f32 / (self.outputs as f32 - 1.0) }
    }

    #[inline(always)]
    pub fn each(
        &self,
        block: usize,
        output: usize,
        fitted: &Lanes,
        derive: impl Fn(f32, f32, f32) -> (f32, f32),
    ) -> [Lanes; 2] {
        let (rows, class) = (self.of_block(block), (self.data.classes - self.outputs + output) as u32);
        let [mut gradients, mut hessians] = [[0.0; BLOCK]; 2];
        let inputs = fitted.iter().zip(&self.data.labels[rows.clone()]).zip(&self.weights[rows]);
        for ((gradient, hessian), ((&fitted, &label), &weight)) in
            gradients.iter_mut().zip(&mut hessians).zip(inputs)
        {
            (*gradient, *hessian) = derive(fitted, if label == class { 1.0 } else { 0.0 }, weight);
        }
        [gradients, hessians]
    }
}

#[inline(always)]
fn softmax(margins: &[Lanes], probabilities: &mut [Lanes]) {
    let (mut highest, mut total) = ([f32::MIN; BLOCK], [0.0; BLOCK]);
    for margins in margins {
        for lane in 0..BLOCK {
            highest[lane] = if margins[lane] > highest[lane] { margins[lane] } else { highest[lane] };
        }
    }
    for (margins, probabilities) in margins.iter().zip(probabilities.iter_mut()) {
        for lane in 0..BLOCK {
            probabilities[lane] = exp(margins[lane] - highest[lane]);
            total[lane] += probabilities[lane];
        }
    }
    for probabilities in probabilities {
        for lane in 0..BLOCK {
            probabilities[lane] /= total[lane];
        }
    }
}
