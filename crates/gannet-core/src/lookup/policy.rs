//! A fitted policy: its file, and how it spends a budget on a batch.

use std::path::Path;

use gannet_learn::costly::{Buyer, Want};
use gannet_learn::trees::Forest;
use gannet_learn::{Matrix, Model};
use serde::{Deserialize, Serialize};

use super::Group;
use crate::file::{self, Fault, Reader, Section, Writer};
use crate::{Error, Result};

const BUILTIN: &[u8] = include_bytes!("../../models/lookups.gannet");

/// An agent and a cascade that buy look-ups, over a booster that judges their answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Policy {
    /// The look-up columns, which follow the offline log-odds among the features.
    pub(super) columns: Vec<String>,
    /// The offline log-odds at which the training rows were as often malicious as benign.
    pub(super) even: f32,
    /// The percentiles of the training rows' distance from `even`.
    pub(super) distances: Vec<f32>,
    /// The budget from which a cascade measured better than the agent, and takes its place.
    pub(super) cascade_from: f32,
    pub(super) model: Model,
}

impl Section for Policy {
    const NAME: &str = "lookup-policy";
}

/// A URL on its way through the look-ups.
pub(super) struct Visitor {
    /// Its offline log-odds.
    pub prior: f32,
    /// The log-odds above which it is malicious.
    pub threshold: f32,
    /// By group: whether it may still be asked for.
    pub offers: [bool; 3],
    /// The policy's columns, NaN until answered.
    pub values: Vec<f32>,
    /// Each group bought, with what its answer added to the log-odds.
    pub bought: Vec<(Group, f32)>,
}

impl Visitor {
    pub fn evidence(&self) -> f32 {
        self.bought.iter().map(|&(_, shift)| shift).sum()
    }

    /// How far it lies on the malicious side of its threshold.
    pub fn lead(&self) -> f32 {
        self.prior + self.evidence() - self.threshold
    }
}

/// What may be spent.
pub(super) trait Purse {
    fn balance(&self) -> f32;

    /// Pays `cost`, if it can.
    fn pay(&self, cost: f32) -> bool;
}

/// Gives the policy's columns, NaN but for those answered, for each visitor's place and group.
pub(super) type Fetch<'a> = &'a mut dyn FnMut(&[(usize, Group)]) -> Vec<Vec<f32>>;

impl Policy {
    /// Loads a policy file, or `builtin:lookups`.
    pub fn load(name: &str) -> Result<Self> {
        let loaded = match name {
            "builtin:lookups" => Self::decode(BUILTIN),
            _ => file::read(name).and_then(|bytes| Self::decode(&bytes)),
        };
        loaded.map_err(|cause| Error::in_file(name, cause))
    }

    fn decode(bytes: &[u8]) -> std::result::Result<Self, Fault> {
        let policy: Self =
            Reader::new(bytes)?.optional()?.ok_or("it is no look-up policy; `gannet policy` makes one")?;
        policy.model.validate(1 + policy.columns.len())?;
        let is_sound = |buyer: &Buyer| {
            !buyer.forests().is_empty() && buyer.groups().iter().all(|group| named(&group.name).is_some())
        };
        match &policy.model {
            Model::Buyer(buyer)
                if is_sound(buyer) && policy.model.outputs() == 1 && policy.even.is_finite() =>
            {
                Ok(policy)
            }
            _ => Err("its policy is unsound".into()),
        }
    }

