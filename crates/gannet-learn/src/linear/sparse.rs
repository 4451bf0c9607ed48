//! Logistic regression over millions of hashed, binary features, fitted by AdaGrad.
//!
//! Rows are asked for one at a time, so their features need never be stored.

use crate::random::{mix, permutation};
use crate::simd::{prefetch, sigmoid};

/// Labelled rows whose features are indices into a weight table.
pub trait SparseRows {
    /// The number of rows.
    fn count(&self) -> usize;

    /// Appends the features of `row`, and returns whether it is positive and its weight.
    fn read(&self, row: usize, features: &mut Vec<u32>) -> (bool, f32);

    /// A hint that one row will be read `soon` and another `later`.
    fn expect(&self, _soon: usize, _later: usize) {}
}

/// The settings of a sparse logistic regression.
#[derive(Debug, Clone, Copy)]
pub struct SparseLogistic {
    /// Passes over the rows.
    pub epochs: u32,
    /// AdaGrad's step size.
    pub rate: f32,
    /// What each feature's sum of squared gradients starts at. Higher trusts rare features less.
    pub caution: f32,
}

impl SparseLogistic {
    /// The factor on the sum of a row's weights, which gives every row unit length.
    #[inline]
    pub fn row_scale(features: usize) -> f32 {
        1.0 / (features.max(1) as f32).sqrt()
    }

    /// Fits a weight for each of `buckets` features. There is no intercept: give every row a
    /// common feature for one.
    pub fn fit(&self, rows: &impl SparseRows, buckets: usize, seed: u64) -> Vec<f32> {
        // A weight lies beside its squared gradients, so that one cache miss fetches both.
        let mut table = vec![[0.0, self.caution]; buckets];
        let (mut features, mut upcoming) = (Vec::new(), Vec::new());
        let mut pending = (false, 0.0);
        for epoch in 0..self.epochs {
            crate::stop::check();
            // A falling rate settles the weights, so the last rows seen count no more than others.
            let order = permutation(rows.count(), mix(seed, epoch.into()));
            for (position, &row) in order.iter().enumerate() {
                let ahead = |distance: usize| order.get(position + distance).map_or(0, |&row| row as usize);
                rows.expect(ahead(3), ahead(8));
                upcoming.clear();
                let next = rows.read(row as usize, &mut upcoming);
                upcoming.iter().for_each(|&feature| prefetch(&table, feature as usize));
                let progress = (epoch as f32 + position as f32 / order.len() as f32) / self.epochs as f32;
                step(&mut table, &features, pending, self.rate * (1.0 - 0.9 * progress));
                std::mem::swap(&mut features, &mut upcoming);
                pending = next;
            }
        }
        table.into_iter().map(|[weight, _]| weight).collect()
    }
}

fn step(table: &mut [[f32; 2]], features: &[u32], (is_positive, weight): (bool, f32), rate: f32) {
    let scale = SparseLogistic::row_scale(features.len());
    let (groups, rest) = features.as_chunks::<4>();
    let mut sums = [0.0; 4];
    for group in groups {
        sums.iter_mut().zip(group).for_each(|(sum, &feature)| *sum += table[feature as usize][0]);
    }
    let total =
        sums.iter().sum::<f32>() + rest.iter().map(|&feature| table[feature as usize][0]).sum::<f32>();
    let residual = sigmoid(total * scale) - f32::from(is_positive);
    // Most rows are soon right by a wide margin, and their updates would change nothing.
    if residual.abs() < 0.002 {
        return;
    }
    let gradient = residual * weight * scale;
    for &feature in features {
        let [weight, squares] = &mut table[feature as usize];
        *squares += gradient * gradient;
        *weight -= rate * gradient / squares.sqrt();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Marked;

    impl SparseRows for Marked {
        fn count(&self) -> usize {
            2000
        }

        fn read(&self, row: usize, features: &mut Vec<u32>) -> (bool, f32) {
            let is_positive = row.is_multiple_of(3);
            features.extend([u32::from(is_positive), 2 + (mix(0, row as u64) % 50) as u32]);
            (is_positive, 1.0)
        }
    }

    #[test]
    fn finds_the_telling_features_among_noise() {
        let weights = SparseLogistic { epochs: 3, rate: 0.5, caution: 0.1 }.fit(&Marked, 64, 0);
        assert!(weights[0] < -3.0 && weights[1] > 3.0, "{weights:?}");
        assert!(weights[2..].iter().all(|weight| weight.abs() < 1.5), "{weights:?}");
    }
}
