//! The file that says what each feature costs.

use gannet_io::{Table, plain_name};
use gannet_learn::costly::Group;

use crate::error::excerpt;
use crate::{Error, Result};

/// Reads a table of `feature,cost,group` as groups of `features`. It may also list `unused` columns.
pub(crate) fn read(file: &str, features: &[String], unused: &[String]) -> Result<Vec<Group>> {
    let table = Table::open(file)?;
    let width = table.columns().len();
    let (feature, cost, group) = match table.has_header() || width < 2 {
        true => (table.require("feature")?, table.require("cost")?, table.position("group")),
        false => (0, 1, (width > 2).then_some(2)),
    };
    let find = |names: &[String], name: &str| {
        let loosely = || names.iter().position(|own| plain_name(own) == plain_name(name));
        names.iter().position(|own| own == name).or_else(loosely)
    };
    let mut groups: Vec<Group> = Vec::new();
    for batch in table {
        let batch = batch?;
        for row in 0..batch.rows() {
            let (name, text) = (batch.text(row, feature), batch.text(row, cost));
            let refuse = |cause: String| {
                Error::in_file(file, format!("line {}: `{}` {cause}", batch.line(row), excerpt(&name, 60)))
            };
            // A spreadsheet leaves off the empty group of a feature that stands alone.
            let is_whole = group.is_some_and(|group| group + 1 == width && batch.text(row, group).is_empty());
            if let Some((_, fault)) = batch.faults().iter().find(|fault| fault.0 == row && !is_whole) {
                return Err(refuse(format!("cannot be read: {fault}")));
            }
            let column = find(features, &name).map(|column| column as u32);
            if column.is_none() && find(unused, &name).is_none() {
                return Err(refuse("has a cost, but the data has no such feature column".into()));
            }
            if groups.iter().flat_map(|group| &group.columns).any(|&listed| Some(listed) == column) {
                return Err(refuse("is listed twice".into()));
            }
            let group = group
                .map(|group| batch.text(row, group))
                .filter(|group| !group.is_empty())
                .unwrap_or(name.clone());
            let known = groups.iter().position(|own| plain_name(&own.name) == plain_name(&group));
            let amount = match batch.value(row, cost) {
                gannet_io::Value::Number(number) => Some(number as f32),
                _ if text.is_empty() => known.map(|known| groups[known].cost),
                _ => text.parse().ok(),
            };
            let Some(amount) = amount.filter(|&amount| amount >= 0.0) else {
                return Err(refuse(format!(
                    "costs `{}`; a cost is a number that is not negative, or inf",
                    excerpt(&text, 20)
                )));
            };
            match known.map(|known| &mut groups[known]) {
                Some(known) if known.cost != amount => {
                    let cause = format!(
                        "costs {amount}, but its group `{group}` costs {}; a group has one cost",
                        known.cost
                    );
                    return Err(refuse(cause));
                }
                Some(known) => known.columns.extend(column),
                None => groups.push(Group {
                    name: group.into_owned(),
                    cost: amount,
                    columns: column.into_iter().collect(),
                }),
            }
        }
    }
    groups.retain(|group| !group.columns.is_empty());
    Ok(groups)
}

/// Each feature on its own, at the cost that `cost_of` gives its position.
pub(crate) fn singly(features: &[String], cost_of: impl Fn(u32) -> f32) -> Vec<Group> {
    let group = |(name, column): (&String, u32)| Group {
        name: name.clone(),
        cost: cost_of(column),
        columns: vec![column],
    };
    features.iter().zip(0..).map(group).collect()
}