    /// Writes the policy file. An existing file stays whole until the new one is on disk.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut file = Writer::default();
        file.add(self);
        Ok(gannet_io::write_atomically(path, |out| out.write_all(&file.finish()))?)
    }

    pub(super) fn buyer(&self) -> &Buyer {
        match &self.model {
            Model::Buyer(buyer) => buyer,
            _ => unreachable!("a policy is checked when it is made or loaded"),
        }
    }

    pub(super) fn judge(&self) -> &Forest {
        self.buyer().forests()[0]
    }

    /// The group at each of the buyer's positions.
    pub(super) fn groups(&self) -> Vec<Group> {
        self.buyer().groups().iter().filter_map(|group| named(&group.name)).collect()
    }

    pub(super) fn visitor(&self, prior: f32, threshold: f32, offers: [bool; 3]) -> Visitor {
        Visitor { prior, threshold, offers, values: vec![f32::NAN; self.columns.len()], bought: Vec::new() }
    }

    /// Takes in one group's answer.
    pub(super) fn learn(&self, visitor: &mut Visitor, group: Group, answered: &[f32]) {
        let judge = |visitor: &Visitor| {
            let row = [&[visitor.prior], &visitor.values[..]].concat();
            self.judge().margins(&Matrix::from_rows(&row, row.len()))[0]
        };
        let before = judge(visitor);
        visitor
            .values
            .iter_mut()
            .zip(answered)
            .filter(|(_, new)| !new.is_nan())
            .for_each(|(value, &new)| *value = new);
        visitor.offers[group as usize] = false;
        visitor.bought.push((group, judge(visitor) - before));
    }

    /// Buys for `visitors` at a mean `budget`: all that is offered, if the budget covers that.
    pub(super) fn shop(&self, visitors: &mut [Visitor], budget: f32, purse: &dyn Purse, fetch: Fetch) {
        let offered = |visitor: &Visitor| {
            let offers = visitor.offers;
            Group::ALL.into_iter().filter(move |&group| offers[group as usize])
        };
        let everything =
            visitors.iter().map(|visitor| offered(visitor).map(Group::cost).sum()).fold(0.0, f32::max);
        if budget < everything.min(self.cascade_from) {
            return self.shop_by_agent(visitors, budget, purse, fetch);
        }
        // The cascade buys everything for the share of URLs that the budget covers.
        let percentile = (budget < everything).then(|| (100.0 * budget / everything) as usize);
        let reach =
            percentile.and_then(|percentile| self.distances.get(percentile)).unwrap_or(&f32::INFINITY);
        let doubtful = visitors.iter().enumerate().filter(|(_, visitor)| visitor.lead().abs() <= *reach);
        let wants =
            doubtful.flat_map(|(place, visitor)| offered(visitor).map(move |group| (place, group))).collect();
        self.buy(visitors, wants, purse, fetch);
    }

    fn shop_by_agent(&self, visitors: &mut [Visitor], budget: f32, purse: &dyn Purse, fetch: Fetch) {
        // The agent learned to buy near even odds. Moving the threshold there makes it buy near that.
        let priors = visitors.iter().map(|visitor| visitor.lead() + self.even).collect();
        let unknown = vec![vec![f32::NAN; visitors.len()]; self.columns.len()];
        let mut features = Matrix::from_columns([vec![priors], unknown].concat());
        let (groups, mut shopping) =
            (self.groups(), self.buyer().shop(&features, self.buyer().price_for(budget)));
        loop {
            let balance = purse.balance();
            for (row, visitor) in visitors.iter().enumerate() {
                let is_out = |&position: &usize| {
                    !visitor.offers[groups[position] as usize] || groups[position].cost() > balance
                };
                (0..groups.len()).filter(is_out).for_each(|position| shopping.withhold(row, position));
            }
            let wants = shopping.step(&features);
            if wants.is_empty() {
                return;
            }
            self.buy(
                visitors,
                wants.iter().map(|want| (want.row, groups[want.group])).collect(),
                purse,
                fetch,
            );
            for Want { row, .. } in wants {
                (1..)
                    .zip(&visitors[row].values)
                    .for_each(|(column, &value)| features.set(row, column, value));
            }
        }
    }

    /// When the purse runs short, the URLs nearest their threshold come first.
    fn buy(&self, visitors: &mut [Visitor], mut wants: Vec<(usize, Group)>, purse: &dyn Purse, fetch: Fetch) {
        wants.sort_by(|a, b| visitors[a.0].lead().abs().total_cmp(&visitors[b.0].lead().abs()));
        wants.retain(|&(_, group)| purse.pay(group.cost()));
        for (&(place, group), answered) in wants.iter().zip(fetch(&wants)) {
            self.learn(&mut visitors[place], group, &answered);
        }
    }
}

fn named(name: &str) -> Option<Group> {
    Group::ALL.into_iter().find(|group| group.name() == name)
}
