//! Accuracy against cost, for the costly-feature agent and its rivals.

use gannet_learn::costly::{Buyer, Group};
use gannet_learn::metrics::Confusion;
use gannet_learn::{Dataset, Learner, Model, Preset, Settings};
use serde::Serialize;

use crate::{Progress, Result};

/// The mean costs that are tried, as shares of what everything costs.
const SHARES: [f32; 10] = [0.0, 0.015, 0.033, 0.067, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0];
pub(super) const RIVALS: [&str; 2] = ["cascade", "subset"];

/// What one policy reaches at each mean cost, on the test rows.
#[derive(Debug, Clone, Serialize)]
pub struct Tradeoff {
    /// `trees` or `network` for the agent, `cascade` or `subset` for its rivals.
    pub policy: &'static str,
    /// At the price or budget that it was trained to.
    pub own: Point,
    /// By rising cost.
    pub curve: Vec<Point>,
}

/// A policy at one price.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Point {
    /// What a row cost on average.
    pub mean_cost: f64,
    /// The share of rows given their own class.
    pub accuracy: f64,
    /// Over the classes that some row truly has.
    pub macro_f1: f64,
}

/// `costly` with the given `settings`, but for its `policy`. Settings that it lacks are passed over.
pub(super) fn learner(
    policy: &str,
    preset: Preset,
    settings: &[String],
    groups: &[Group],
) -> Result<Learner> {
    let settings = Settings::parse(settings.iter().cloned().chain([format!("costly.policy={policy}")]))?;
    Ok(Learner::new("costly", preset, &settings)?.with_costs(groups.to_vec())?)
}

impl Tradeoff {
    /// `None` unless the model buys features. A fixed subset's curve is that of a `cascade`'s stages.
    pub(super) fn new(model: &Model, cascade: Option<&Model>, test: &Dataset) -> Option<Self> {
        let buyer = model.buyer()?;
        let point = |buyer: &Buyer, price: f32| {
            let shopping = buyer.shop_through(&test.features, price);
            let pairs =
                test.labels.iter().enumerate().map(|(row, &label)| (label, shopping.class(row) as u32));
            let confusion = Confusion::new(test.classes, pairs);
            let spent: f64 = (0..test.rows()).map(|row| f64::from(shopping.cost(row))).sum();
            let macro_f1 = confusion.true_class_averages().f1;
            Point { mean_cost: spent / test.rows() as f64, accuracy: confusion.accuracy(), macro_f1 }
        };
        let total: f32 = buyer.groups().iter().map(|group| group.cost).sum();
        let mut prices = SHARES.map(|share| buyer.price_for(share * total)).to_vec();
        prices.dedup();
        prices.retain(|&price| price != buyer.price());
        let own = point(buyer, buyer.price());
        let stages = cascade
            .and_then(Model::buyer)
            .filter(|_| buyer.policy() == "subset")
            .map_or(Vec::new(), Buyer::subsets);
        let others = prices
            .iter()
            .map(|&price| point(buyer, price))
            .chain(stages.iter().map(|stage| point(stage, 0.0)));
        let mut curve: Vec<Point> = [own].into_iter().chain(others).collect();
        curve.sort_by(|a, b| a.mean_cost.total_cmp(&b.mean_cost));
        curve.dedup_by(|later, earlier| later.mean_cost == earlier.mean_cost);
        Some(Self { policy: buyer.policy(), own, curve })
    }

    /// A fitted `model` beside its rivals, which `fit` gives by name. Nothing unless it buys features.
    pub(super) fn with_rivals(
        model: &Model,
        fit: impl Fn(&str) -> Result<Model>,
        test: &Dataset,
        progress: &dyn Progress,
    ) -> Result<Vec<Self>> {
        let Some(buyer) = model.buyer() else { return Ok(Vec::new()) };
        let fit = |policy: &&str| {
            progress.stage(&format!("fitting the rival {policy}"));
            fit(policy)
        };
        let rivals: Vec<Model> =
            RIVALS.iter().filter(|&&policy| policy != buyer.policy()).map(fit).collect::<Result<_>>()?;
        Ok(Self::of_all([model].into_iter().chain(&rivals), test))
    }

    pub(super) fn of_all<'m>(models: impl Iterator<Item = &'m Model> + Clone, test: &Dataset) -> Vec<Self> {
        let cascade =
            models.clone().find(|model| model.buyer().is_some_and(|buyer| buyer.policy() == "cascade"));
        models.filter_map(|model| Self::new(model, cascade, test)).collect()
    }

    /// Its policy in words.
    pub fn name(&self) -> &'static str {
        match self.policy {
            "trees" => "agent over trees",
            "network" => "agent, network alone",
            "cascade" => "cascade",
            _ => "fixed subset",
        }
    }

    /// A heading and a row for each policy, as text.
    pub fn cells(all: &[Self]) -> Vec<Vec<String>> {
        let row = |own: &Self| {
            let Point { mean_cost, accuracy, macro_f1 } = own.own;
            vec![
                own.name().into(),
                format!("{mean_cost:.2}"),
                format!("{accuracy:.4}"),
                format!("{macro_f1:.4}"),
            ]
        };
        [["", "mean cost", "accuracy", "macro F1"].map(String::from).into()]
            .into_iter()
            .chain(all.iter().map(row))
            .collect()
    }
}
