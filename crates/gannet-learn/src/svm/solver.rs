//! The dual problem of two classes, by sequential minimal optimisation.
//!
//! Each round solves the few hundred points that most violate optimality among themselves, with
//! second-order pair selection (Fan, Chen and Lin, 2005), and then brings every point's residual up
//! to date. Only that last step needs whole kernel rows, which a cache of bounded size keeps.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::kernel::{Across, Kernel, blocks};
use crate::simd::{highest, place_of, vectorized};

const WORKING_SET: usize = 512;
const STEPS_A_ROUND: usize = 100 * WORKING_SET;
const MOST_ROUNDS: usize = 5000;
/// Kernel rows that are worked out together.
const ROWS_AT_ONCE: usize = 16;

pub(super) struct Problem<'p> {
    pub kernel: Kernel,
    pub points: Vec<&'p [f32]>,
    /// Each coefficient lies between zero and its bound, whose sign is its point's class.
    pub bounds: Vec<f64>,
    pub tolerance: f64,
    pub cache_bytes: usize,
}

/// Kernel rows by point. The oldest makes room for the newest.
struct Cache {
    rows: Vec<Vec<f32>>,
    held: VecDeque<usize>,
    most: usize,
}

impl Cache {
    fn load(&mut self, wanted: &[usize], row: impl Fn(usize) -> Vec<f32> + Sync) {
        let absent: Vec<usize> =
            wanted.iter().copied().filter(|&point| self.rows[point].is_empty()).collect();
        while self.held.len() + absent.len() > self.most
            && let Some(oldest) = self.held.pop_front()
        {
            match wanted.contains(&oldest) {
                true => self.held.push_back(oldest),
                false => self.rows[oldest] = Vec::new(),
            }
        }
        let rows: Vec<Vec<f32>> = absent.par_iter().map(|&point| row(point)).collect();
        absent.iter().zip(rows).for_each(|(&point, row)| self.rows[point] = row);
        self.held.extend(absent);
    }
}

impl Problem<'_> {
    /// Each point's signed coefficient, and the intercept.
    pub fn solve(&self) -> (Vec<f64>, f64) {
        let (count, width) = (self.points.len(), self.points[0].len());
        let all: Vec<Across> = blocks(self.points.iter().copied(), width);
        let most = (self.cache_bytes / (4 * count)).max(ROWS_AT_ONCE);
        let mut cache = Cache { rows: vec![Vec::new(); count], held: VecDeque::new(), most };
        // A residual is the point's class less its score without the intercept.
        let (mut coefficients, mut residuals): (Vec<f64>, Vec<f64>) =
            self.bounds.iter().map(|bound| (0.0, bound.signum())).unzip();
        let mut working = Vec::new();
        for _ in 0..MOST_ROUNDS {
            crate::stop::check();
            let Some(gap) = self.select(&coefficients, &residuals, &mut working) else { break };
            let mut round = Round::new(self, &working, &coefficients, &residuals);
            vectorized(
                #[inline(always)]
                || round.optimise((0.1 * gap).max(0.5 * self.tolerance) as f32),
            );
            let changed =
                working.iter().zip(&round.coefficients).filter(|&(&point, &new)| new != coefficients[point]);
            let (points, changes): (Vec<usize>, Vec<f64>) =
                changed.map(|(&point, new)| (point, new - coefficients[point])).unzip();
            working.iter().zip(&round.coefficients).for_each(|(&point, &new)| coefficients[point] = new);
            if points.is_empty() {
                break;
            }
            for (points, changes) in points.chunks(ROWS_AT_ONCE).zip(changes.chunks(ROWS_AT_ONCE)) {
                cache.load(points, |point| self.kernel.row(self.points[point], &all));
                vectorized(
                    #[inline(always)]
                    || {
                        for (&point, change) in points.iter().zip(changes) {
                            let pairs = residuals.iter_mut().zip(&cache.rows[point]);
                            pairs.for_each(|(residual, &kernel)| *residual -= change * f64::from(kernel));
                        }
                    },
                );
            }
            // Points that moved are the likeliest to move again.
            working = points;
        }
        let intercept = self.intercept(&coefficients, &residuals);
        (coefficients, intercept)
    }

    fn can_rise(&self, point: usize, coefficients: &[f64]) -> bool {
        coefficients[point] < self.bounds[point].max(0.0)
    }

    fn can_fall(&self, point: usize, coefficients: &[f64]) -> bool {
        coefficients[point] > self.bounds[point].min(0.0)
    }

    /// Tops `working` up with the worst violators on each side. Returns the gap, unless it is closed.
    fn select(&self, coefficients: &[f64], residuals: &[f64], working: &mut Vec<usize>) -> Option<f64> {
        working.sort_by_key(|&point| {
            !(self.can_rise(point, coefficients) && self.can_fall(point, coefficients))
        });
        working.truncate(WORKING_SET * 3 / 4);
        let (each, mut gap) = ((WORKING_SET - working.len()) / 2, 0.0);
        for sign in [1.0, -1.0] {
            let can_move = |&point: &usize| match sign > 0.0 {
                true => self.can_rise(point, coefficients),
                false => self.can_fall(point, coefficients),
            };
            let mut keen: Vec<(f64, usize)> =
                (0..residuals.len()).filter(can_move).map(|point| (sign * residuals[point], point)).collect();
            if keen.len() > each {
                keen.select_nth_unstable_by(each, |a, b| b.0.total_cmp(&a.0));
                keen.truncate(each);
            }
            gap += keen.iter().map(|own| own.0).fold(f64::NEG_INFINITY, f64::max);
            working.extend(keen.iter().map(|own| own.1));
        }
        working.sort_unstable();
        working.dedup();
        (gap >= self.tolerance).then_some(gap)
    }

    /// The mean residual of the points on the margin, or else the middle of what the others allow.
    fn intercept(&self, coefficients: &[f64], residuals: &[f64]) -> f64 {
        let (mut sum, mut count, mut low, mut high) = (0.0, 0.0, f64::MIN, f64::MAX);
        for (point, &residual) in residuals.iter().enumerate() {
            match (self.can_rise(point, coefficients), self.can_fall(point, coefficients)) {
                (true, true) => (sum, count) = (sum + residual, count + 1.0),
                (true, false) => low = low.max(residual),
                _ => high = high.min(residual),
            }
        }
        if count > 0.0 { sum / count } else { (low + high) / 2.0 }
    }
}

