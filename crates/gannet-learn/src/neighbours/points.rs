//! The rows that are searched, laid out for vector lanes.

use rayon::prelude::*;

use super::BOXED;
use crate::random::mix;

/// Rows of finite values, with their columns in order of falling variance.
#[derive(Debug)]
pub(crate) struct Points {
    values: Vec<f32>,
    pub(super) width: usize,
    /// The given columns that it keeps.
    pub(super) order: Vec<usize>,
    hashes: Vec<u64>,
}

impl Points {
    pub fn new(values: Vec<f32>, given: usize) -> Self {
        let rows = values.len() / given;
        let (mut sums, first) = (vec![[0.0; 2]; given], &values[..given]);
        for row in values.chunks_exact(given) {
            for (([sum, squares], value), first) in sums.iter_mut().zip(row).zip(first) {
                let offset = f64::from(value - first);
                (*sum, *squares) = (*sum + offset, *squares + offset * offset);
            }
        }
        let variance = |column: usize| sums[column][1] - sums[column][0].powi(2) / rows as f64;
        let mut order: Vec<usize> = (0..given).filter(|&column| sums[column][1] > 0.0).collect();
        order.sort_by(|&a, &b| variance(b).total_cmp(&variance(a)));
        Self::arranged(&values, given, order)
    }

    pub(super) fn arranged(values: &[f32], given: usize, order: Vec<usize>) -> Self {
        let width = order.len().next_multiple_of(BOXED).max(BOXED);
        let mut sorted = vec![0.0; values.len() / given * width];
        let hashes = sorted
            .par_chunks_mut(width)
            .zip(values.par_chunks(given))
            .map(|(sorted, row)| {
                sorted.iter_mut().zip(&order).for_each(|(value, &column)| *value = row[column] + 0.0);
                sorted.as_chunks::<2>().0.iter().fold(0, |hash, &pair| mix(hash, bytemuck::cast(pair)))
            })
            .collect();
        Self { values: sorted, width, order, hashes }
    }

    #[inline(always)]
    pub(super) fn row(&self, row: u32) -> &[f32] {
        &self.values[row as usize * self.width..][..self.width]
    }

    /// The squared Euclidean distance.
    #[inline(always)]
    pub fn distance(&self, a: u32, b: u32) -> f64 {
        self.distance_from(self.row(a), b)
    }

    #[inline(always)]
    pub(super) fn distance_from(&self, a: &[f32], b: u32) -> f64 {
        let mut sums = [0.0; BOXED];
        for (a, b) in a.as_chunks::<BOXED>().0.iter().zip(self.row(b).as_chunks::<BOXED>().0) {
            for lane in 0..BOXED {
                sums[lane] += (f64::from(a[lane]) - f64::from(b[lane])).powi(2);
            }
        }
        sums.iter().sum()
    }

    /// The positions in `rows` of each set of equal rows. Many copies then cost no more than one.
    pub(super) fn equal_sets(&self, rows: &[u32]) -> Vec<Vec<u32>> {
        let mut order: Vec<u32> = (0..rows.len() as u32).collect();
        order.par_sort_by_key(|&at| self.hashes[rows[at as usize] as usize]);
        order
            .chunk_by(|&a, &b| self.row(rows[a as usize]) == self.row(rows[b as usize]))
            .map(<[u32]>::to_vec)
            .collect()
    }
}
