//! What each group of columns costs, and what one row has bought so far.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Matrix, Result};

/// Columns that are bought as one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// Its name, for results and messages.
    pub name: String,
    /// Its cost. Infinity means that it is not to be had.
    pub cost: f32,
    /// The positions of its columns.
    pub columns: Vec<u32>,
}

/// How a column is had.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Free,
    Nobody,
    Group(u32),
}

/// The groups that are for sale. Any other column is free, unless it is unobtainable.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Market {
    pub groups: Vec<Group>,
    unobtainable: Vec<u32>,
    pub width: usize,
    /// The most that one row may spend.
    pub cap: f32,
    /// Whether a group that a row lacks altogether is kept off sale, or is paid for in vain.
    hides_missing: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Stock {
    Offered,
    Bought,
    Withheld,
}

/// One row's purchases.
#[derive(Debug, Clone)]
pub(super) struct Cart {
    pub row: u32,
    /// What one unit of cost counts for, in errors.
    pub price: f32,
    pub spent: f32,
    pub shelf: Vec<Stock>,
    /// In order.
    pub bought: Vec<u32>,
}

impl Market {
    /// Without `groups`, every column costs 1.
    pub fn new(groups: Option<&[Group]>, width: usize, cap: f32, hides_missing: bool) -> Result<Self> {
        let single = |column| Group { name: column_name(column), cost: 1.0, columns: vec![column] };
        let all = groups.map_or_else(|| (0..width as u32).map(single).collect(), <[Group]>::to_vec);
        check(&all, width).map_err(Error::Setting)?;
        let (groups, unobtainable): (Vec<Group>, Vec<Group>) =
            all.into_iter().filter(|group| group.cost > 0.0).partition(|group| group.cost.is_finite());
        let unobtainable = unobtainable.into_iter().flat_map(|group| group.columns).collect();
        Ok(Self { groups, unobtainable, width, cap, hides_missing })
    }

    pub fn is_sound(&self, width: usize) -> bool {
        self.width == width
            && self.cap >= 0.0
            && check(&self.groups, width).is_ok()
            && self.groups.iter().all(|group| group.cost > 0.0 && group.cost.is_finite())
            && self.unobtainable.iter().all(|&column| (column as usize) < width)
    }

    pub fn owners(&self) -> Vec<Owner> {
        let mut owners = vec![Owner::Free; self.width];
        self.unobtainable.iter().for_each(|&column| owners[column as usize] = Owner::Nobody);
        for (group, index) in self.groups.iter().zip(0..) {
            group.columns.iter().for_each(|&column| owners[column as usize] = Owner::Group(index));
        }
        owners
    }

    pub fn total(&self) -> f32 {
        self.groups.iter().map(|group| group.cost).sum()
    }

    pub fn cheapest(&self) -> f32 {
        self.groups.iter().map(|group| group.cost).fold(f32::INFINITY, f32::min)
    }

    pub fn cart(&self, features: &Matrix, row: u32, price: f32) -> Cart {
        let is_missing = |column: &u32| features.columns()[*column as usize][row as usize].is_nan();
        let stock = |group: &Group| match self.hides_missing && group.columns.iter().all(is_missing) {
            true => Stock::Withheld,
            false => Stock::Offered,
        };
        Cart { row, price, spent: 0.0, shelf: self.groups.iter().map(stock).collect(), bought: Vec::new() }
    }

    /// What `cart` may still spend, with room for rounding errors.
    pub fn spare(&self, cart: &Cart) -> f32 {
        self.cap * (1.0 + 1e-6) - cart.spent
    }

    pub fn can_buy(&self, cart: &Cart, group: usize) -> bool {
        cart.shelf[group] == Stock::Offered && self.groups[group].cost <= self.spare(cart)
    }

    pub fn buy(&self, cart: &mut Cart, group: u32) {
        cart.shelf[group as usize] = Stock::Bought;
        cart.spent += self.groups[group as usize].cost;
        cart.bought.push(group);
    }

    /// The cost of all that is still offered.
    pub fn rest(&self, cart: &Cart) -> f32 {
        let offered = self.groups.iter().zip(&cart.shelf).filter(|(_, stock)| **stock == Stock::Offered);
        offered.map(|(group, _)| group.cost).sum()
    }

    /// The given `rows` of `features`, missing wherever `has(position in rows, group)` is false.
    pub fn masked(&self, features: &Matrix, rows: &[u32], has: impl Fn(usize, u32) -> bool + Sync) -> Matrix {
        let column = |(values, owner): (&Vec<f32>, Owner)| {
            let value = |(at, &row): (usize, &u32)| match owner.is_seen(|group| has(at, group)) {
                true => values[row as usize],
                false => f32::NAN,
            };
            rows.iter().enumerate().map(value).collect()
        };
        let columns = features.columns().par_iter().zip(self.owners());
        Matrix::from_columns(columns.with_min_len(20_000 / rows.len().max(1)).map(column).collect())
    }

    /// What each cart has seen of its row.
    pub fn seen(&self, features: &Matrix, carts: &[&Cart]) -> Matrix {
        let rows: Vec<u32> = carts.iter().map(|cart| cart.row).collect();
        self.masked(features, &rows, |at, group| carts[at].has(group))
    }
}

impl Owner {
    pub fn is_seen(self, has: impl FnOnce(u32) -> bool) -> bool {
        match self {
            Self::Group(group) => has(group),
            owner => owner == Self::Free,
        }
    }
}

impl Cart {
    pub fn has(&self, group: u32) -> bool {
        self.shelf[group as usize] == Stock::Bought
    }
}

fn column_name(column: u32) -> String {
    format!("column {}", column + 1)
}

fn check(groups: &[Group], width: usize) -> std::result::Result<(), String> {
    let mut is_taken = vec![false; width];
    for Group { name, cost, columns } in groups {
        if cost.is_nan() || *cost < 0.0 || (1e12..f32::INFINITY).contains(cost) {
            return Err(format!("`{name}` costs {cost}; a cost lies between 0 and 1e12, or is inf"));
        }
        if columns.is_empty() {
            return Err(format!("the group `{name}` has no columns"));
        }
        for &column in columns {
            match is_taken.get_mut(column as usize) {
                Some(taken @ false) => *taken = true,
                Some(_) => return Err(format!("{} is in two groups", column_name(column))),
                None => return Err(format!("`{name}` names {}, of {width}", column_name(column))),
            }
        }
    }
    Ok(())
}
