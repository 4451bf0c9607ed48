//! Gradients and hessians as integers.
//!
//! A row's two derivatives share one 64-bit word, so one addition sums both. Units are set so
//! that the sum over all rows just fits, and rounding is random, so sums stay unbiased.

use crate::random::mix32;

/// A gradient in the high half and a hessian in the low half.
pub(super) type Pair = i64;

/// What one integer step is worth.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Units {
    gradient: f32,
    hessian: f32,
}

impl Units {
    /// Units for rows whose absolute gradients and whose hessians have these sums.
    pub fn for_totals([gradient, hessian]: [f64; 2]) -> Self {
        let unit = |total: f64| (total / f64::from(1 << 30)).max(1e-30) as f32;
        Self { gradient: unit(gradient), hessian: unit(hessian) }
    }

    /// The gradient and hessian that `pair` stands for.
    #[inline(always)]
    pub fn value(self, pair: Pair) -> (f32, f32) {
        ((pair >> 32) as i32 as f32 * self.gradient, pair as i32 as f32 * self.hessian)
    }

    /// Rounds the derivatives of rows from `first_row` on. Rows outside a random `sample` get zero.
    #[inline(always)]
    pub fn quantise(
        self,
        gradients: &[f32],
        hessians: &[f32],
        first_row: usize,
        sample: f32,
        seed: u64,
        out: &mut [Pair],
    ) {
        let (per_gradient, per_hessian) = (1.0 / self.gradient, 1.0 / self.hessian);
        let kept_below = (sample * 65536.0) as u32;
        for (index, ((pair, gradient), hessian)) in out.iter_mut().zip(gradients).zip(hessians).enumerate() {
            let noise = mix32(seed as u32, (first_row + index) as u32);
            let dither = (noise >> 16) as i32 as f32 / 65536.0;
            let size = round_down(gradient.abs() * per_gradient + dither);
            let high = if *gradient < 0.0 { -size } else { size };
            let low = round_down(hessian * per_hessian + dither);
            *pair =
                if noise & 0xFFFF < kept_below { i64::from(high) << 32 | i64::from(low as u32) } else { 0 };
        }
    }
}

/// The integer part of a number from 0 to 2^31. Unlike `as`, this vectorises.
#[inline(always)]
fn round_down(value: f32) -> i32 {
    let bits = value.to_bits();
    let shift = 158u32.wrapping_sub(bits >> 23);
    if shift < 32 { ((bits << 8 | 1 << 31) >> shift) as i32 } else { 0 }
}

/// One output's integer derivatives for one tree.
#[derive(Default)]
pub(super) struct Gradients {
    pub pairs: Vec<Pair>,
    pub units: Units,
    pub total: Pair,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_down_matches_a_cast() {
        for value in [0.0, 1e-20, 0.999, 1.0, 1.5, 2.0, 12_345.678, 16_777_216.0, 1.1e9] {
            assert_eq!(round_down(value), value as i32);
        }
    }

    #[test]
    fn sums_of_values_far_below_one_unit_stay_unbiased() {
        let units = Units::for_totals([f64::from(1 << 30); 2]);
        let mut pairs = vec![0; 100_000];
        units.quantise(&vec![-0.05; 100_000], &vec![0.02; 100_000], 0, 1.0, 9, &mut pairs);
        let (gradient, hessian) = units.value(pairs.iter().sum());
        assert!(
            (gradient + 5000.0).abs() < 200.0 && (hessian - 2000.0).abs() < 150.0,
            "{gradient} {hessian}"
        );
    }
}
