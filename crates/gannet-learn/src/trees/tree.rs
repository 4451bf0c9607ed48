//! One tree over binned features, and the two ways to run it: a row, or a block of rows.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use super::BLOCK;
use super::params::{DEEPEST, DEEPEST_OBLIVIOUS, MOST_LEAVES};
use crate::Result;
use crate::error::consistent;

/// The bins of [`BLOCK`] rows, by feature.
pub(super) trait Block {
    fn column(&self, feature: u32) -> &[u8; BLOCK];
}

impl Block for Vec<[u8; BLOCK]> {
    #[inline(always)]
    fn column(&self, feature: u32) -> &[u8; BLOCK] {
        &self[feature as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    /// Bins above `bin` go right.
    MissingLeft,
    /// Bins above `bin` go right, and so do missing values.
    MissingRight,
    /// The bins of a set go right.
    Among,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Test {
    pub feature: u32,
    pub bin: u8,
    pub kind: Kind,
    pub set: u16,
}

impl Test {
    /// A shift and a limit that make a threshold one signed comparison, as vector units prefer.
    /// Taking one more off wraps the missing bin round to the top.
    #[inline(always)]
    fn signed(self) -> (u8, i8) {
        let shift = 128 - u8::from(self.kind == Kind::MissingRight);
        (shift, self.bin.wrapping_add(shift) as i8)
    }

    #[inline(always)]
    fn is_above(self, bin: u8) -> bool {
        let (shift, limit) = self.signed();
        bin.wrapping_add(shift) as i8 > limit
    }

    /// Whether each bin goes right.
    pub fn table(self, categories: &[u8]) -> [bool; 256] {
        let mut table = std::array::from_fn(|bin| self.kind != Kind::Among && self.is_above(bin as u8));
        categories.iter().for_each(|&bin| table[usize::from(bin)] = true);
        table
    }
}

/// A test, with the first leaf under it and the first under its right child.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Fork {
    pub test: Test,
    pub first_leaf: u16,
    pub right_leaf: u16,
}

/// The questions of a tree. Leaves are numbered from left to right.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Shape {
    /// Parents first and left before right; in an oblivious tree, one for each depth.
    pub forks: Vec<Fork>,
    pub sets: Vec<Vec<u8>>,
    pub oblivious: bool,
}

/// A place in a tree: the next fork, and the leaves still within reach.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub fork: usize,
    pub first: usize,
    pub end: usize,
}

impl Place {
    #[inline(always)]
    pub fn is_leaf(self) -> bool {
        self.end - self.first == 1
    }
}

impl Shape {
    pub fn push(&mut self, test: Test, categories: Vec<u8>) -> usize {
        let set = if test.kind == Kind::Among { self.sets.len() as u16 } else { 0 };
        self.sets.extend((test.kind == Kind::Among).then_some(categories));
        self.forks.push(Fork { test: Test { set, ..test }, first_leaf: 0, right_leaf: 0 });
        self.forks.len() - 1
    }

    #[inline(always)]
    pub fn leaves(&self) -> usize {
        if self.oblivious { 1 << self.forks.len() } else { self.forks.len() + 1 }
    }

    #[inline(always)]
    pub fn root(&self) -> Place {
        Place { fork: 0, first: 0, end: self.leaves() }
    }

    #[inline(always)]
    pub fn child(&self, Place { fork, first, end }: Place, right: bool) -> Place {
        let (middle, skipped) = match self.oblivious {
            true => ((first + end) / 2, 1),
            false => (self.forks[fork].right_leaf.into(), usize::from(self.forks[fork].right_leaf) - first),
        };
        Place {
            fork: fork + select_unpredictable(right, skipped, 1),
            first: select_unpredictable(right, middle, first),
            end: select_unpredictable(right, end, middle),
        }
    }

    /// The child that a row goes to, given its bin for each feature.
    #[inline(always)]
    pub fn step(&self, place: Place, bin_of: impl Fn(u32) -> u8) -> Place {
        let test = self.forks[place.fork].test;
        let bin = bin_of(test.feature);
        let right = if test.kind == Kind::Among {
            self.sets[usize::from(test.set)].contains(&bin)
        } else {
            test.is_above(bin)
        };
        self.child(place, right)
    }

    #[inline(always)]
    pub fn leaf(&self, bin_of: impl Fn(u32) -> u8) -> usize {
        let mut place = self.root();
        while !place.is_leaf() {
            place = self.step(place, &bin_of);
        }
        place.first
    }

    /// The leaf of each of the first `ROWS` rows of a block.
    #[inline(always)]
    pub fn block_leaves<const ROWS: usize>(&self, block: &impl Block) -> [u16; ROWS] {
        let mut leaves = [0; ROWS];
        if self.leaves() <= 256 {
            leaves
                .iter_mut()
                .zip(self.narrow_leaves::<ROWS>(block))
                .for_each(|(wide, leaf)| *wide = leaf.into());
            return leaves;
        }
        // Rows advance side by side, so that the processor overlaps their chains of loads.
        let mut places = [self.root(); ROWS];
        let mut is_moving = true;
        while std::mem::take(&mut is_moving) {
            for (row, place) in places.iter_mut().enumerate().filter(|(_, place)| !place.is_leaf()) {
                *place = self.step(*place, |feature| block.column(feature)[row]);
                is_moving = true;
            }
        }
        places.map(|place| place.first as u16)
    }