/// A working set, solved with all other coefficients fixed.
struct Round<'p> {
    kernel: Kernel,
    points: Vec<&'p [f32]>,
    blocks: Vec<Across>,
    rows: Vec<Vec<f32>>,
    diagonal: Vec<f32>,
    bounds: Vec<f64>,
    coefficients: Vec<f64>,
    residuals: Vec<f32>,
    /// Zero where a coefficient can rise, or fall, and otherwise minus infinity.
    rising: Vec<f32>,
    falling: Vec<f32>,
}

impl<'p> Round<'p> {
    fn new(problem: &Problem<'p>, working: &[usize], coefficients: &[f64], residuals: &[f64]) -> Self {
        let points: Vec<&[f32]> = working.iter().map(|&point| problem.points[point]).collect();
        let own = |values: &[f64]| working.iter().map(|&point| values[point]).collect::<Vec<f64>>();
        let mut round = Self {
            kernel: problem.kernel,
            blocks: blocks(points.iter().copied(), points[0].len()),
            rows: vec![Vec::new(); points.len()],
            diagonal: points.iter().map(|point| problem.kernel.with_itself(point)).collect(),
            bounds: own(&problem.bounds),
            coefficients: own(coefficients),
            residuals: own(residuals).iter().map(|&residual| residual as f32).collect(),
            rising: vec![0.0; points.len()],
            falling: vec![0.0; points.len()],
            points,
        };
        (0..working.len()).for_each(|at| round.set(at, round.coefficients[at]));
        round
    }

    fn set(&mut self, at: usize, coefficient: f64) {
        let bar = |is_open: bool| if is_open { 0.0 } else { f32::NEG_INFINITY };
        self.coefficients[at] = coefficient;
        self.rising[at] = bar(coefficient < self.bounds[at].max(0.0));
        self.falling[at] = bar(coefficient > self.bounds[at].min(0.0));
    }

    fn load(&mut self, at: usize) {
        if self.rows[at].is_empty() {
            self.rows[at] = self.kernel.row(self.points[at], &self.blocks);
        }
    }

    #[inline(always)]
    fn optimise(&mut self, tolerance: f32) {
        const FLATTEST: f32 = 1e-12;
        let mut scores = vec![0.0; self.points.len()];
        for _ in 0..STEPS_A_ROUND {
            for ((score, residual), bar) in scores.iter_mut().zip(&self.residuals).zip(&self.falling) {
                *score = bar - residual;
            }
            let lowest = -highest(&scores);
            for ((score, residual), bar) in scores.iter_mut().zip(&self.residuals).zip(&self.rising) {
                *score = residual + bar;
            }
            let top = highest(&scores);
            let Some(up) = place_of(top, &scores).filter(|_| top - lowest >= tolerance) else { break };
            self.load(up);
            let others =
                self.residuals.iter().zip(&self.falling).zip(self.diagonal.iter().zip(&self.rows[up]));
            for (score, ((residual, bar), (own, shared))) in scores.iter_mut().zip(others) {
                let (slope, curve) = (top - residual, self.diagonal[up] + own - 2.0 * shared);
                *score = slope * slope.abs() / if curve > FLATTEST { curve } else { FLATTEST } + bar;
            }
            let Some(down) = place_of(highest(&scores), &scores) else { break };
            self.load(down);

            let curve = (self.diagonal[up] + self.diagonal[down] - 2.0 * self.rows[up][down]).max(FLATTEST);
            let (ceiling, floor) = (self.bounds[up].max(0.0), self.bounds[down].min(0.0));
            let rooms = [ceiling - self.coefficients[up], self.coefficients[down] - floor];
            let step = f64::from((top - self.residuals[down]) / curve).min(rooms[0]).min(rooms[1]);
            self.set(up, if step == rooms[0] { ceiling } else { self.coefficients[up] + step });
            self.set(down, if step == rooms[1] { floor } else { self.coefficients[down] - step });
            for ((residual, up), down) in self.residuals.iter_mut().zip(&self.rows[up]).zip(&self.rows[down])
            {
                *residual -= step as f32 * (up - down);
            }
        }
    }
}
