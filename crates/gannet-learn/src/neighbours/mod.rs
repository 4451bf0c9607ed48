//! The one exact nearest-neighbour search, in memory linear in the rows.
//!
//! A k-d tree prunes on the widest columns, which on unscaled tables decide nearly everything.
//! Leaves are compared in vector lanes by direct differences, and given up as soon as they are too
//! far. Single precision only filters; double precision decides, and then the lower row.

mod points;

use std::ops::Deref;

use rayon::prelude::*;

use crate::simd::vectorized;
pub(crate) use points::Points;

const LEAF: usize = 32;
/// The widest columns, on which the tree splits and prunes.
const BOXED: usize = 16;
/// Queries that walk the tree together, so that each leaf is loaded once for all of them.
const TEAM: usize = 8;
/// More than the rounding error of a single-precision distance.
const SLACK: f32 = 1.001;

#[derive(Debug)]
struct Node {
    low: [f32; BOXED],
    high: [f32; BOXED],
    /// For a leaf, its number twice.
    children: [u32; 2],
}

/// Some of the points, ready to be searched.
#[derive(Debug)]
pub(crate) struct Index<P> {
    points: P,
    /// Sets of equal rows, leaf after leaf.
    sets: Vec<Vec<u32>>,
    /// The root comes last.
    nodes: Vec<Node>,
    /// Each leaf, column by column.
    leaves: Vec<[f32; LEAF]>,
}

/// One query's nearest rows so far.
struct Search<'q> {
    query: &'q [f32],
    found: Vec<(f64, u32)>,
    wanted: usize,
    bound: f32,
}

impl<P: Deref<Target = Points> + Sync> Index<P> {
    pub fn new(points: P, rows: &[u32]) -> Self {
        let mut sets = points.equal_sets(rows);
        sets.iter_mut().flatten().for_each(|at| *at = rows[*at as usize]);
        let mut nodes = Vec::new();
        split(&points, &mut sets, 0, &mut nodes);
        let mut leaves = vec![[f32::MAX; LEAF]; sets.len().div_ceil(LEAF) * points.width];
        leaves.par_chunks_mut(points.width).zip(sets.par_chunks(LEAF)).for_each(|(leaf, sets)| {
            for (lane, set) in sets.iter().enumerate() {
                leaf.iter_mut().zip(points.row(set[0])).for_each(|(column, &value)| column[lane] = value);
            }
        });
        Self { points, sets, nodes, leaves }
    }

    /// For each query, its `k` nearest indexed rows, nearest first. There must be that many.
    pub fn nearest(&self, queries: &[u32], k: usize) -> Vec<u32> {
        self.search(&self.points, queries, k)
    }

    /// Like [`Self::nearest`] for new rows of `width` values, laid end to end.
    pub fn nearest_to(&self, values: &[f32], width: usize, k: usize) -> Vec<u32> {
        let queries: Vec<u32> = (0..(values.len() / width) as u32).collect();
        self.search(&Points::arranged(values, width, self.points.order.clone()), &queries, k)
    }

    fn search(&self, source: &Points, queries: &[u32], k: usize) -> Vec<u32> {
        let mut sets = source.equal_sets(queries);
        sets.par_sort_by_cached_key(|set| self.home_leaf(source.row(queries[set[0] as usize])));
        let searches: Vec<Search> = sets
            .par_chunks(TEAM)
            .flat_map_iter(|sets| {
                let search = |set: &Vec<u32>| Search {
                    query: source.row(queries[set[0] as usize]),
                    found: Vec::new(),
                    wanted: k,
                    bound: f32::INFINITY,
                };
                let mut team: Vec<Search> = sets.iter().map(search).collect();
                vectorized(
                    #[inline(always)]
                    || self.walk(&mut team),
                );
                team
            })
            .collect();
        let mut nearest = vec![0; queries.len() * k];
        for (set, search) in sets.iter().zip(searches) {
            for &at in set {
                nearest[at as usize * k..]
                    .iter_mut()
                    .zip(&search.found)
                    .for_each(|(slot, &(_, row))| *slot = row);
            }
        }
        nearest
    }

    /// Like [`Self::nearest`] for queries that are indexed, leaving out each query itself.
    pub fn nearest_others(&self, queries: &[u32], k: usize) -> Vec<u32> {
        let nearest = self.nearest(queries, k + 1);
        queries
            .iter()
            .zip(nearest.chunks(k + 1))
            .flat_map(|(&query, rows)| rows.iter().copied().filter(move |&row| row != query).take(k))
            .collect()
    }

