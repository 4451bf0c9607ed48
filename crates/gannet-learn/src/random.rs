//! Seeded randomness that does not depend on the order in which threads run.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

/// Scrambles a seed and a key into 64 evenly spread bits.
#[inline]
pub fn mix(seed: u64, key: u64) -> u64 {
    let mut bits = (seed.wrapping_add(1)).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ key;
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ (bits >> 31)
}

/// A number in `[0, 1)` fixed by a seed and a key.
pub fn uniform(seed: u64, key: u64) -> f64 {
    (mix(seed, key) >> 11) as f64 / (1u64 << 53) as f64
}

/// Like [`mix`], in 32 bits, for vector lanes.
#[inline(always)]
pub(crate) fn mix32(seed: u32, key: u32) -> u32 {
    let mut bits = key.wrapping_add(seed).wrapping_mul(0x9E37_79B1);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x85EB_CA6B);
    bits ^ (bits >> 13)
}

pub(crate) fn generator(seed: u64) -> Pcg64Mcg {
    Pcg64Mcg::seed_from_u64(seed)
}

/// The numbers below `count` in a seeded random order.
pub fn permutation(count: usize, seed: u64) -> Vec<u32> {
    let mut order: Vec<u32> = (0..count as u32).collect();
    order.shuffle(&mut generator(seed));
    order
}
