//! Trees laid out for scoring one row. A walk down one tree waits on each load in turn, so several
//! trees are walked in step, without branches.

use std::sync::OnceLock;

use super::tree::{Kind, Tree};

const LANES: usize = 12;
/// Each feature has a slot for its bin, and one for tests that send missing values right.
const SLOTS: usize = 1024;

/// A fork, or a leaf, which leads to itself.
#[derive(Debug, Clone, Copy, Default)]
struct Node {
    /// A fork's slot, or the bits of a leaf's value.
    content: u32,
    /// How far ahead the left child lies. The right one follows it.
    skip: u16,
    limit: u8,
}

#[derive(Debug, Default)]
pub(super) struct Walk {
    nodes: Vec<Node>,
    /// The roots of the trees that walk in step, and their greatest depth.
    teams: Vec<([usize; LANES], u8)>,
}

/// A walk that is laid out when first needed. A copy starts empty, since its trees may be changed.
#[derive(Debug, Default)]
pub(super) struct LazyWalk(OnceLock<Option<Walk>>);

impl Clone for LazyWalk {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl LazyWalk {
    pub fn get(&self, trees: &[Tree], features: usize) -> Option<&Walk> {
        self.0.get_or_init(|| Walk::new(trees, features)).as_ref()
    }
}

impl Walk {
    /// Takes only trees of thresholds whose leaves hold one value.
    fn new(trees: &[Tree], features: usize) -> Option<Self> {
        let is_plain = |tree: &Tree| tree.width() == 1 && !tree.shape.oblivious && tree.shape.sets.is_empty();
        if !trees.iter().all(is_plain) || 2 * features > SLOTS {
            return None;
        }
        let mut walk = Self::default();
        for team in trees.chunks(LANES) {
            let (mut roots, mut depth) = ([0; LANES], 0);
            for (root, tree) in roots.iter_mut().zip(team) {
                *root = walk.nodes.len();
                depth = depth.max(walk.add(tree)?);
            }
            walk.teams.push((roots, depth));
        }
        Some(walk)
    }

    /// Lays a tree out, and returns its depth.
    fn add(&mut self, Tree { shape, values, .. }: &Tree) -> Option<u8> {
        let (mut pending, mut deepest) = (vec![(self.nodes.len(), shape.root(), 0)], 0);
        self.nodes.push(Node::default());
        while let Some((node, place, depth)) = pending.pop() {
            if place.is_leaf() {
                self.nodes[node] = Node { content: values[place.first].to_bits(), skip: 0, limit: u8::MAX };
                deepest = deepest.max(depth);
                continue;
            }
            let (test, next) = (shape.forks[place.fork].test, self.nodes.len());
            // Taking one off wraps the missing bin round to the top.
            let wraps = u8::from(test.kind == Kind::MissingRight);
            let (content, skip) = (2 * test.feature + u32::from(wraps), u16::try_from(next - node).ok()?);
            self.nodes[node] = Node { content, skip, limit: test.bin.wrapping_sub(wraps) };
            self.nodes.extend([Node::default(); 2]);
            pending.extend([1, 0].map(|side| (next + side, shape.child(place, side == 1), depth + 1)));
        }
        Some(deepest)
    }

    /// Adds each tree's value for a row with these `bins`, in the trees' order.
    pub fn add_to(&self, margins: &mut [f32], trees: &[Tree], bins: &[u8]) {
        let mut slots = [0; SLOTS];
        slots
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(bins)
            .for_each(|(pair, &bin)| *pair = [bin, bin.wrapping_sub(1)]);
        for (team, &(mut places, depth)) in trees.chunks(LANES).zip(&self.teams) {
            for _ in 0..depth {
                for place in &mut places {
                    let node = &self.nodes[*place];
                    *place += usize::from(node.skip)
                        + usize::from(slots[node.content as usize % SLOTS] > node.limit);
                }
            }
            for (tree, place) in team.iter().zip(places) {
                margins[tree.output as usize] += f32::from_bits(self.nodes[place].content);
            }
        }
    }
}