    /// Asks every question of every row, in vector lanes.
    #[inline(always)]
    fn narrow_leaves<const ROWS: usize>(&self, block: &impl Block) -> [u8; ROWS] {
        let mut leaves = [0u8; ROWS];
        let mut listed = [0; ROWS];
        if self.oblivious {
            for fork in &self.forks {
                let (column, shift, limit) = self.question(fork.test, block, &mut listed);
                for row in 0..ROWS {
                    leaves[row] = leaves[row].wrapping_add(leaves[row])
                        + u8::from(column[row].wrapping_add(shift) as i8 > limit);
                }
            }
            return leaves;
        }
        // A row holds the first leaf that it can still reach, counted from the fork's first leaf. That is
        // 0 at the fork, and for rows elsewhere it is, or wraps round to, more than any step from there.
        let mut origin = 0;
        for fork in &self.forks {
            let (column, shift, limit) = self.question(fork.test, block, &mut listed);
            let (first, step) = (fork.first_leaf as u8, (fork.right_leaf - fork.first_leaf) as u8);
            let advance = first - std::mem::replace(&mut origin, first);
            for row in 0..ROWS {
                let step = select_unpredictable(column[row].wrapping_add(shift) as i8 > limit, step, 0);
                leaves[row] = leaves[row].wrapping_sub(advance).max(step);
            }
        }
        for leaf in &mut leaves {
            *leaf = leaf.wrapping_add(origin);
        }
        leaves
    }

    /// The bytes that `test` reads, with the shift and the limit of [`Test::signed`].
    #[inline(always)]
    fn question<'b, const ROWS: usize>(
        &self,
        test: Test,
        block: &'b impl Block,
        listed: &'b mut [u8; ROWS],
    ) -> (&'b [u8; ROWS], u8, i8) {
        let column: &[u8; ROWS] = &block.column(test.feature).as_chunks().0[0];
        if test.kind != Kind::Among {
            let (shift, limit) = test.signed();
            return (column, shift, limit);
        }
        *listed = [0; ROWS];
        for &category in &self.sets[usize::from(test.set)] {
            for row in 0..ROWS {
                listed[row] |= u8::from(column[row] == category);
            }
        }
        (listed, 0, 0)
    }

    fn validate(&self, features: usize) -> Result<()> {
        let is_known = |test: Test| {
            (test.feature as usize) < features
                && (test.kind != Kind::Among || usize::from(test.set) < self.sets.len())
        };
        consistent(self.forks.iter().all(|fork| is_known(fork.test)), "a tree tests an unknown feature")?;
        let is_sound = match self.oblivious {
            true => self.forks.len() <= DEEPEST_OBLIVIOUS,
            false => self.forks.len() < MOST_LEAVES && self.is_well_nested(self.root(), DEEPEST),
        };
        consistent(is_sound, "a tree is malformed")
    }

    fn is_well_nested(&self, place: Place, depth_left: usize) -> bool {
        place.is_leaf() || {
            let Fork { first_leaf, right_leaf, .. } = self.forks[place.fork];
            depth_left > 0
                && usize::from(first_leaf) == place.first
                && (place.first + 1..place.end).contains(&right_leaf.into())
                && [false, true]
                    .iter()
                    .all(|&right| self.is_well_nested(self.child(place, right), depth_left - 1))
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Tree {
    pub shape: Shape,
    /// The first output that the leaves add to.
    pub output: u32,
    /// For each leaf, what it adds to one output or to every output.
    pub values: Vec<f32>,
    /// For each leaf, the hessian of its training rows.
    pub covers: Vec<f32>,
}

impl Tree {
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.values.len() / self.covers.len()
    }

    /// Adds the tree's values to the first `ROWS` of a block's scores, which lie output by output.
    #[inline(always)]
    pub fn add_to_block<const ROWS: usize>(&self, block: &impl Block, scores: &mut [[f32; BLOCK]]) {
        let width = self.width();
        if width == 1 && self.values.len() <= 256 {
            let mut values = [0.0; 256];
            values[..self.values.len()].copy_from_slice(&self.values);
            let leaves = self.shape.narrow_leaves::<ROWS>(block);
            for (score, leaf) in scores[self.output as usize].iter_mut().zip(leaves) {
                *score += values[usize::from(leaf)];
            }
            return;
        }
        let leaves = self.shape.block_leaves::<ROWS>(block);
        for (offset, scores) in scores[self.output as usize..][..width].iter_mut().enumerate() {
            for (score, &leaf) in scores.iter_mut().zip(&leaves) {
                *score += self.values[usize::from(leaf) * width + offset];
            }
        }
    }

    pub fn validate(&self, features: usize, outputs: usize) -> Result<()> {
        self.shape.validate(features)?;
        let leaves = self.shape.leaves();
        let is_sized = self.covers.len() == leaves
            && (self.values.len() == leaves || self.values.len() == leaves * outputs);
        consistent(
            is_sized && self.output as usize + self.width() <= outputs,
            "a tree's leaves do not fit its shape",
        )?;
        consistent(
            self.values.iter().chain(&self.covers).all(|number| number.is_finite()),
            "a leaf is not finite",
        )
    }
}
