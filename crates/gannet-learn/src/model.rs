use std::cell::Cell;

use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize};

use crate::costly::Buyer;
use crate::ensemble::{Stack, Vote};
use crate::knn::Neighbours;
use crate::linear::Linear;
use crate::network::Network;
use crate::preprocess::Prepared;
use crate::svm::Machines;
use crate::trees::{BLOCK, FEW_ROWS, Forest};
use crate::update::Updated;
use crate::{Matrix, Result};

/// A fitted model. Stored files name variants by position, so new ones go last.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Model {
    /// Boosted trees.
    Forest(Forest),
    /// A linear model.
    Linear(Linear),
    /// Members that vote.
    Vote(Vote),
    /// Members under a logistic regression.
    Stack(Stack),
    /// A neural network.
    Network(Network),
    /// A policy that pays for features.
    Buyer(Buyer),
    /// Rows that vote on their neighbours.
    Neighbours(Neighbours),
    /// Support vector machines.
    Machines(Machines),
    /// A model behind preprocessing.
    Prepared(Prepared),
    /// A model with corrections.
    Updated(Updated),
}

impl Model {
    /// The number of raw scores a row gets: one for two classes, else one a class.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Forest(forest) => forest.outputs(),
            Self::Linear(linear) => linear.outputs(),
            Self::Vote(vote) => vote.outputs(),
            Self::Stack(stack) => stack.outputs(),
            Self::Network(network) => network.outputs(),
            Self::Buyer(buyer) => buyer.outputs(),
            Self::Updated(updated) => updated.base.outputs(),
            Self::Neighbours(neighbours) => neighbours.outputs(),
            Self::Machines(machines) => machines.outputs(),
            Self::Prepared(prepared) => prepared.model.outputs(),
        }
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.outputs().max(2)
    }

    /// Raw scores, row after row: the log-odds of class 1, or log-probabilities up to a constant.
    ///
    /// # Panics
    /// If `features` has fewer columns than the training data had.
    pub fn margins(&self, features: &Matrix) -> Vec<f32> {
        match self {
            Self::Forest(forest) => forest.margins(features),
            Self::Linear(linear) => linear.margins(features),
            Self::Vote(vote) => vote.margins(features),
            Self::Stack(stack) => stack.margins(features),
            Self::Network(network) => network.margins(features),
            Self::Buyer(buyer) => buyer.margins(features),
            Self::Updated(updated) => updated.margins(features),
            Self::Neighbours(neighbours) => neighbours.margins(features),
            Self::Machines(machines) => machines.margins(features),
            Self::Prepared(prepared) => prepared.model.margins(&prepared.transform(features)),
        }
    }

    /// The policy, if it is a model that pays for features.
    pub fn buyer(&self) -> Option<&Buyer> {
        if let Self::Buyer(buyer) = self { Some(buyer) } else { None }
    }

    /// Like [`Self::margins`], with what each row cost if the model pays for features.
    pub fn margins_and_costs(&self, features: &Matrix) -> (Vec<f32>, Option<Vec<f32>>) {
        let Some(buyer) = self.buyer() else { return (self.margins(features), None) };
        let shopping = buyer.shop_through(features, buyer.price());
        (shopping.margins().to_vec(), Some((0..features.rows()).map(|row| shopping.cost(row)).collect()))
    }

    /// The raw scores of one row, equal to those of [`Self::margins`].
    pub fn row_margins(&self, row: &[f32]) -> Vec<f32> {
        match self {
            Self::Forest(forest) => forest.row_margins(row),
            _ => self.margins(&Matrix::from_rows(row, row.len())),
        }
    }

    /// Like [`Self::margins`], for rows of `width` values laid end to end.
    pub fn margins_of_rows(&self, rows: &[f32], width: usize) -> Vec<f32> {
        match self {
            _ if rows.is_empty() => Vec::new(),
            Self::Forest(forest) if rows.len() < FEW_ROWS * width => {
                rows.chunks(width).flat_map(|row| forest.row_margins(row)).collect()
            }
            // A few rows at a time stay in the cache while they become columns.
            Self::Forest(forest) => rows
                .chunks(BLOCK * width)
                .flat_map(|rows| forest.margins(&Matrix::from_rows(rows, width)))
                .collect(),
            _ => self.margins(&Matrix::from_rows(rows, width)),
        }
    }

    /// Each class's probability, row after row.
    pub fn probabilities(&self, features: &Matrix) -> Vec<f64> {
        probabilities(&self.margins(features), self.outputs())
    }

    /// Checks that a model from outside can score rows of `width` columns without panicking.
    pub fn validate(&self, width: usize) -> Result<()> {
        match self {
            Self::Forest(forest) => forest.validate(width),
            Self::Linear(linear) => linear.validate(width),
            Self::Vote(vote) => vote.validate(width),
            Self::Stack(stack) => stack.validate(width),
            Self::Network(network) => network.validate(width),
            Self::Buyer(buyer) => buyer.validate(width),
            Self::Updated(updated) => updated.validate(width),
            Self::Neighbours(neighbours) => neighbours.validate(width),
            Self::Machines(machines) => machines.validate(width),
            Self::Prepared(prepared) => prepared.validate(width),
        }
    }

    /// The model's kind and size in a few words.
    pub fn describe(&self) -> String {
        let list = |members: &[Model]| members.iter().map(Model::describe).collect::<Vec<_>>().join("; ");
        match self {
            Self::Forest(forest) => forest.describe(),
            Self::Network(network) => network.stack.describe(),
            Self::Buyer(buyer) => buyer.describe(),
            Self::Updated(updated) => updated.describe(),
            Self::Neighbours(neighbours) => neighbours.describe(),
            Self::Machines(machines) => machines.describe(),
            Self::Prepared(prepared) => prepared.describe(),
            Self::Linear(_) => "a linear model".into(),
            Self::Vote(vote) => format!("a vote of: {}", list(&vote.members)),
            Self::Stack(stack) => format!("a stack of: {}", list(&stack.members)),
        }
    }
}

/// Reads models that lie inside a model. The deepest real ones are the members of an updated,
/// preprocessed ensemble, and refusing more bounds how far a crafted file can nest.
pub(crate) fn nested<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    source: D,
) -> std::result::Result<T, D::Error> {
    thread_local!(static DEPTH: Cell<u8> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth == 3 {
        return Err(serde::de::Error::custom("its models are nested too deeply"));
    }
    DEPTH.set(depth + 1);
    let inner = T::deserialize(source);
    DEPTH.set(depth);
    inner
}

/// Turns raw scores, `outputs` a row, into each class's probability.
pub fn probabilities(margins: &[f32], outputs: usize) -> Vec<f64> {
    const CHUNK: usize = 4096;
    let classes = outputs.max(2);
    let mut result = vec![0.0; margins.len() / outputs * classes];
    result.par_chunks_mut(CHUNK * classes).zip(margins.par_chunks(CHUNK * outputs)).for_each(
        |(result, margins)| {
            for (row, margins) in result.chunks_exact_mut(classes).zip(margins.chunks_exact(outputs)) {
                if let [margin] = *margins {
                    let odds = f64::from(margin).min(700.0).exp();
                    row.copy_from_slice(&[1.0 / (1.0 + odds), odds / (1.0 + odds)]);
                } else {
                    row.iter_mut().zip(margins).for_each(|(score, &margin)| *score = margin.into());
                    softmax(row);
                }
            }
        },
    );
    result
}

pub(crate) fn softmax(scores: &mut [f64]) {
    let highest = scores.iter().copied().fold(f64::MIN, f64::max);
    scores.iter_mut().for_each(|score| *score = (*score - highest).exp());
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}
