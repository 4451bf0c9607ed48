//! Samplers that remove rows by their neighbours.

use super::{members, space};
use crate::Dataset;
use crate::neighbours::Index;
use crate::random::mix;

/// Removes each row that is the mutual nearest neighbour of a row of another class, unless its
/// class is `spared`.
pub(super) fn without_tomek_links(data: &Dataset, spared: usize) -> Vec<u32> {
    let points = space::points(data);
    let all: Vec<u32> = (0..data.rows() as u32).collect();
    let nearest = Index::new(&points, &all).nearest_others(&all, 1);
    let is_removed = |row: u32| {
        let (class, other) = (data.labels[row as usize], nearest[row as usize] as usize);
        class as usize != spared && data.labels[other] != class && nearest[other] == row
    };
    all.into_iter().filter(|&row| !is_removed(row)).collect()
}

/// Keeps the `spared` class, one random row of each other class, and the rows that the
/// nearest-neighbour rule on those gets wrong.
pub(super) fn condensed(data: &Dataset, spared: usize, seed: u64) -> Vec<u32> {
    let (points, members) = (space::points(data), members(data));
    let index = Index::new(&points, &members[spared]);
    let mut kept = members[spared].clone();
    for (class, rows) in
        members.iter().enumerate().filter(|&(class, rows)| class != spared && !rows.is_empty())
    {
        let first = rows[mix(seed, class as u64) as usize % rows.len()];
        let is_wrong = |&(&row, nearest): &(&u32, u32)| {
            row == first || points.distance(row, nearest) <= points.distance(row, first)
        };
        kept.extend(rows.iter().zip(index.nearest(rows, 1)).filter(is_wrong).map(|(&row, _)| row));
    }
    kept.sort_unstable();
    kept
}
