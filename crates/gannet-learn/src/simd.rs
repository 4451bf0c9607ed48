//! Run-time choice of vector instructions.
//!
//! Kernels are plain loops that the compiler vectorises once for each instruction set. None reorders
//! a sum, so every path gives the same bits, but for the fused multiply-add in networks.

use std::sync::LazyLock;

use pulp::Arch;

pub(crate) static ARCH: LazyLock<Arch> = LazyLock::new(|| match std::env::var("GANNET_SIMD").as_deref() {
    Ok("plain") => Arch::Scalar,
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
    _ => Arch::new(),
});

/// Runs `kernel` compiled for the widest instructions at hand.
///
/// Only code that is inlined gains, so mark the closure and its callees `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(kernel: impl FnOnce() -> R) -> R {
    ARCH.dispatch(kernel)
}

/// Starts loading the cache line of `items[index]`. An index past the end is harmless.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<T>(items: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither faults nor reads a value,
    // whatever the address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast());
    }
}

/// `e` to the power `x`, to about one part in a million, in a form that vectorises.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 0.693_359_4;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    // The lower bound keeps products of results clear of subnormal numbers, which are slow.
    let x = x.clamp(-40.0, 80.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    let r = x - power * LN_2_HIGH - power * LN_2_LOW;
    let tail = 1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0)));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * tail));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[inline(always)]
pub(crate) fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// Sums in sixteen fixed lanes.
#[inline(always)]
pub(crate) fn sum(values: &[f32]) -> f32 {
    let (groups, rest) = values.as_chunks::<16>();
    let mut lanes = [0.0; 16];
    for group in groups {
        for (lane, value) in lanes.iter_mut().zip(group) {
            *lane += value;
        }
    }
    lanes.iter().chain(rest).sum()
}

#[inline(always)]
pub(crate) fn highest(values: &[f32]) -> f32 {
    let higher = |a: f32, b: &f32| if *b > a { *b } else { a };
    let ((groups, rest), mut lanes) = (values.as_chunks::<16>(), [f32::NEG_INFINITY; 16]);
    for group in groups {
        lanes.iter_mut().zip(group).for_each(|(lane, value)| *lane = higher(*lane, value));
    }
    lanes.iter().chain(rest).fold(f32::NEG_INFINITY, higher)
}

#[inline(always)]
pub(crate) fn place_of(wanted: f32, values: &[f32]) -> Option<usize> {
    let holds = |group: &[f32; 16]| group.iter().fold(false, |any, &value| any | (value == wanted));
    let skipped = 16 * values.as_chunks::<16>().0.iter().take_while(|group| !holds(group)).count();
    Some(skipped + values[skipped..].iter().position(|&value| value == wanted)?)
}

/// The place of the first highest value, or 0 if all are NaN.
#[inline(always)]
pub(crate) fn place_of_highest(values: &[f32]) -> usize {
    place_of(highest(values), values).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_matches_the_standard_library() {
        for step in -3900..7900 {
            let x = step as f32 / 100.0;
            assert!((exp(x) / x.exp() - 1.0).abs() < 2e-6, "{x}");
        }
    }

    #[test]
    fn prefetching_anywhere_changes_nothing() {
        let items = vec![1u64, 2, 3];
        for index in [0, 3, usize::MAX / 16] {
            prefetch(&items, index);
        }
        assert_eq!(items, [1, 2, 3]);
    }
}
