use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::str::FromStr;

use crate::{Error, Result};

/// `KEY=VALUE` settings as a user gave them. It notes which keys are asked for, so that a key
/// nothing asked for can be refused with the list of those that exist.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    values: Rc<BTreeMap<String, String>>,
    asked: Rc<RefCell<BTreeSet<String>>>,
    scope: Option<String>,
    defaults: &'static [(&'static str, &'static str)],
}

impl Settings {
    /// Reads `KEY=VALUE` pairs. The last value of a key wins.
    pub fn parse<S: AsRef<str>>(pairs: impl IntoIterator<Item = S>) -> Result<Self> {
        let split = |pair: S| match pair.as_ref().split_once('=') {
            Some((key, value)) => Ok((key.trim().to_owned(), value.trim().to_owned())),
            None => Err(Error::Setting(format!("the setting `{}` is not KEY=VALUE", pair.as_ref()))),
        };
        let values = pairs.into_iter().map(split).collect::<Result<_>>()?;
        Ok(Self { values: Rc::new(values), ..Self::default() })
    }

    /// A view in which `scope.KEY` overrides `KEY`.
    pub fn within(&self, scope: &str) -> Self {
        Self { scope: Some(scope.to_owned()), ..self.clone() }
    }

    /// Every combination of the values that list choices, as in `k=1|3|5`, with the choices that it makes.
    pub(crate) fn grid(&self) -> Result<Vec<(String, Self)>> {
        const MOST_COMBINATIONS: usize = 1000;
        let mut grid = vec![(String::new(), self.clone())];
        for (key, choices) in self.values.iter().filter(|(_, value)| value.contains('|')) {
            if grid.len() * choices.split('|').count() > MOST_COMBINATIONS {
                return Err(Error::Setting(format!("a grid has at most {MOST_COMBINATIONS} combinations")));
            }
            let choose = |(chosen, settings): &(String, Self), choice: &str| {
                let mut settings = settings.clone();
                Rc::make_mut(&mut settings.values).insert(key.clone(), choice.to_owned());
                (format!("{chosen} {key}={choice}").trim().to_owned(), settings)
            };
            grid = grid
                .iter()
                .flat_map(|own| choices.split('|').map(move |choice| choose(own, choice.trim())))
                .collect();
        }
        Ok(grid)
    }

    /// A view in which keys that were not given take these values.
    pub(crate) fn or(&self, defaults: &'static [(&'static str, &'static str)]) -> Self {
        Self { defaults, ..self.clone() }
    }

    /// The text given for `key`, if any.
    pub fn text(&self, key: &str) -> Option<&str> {
        let scoped = self.scope.as_ref().map(|scope| format!("{scope}.{key}"));
        let value = scoped.iter().find_map(|scoped| self.values.get(scoped)).or(self.values.get(key));
        self.asked.borrow_mut().extend(scoped.into_iter().chain([key.to_owned()]));
        value.map(String::as_str).or(self
            .defaults
            .iter()
            .find(|(own, _)| *own == key)
            .map(|&(_, value)| value))
    }

    /// The number given for `key`, or `default`.
    pub fn number<T>(&self, key: &str, default: T, range: RangeInclusive<T>) -> Result<T>
    where
        T: FromStr + PartialOrd + Display,
    {
        let Some(text) = self.text(key) else { return Ok(default) };
        text.parse().ok().filter(|value| range.contains(value)).ok_or_else(|| {
            let (low, high) = (range.start(), range.end());
            Error::Setting(format!("`{key}={text}`: {key} takes a number from {low} to {high}"))
        })
    }

    /// The layer sizes given for `key`, as in `256,256` or `none`, or `default`.
    pub fn sizes(&self, key: &str, default: &[usize]) -> Result<Vec<usize>> {
        let Some(text) = self.text(key) else { return Ok(default.to_vec()) };
        let size = |item: &str| item.trim().parse().ok().filter(|size| (1..=16_384).contains(size));
        let sizes: Option<Vec<usize>> = text.split(',').filter(|_| text != "none").map(size).collect();
        sizes.filter(|sizes| sizes.len() <= 16).ok_or_else(|| {
            Error::Setting(format!(
                "`{key}={text}`: {key} takes up to 16 sizes from 1 to 16384, as in 256,256, or none"
            ))
        })
    }

    /// The option named for `key`, or `default`.
    pub fn choice<T: Copy>(&self, key: &str, default: T, options: &[(&str, T)]) -> Result<T> {
        let Some(text) = self.text(key) else { return Ok(default) };
        options.iter().find(|(name, _)| *name == text).map(|&(_, option)| option).ok_or_else(|| {
            let names: Vec<_> = options.iter().map(|&(name, _)| name).collect();
            Error::Setting(format!("`{key}={text}`: {key} takes one of {}", names.join(", ")))
        })
    }

    /// The `true` or `false` given for `key`, or `default`.
    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        self.choice(key, default, &[("true", true), ("false", false)])
    }

    /// Refuses any key that nothing has asked for.
    pub fn finish(&self) -> Result<()> {
        let asked = self.asked.borrow();
        let Some(key) = self.values.keys().find(|&key| !asked.contains(key)) else { return Ok(()) };
        let known: Vec<_> = asked.iter().filter(|key| !key.contains('.')).map(String::as_str).collect();
        Err(Error::Setting(format!("unknown setting `{key}`; the settings here are {}", known.join(", "))))
    }
}
