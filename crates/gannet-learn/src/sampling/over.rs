//! Samplers that add rows.

use rand::RngExt;
use rayon::prelude::*;

use super::{Resampled, members, space};
use crate::neighbours::Index;
use crate::random::generator;
use crate::{Dataset, Error, Matrix, Result};

const NEIGHBOURS: usize = 5;

/// Every row, and random repeats that close `share` of each class's gap to the largest.
pub(super) fn repeated(data: &Dataset, share: f64, seed: u64) -> Vec<u32> {
    let (members, mut random) = (members(data), generator(seed));
    let largest = members.iter().map(Vec::len).max().unwrap_or(0);
    let mut rows: Vec<u32> = (0..data.rows() as u32).collect();
    for own in members.iter().filter(|own| !own.is_empty()) {
        let added = ((largest - own.len()) as f64 * share) as usize;
        rows.extend((0..added).map(|_| own[random.random_range(0..own.len() as u32) as usize]));
    }
    rows
}

/// A new row, `step` of the way from one row to a neighbour of its class.
struct Blend {
    from: u32,
    towards: u32,
    step: f32,
}

/// SMOTE, or ADASYN, which starts more often from rows that have other classes around them.
pub(super) fn synthesise(
    rows: &mut Resampled,
    is_adaptive: bool,
    class_names: &[String],
    seed: u64,
) -> Result<()> {
    let data = &rows.data;
    let (points, members, mut random) = (space::points(data), members(data), generator(seed));
    let largest = members.iter().map(Vec::len).max().unwrap_or(0);
    let mut kept: Vec<u32> = (0..data.rows() as u32).collect();
    let everyone = is_adaptive.then(|| Index::new(&points, &kept));
    let mut blends = Vec::new();
    for (class, own) in members.iter().enumerate().filter(|(_, own)| (1..largest).contains(&own.len())) {
        if own.len() <= NEIGHBOURS {
            let name = class_names.get(class).cloned().unwrap_or(class.to_string());
            return Err(Error::Data(format!(
                "the class `{name}` has {} training rows, too few for {NEIGHBOURS} neighbours each; \
                 add rows, merge classes with --binary, or use the sampler ros",
                own.len()
            )));
        }
        let strangers = |neighbours: &[u32]| {
            neighbours.iter().filter(|&&row| data.labels[row as usize] as usize != class).count()
        };
        let mut starts = Vec::new();
        for (start, neighbours) in everyone
            .iter()
            .flat_map(|index| index.nearest_others(own, NEIGHBOURS))
            .collect::<Vec<_>>()
            .chunks(NEIGHBOURS)
            .enumerate()
        {
            starts.extend(std::iter::repeat_n(start, strangers(neighbours)));
        }
        let (neighbours, added) =
            (Index::new(&points, own).nearest_others(own, NEIGHBOURS), largest - own.len());
        for index in 0..added {
            // A class that no stranger comes near has no hard rows to favour.
            let start = if starts.is_empty() {
                random.random_range(0..own.len() as u32) as usize
            } else {
                starts[index * starts.len() / added]
            };
            let towards = neighbours[start * NEIGHBOURS + random.random_range(0..NEIGHBOURS as u32) as usize];
            blends.push(Blend { from: own[start], towards, step: random.random() });
        }
    }

    let originals = data.rows();
    kept.extend(blends.iter().map(|blend| blend.from));
    rows.keep(&kept);
    rows.is_synthetic[originals..].fill(true);
    let mut columns = std::mem::take(&mut rows.data.features).into_columns();
    columns.par_iter_mut().zip(&rows.data.categorical).for_each(|(column, &is_categorical)| {
        let (known, added) = column.split_at_mut(originals);
        for (value, blend) in added.iter_mut().zip(&blends) {
            let other = known[blend.towards as usize];
            let between = *value + blend.step * (other - *value);
            // Nothing lies between two categories, or between a value and none, so the nearer end is taken.
            *value = if !is_categorical && between.is_finite() {
                between
            } else if blend.step < 0.5 {
                *value
            } else {
                other
            };
        }
    });
    rows.data.features = Matrix::from_columns(columns);
    Ok(())
}