    /// A lower bound on the distance from a query to anything under a node.
    #[inline(always)]
    fn gap(&self, node: u32, query: &[f32]) -> f32 {
        let (Node { low, high, .. }, point) = (&self.nodes[node as usize], &query[..BOXED]);
        let mut squares = [0.0; BOXED];
        for lane in 0..BOXED {
            let (below, above) = (low[lane] - point[lane], point[lane] - high[lane]);
            let outside = if below > above { below } else { above };
            squares[lane] = if outside > 0.0 { outside * outside } else { 0.0 };
        }
        let halves: [f32; 8] = std::array::from_fn(|lane| squares[lane] + squares[lane + 8]);
        let quarters: [f32; 4] = std::array::from_fn(|lane| halves[lane] + halves[lane + 4]);
        (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
    }

    /// A node's children, the one nearer to `query` first.
    #[inline(always)]
    fn children(&self, node: u32, query: &[f32]) -> Result<[u32; 2], u32> {
        match self.nodes[node as usize].children {
            [leaf, same] if leaf == same => Err(leaf),
            [a, b] => Ok(if self.gap(b, query) < self.gap(a, query) { [b, a] } else { [a, b] }),
        }
    }

    fn home_leaf(&self, query: &[f32]) -> u32 {
        let mut node = self.nodes.len() as u32 - 1;
        loop {
            match self.children(node, query) {
                Ok([nearer, _]) => node = nearer,
                Err(leaf) => return leaf,
            }
        }
    }

    #[inline(always)]
    fn walk(&self, team: &mut [Search]) {
        crate::stop::check();
        let mut pending = vec![(self.nodes.len() as u32 - 1, u32::MAX)];
        while let Some((node, interested)) = pending.pop() {
            let mut still = 0;
            for (member, search) in
                team.iter().enumerate().filter(|(member, _)| interested >> member & 1 == 1)
            {
                still |= u32::from(self.gap(node, search.query) <= search.bound) << member;
            }
            if still == 0 {
                continue;
            }
            match self.children(node, team[still.trailing_zeros() as usize].query) {
                Ok([nearer, farther]) => pending.extend([(farther, still), (nearer, still)]),
                Err(leaf) => {
                    for (_, search) in
                        team.iter_mut().enumerate().filter(|(member, _)| still >> member & 1 == 1)
                    {
                        self.compare(leaf as usize, search);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn compare(&self, leaf: usize, search: &mut Search) {
        let (columns, point) = (&self.leaves[leaf * self.points.width..][..self.points.width], search.query);
        let mut sums = [0.0f32; LEAF];
        for (columns, point) in columns.as_chunks::<BOXED>().0.iter().zip(point.as_chunks::<BOXED>().0) {
            for (column, value) in columns.iter().zip(point) {
                for lane in 0..LEAF {
                    sums[lane] += (column[lane] - value) * (column[lane] - value);
                }
            }
            if !sums.iter().fold(false, |any, &sum| any | (sum <= search.bound)) {
                return;
            }
        }
        for (set, &sum) in self.sets[leaf * LEAF..].iter().zip(&sums) {
            if sum <= search.bound {
                let distance = self.points.distance_from(search.query, set[0]);
                for &row in set.iter().take(search.wanted) {
                    search.found.insert(
                        search.found.partition_point(|&found| found < (distance, row)),
                        (distance, row),
                    );
                }
                search.found.truncate(search.wanted);
                if let Some(&(farthest, _)) = search.found.get(search.wanted - 1) {
                    search.bound = farthest as f32 * SLACK + f32::MIN_POSITIVE;
                }
            }
        }
    }
}

/// Orders `sets` into leaves numbered from `first_leaf`, and returns the node above them.
fn split(points: &Points, sets: &mut [Vec<u32>], first_leaf: usize, nodes: &mut Vec<Node>) -> u32 {
    let (mut low, mut high, mut spread) = ([f32::MAX; BOXED], [f32::MIN; BOXED], [[0.0; 2]; BOXED]);
    for set in sets.iter() {
        for (column, &value) in points.row(set[0])[..BOXED].iter().enumerate() {
            (low[column], high[column]) = (low[column].min(value), high[column].max(value));
            spread[column] =
                [spread[column][0] + f64::from(value), spread[column][1] + f64::from(value).powi(2)];
        }
    }
    let mut children = [first_leaf as u32; 2];
    if sets.len() > LEAF {
        let column =
            crate::metrics::argmax(&spread.map(|[sum, squares]| squares - sum * sum / sets.len() as f64));
        let left_leaves = sets.len().div_ceil(LEAF) / 2;
        sets.select_nth_unstable_by(left_leaves * LEAF, |a, b| {
            points.row(a[0])[column].total_cmp(&points.row(b[0])[column])
        });
        let (left, right) = sets.split_at_mut(left_leaves * LEAF);
        children =
            [split(points, left, first_leaf, nodes), split(points, right, first_leaf + left_leaves, nodes)];
    }
    nodes.push(Node { low, high, children });
    nodes.len() as u32 - 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::uniform;

    #[test]
    fn agrees_with_brute_force_on_unscaled_and_repeated_rows() {
        for (width, seed) in [(1, 1), (3, 2), (40, 3)] {
            // A huge column beside tiny ones is what defeats distances by matrix product.
            let value = |at: u64| match (at as usize % width, uniform(seed, at % (450 * width as u64))) {
                (0, draw) => 3e6 + (draw * 4.0).floor() as f32 * 1e4,
                (_, draw) => (draw * 5.0).floor() as f32 * 0.01,
            };
            let points = Points::new((0..600 * width as u64).map(value).collect(), width);
            let (indexed, queries): (Vec<u32>, Vec<u32>) =
                ((0..600).step_by(2).collect(), (0..600).collect());
            let nearest = Index::new(&points, &indexed).nearest(&queries, 4);
            for (&query, found) in queries.iter().zip(nearest.chunks(4)) {
                let mut expected = indexed.clone();
                expected.sort_by(|&a, &b| points.distance(query, a).total_cmp(&points.distance(query, b)));
                assert_eq!(found, &expected[..4]);
            }
        }
    }
}
