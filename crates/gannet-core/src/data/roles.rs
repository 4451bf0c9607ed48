//! Telling what each column of a labelled table is for.

use gannet_io::{Result, Table, plain_name};
use gannet_url::Url;

use super::label_words::is_known_label;
use super::{DataOptions, Schema};
use crate::table::PayloadColumns;

/// In order of preference.
const LABEL_NAMES: &[&str] = &[
    "label",
    "labels",
    "class",
    "class_label",
    "is_phishing",
    "is_malicious",
    "is_attack",
    "is_spam",
    "phishing",
    "malicious",
    "classification",
    "target",
    "y",
    "verdict",
    "status",
    "result",
    "outcome",
    "attack",
    "type",
    "category",
    "tag",
];
const URL_NAMES: &[&str] =
    &["url", "urls", "uri", "link", "links", "origin", "website", "domain", "host", "hostname"];
const DATE_WORDS: &[&str] =
    &["date", "time", "timestamp", "datetime", "dateadded", "ts", "seen", "day", "month", "year"];
const SOURCE_WORDS: &[&str] = &["source", "feed", "slice", "dataset"];
const ID_WORDS: &[&str] = &["id", "index", "unnamed", "uuid", "split", "row"];

fn has_word(name: &str, words: &[&str]) -> bool {
    plain_name(name).split(['_', ':', '.']).any(|word| words.contains(&word))
}

fn first_cells(table: &Table, column: usize) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    table
        .first_rows()
        .into_iter()
        .flat_map(move |batch| (0..batch.rows().min(100)).map(move |row| batch.text(row, column)))
}

fn holds_mostly(table: &Table, column: usize, is_fit: impl Fn(&str) -> bool) -> bool {
    2 * first_cells(table, column).filter(|cell| is_fit(cell)).count() > first_cells(table, column).count()
}

fn is_number(cell: &str) -> bool {
    cell.replace(',', ".").parse::<f64>().is_ok()
}

/// The column of URLs: by its name, or else the only one that holds them.
pub(crate) fn find_url(table: &Table) -> Option<usize> {
    let holds_urls =
        |&column: &usize| holds_mostly(table, column, |cell| !is_number(cell) && Url::parse(cell).is_ok());
    let mut holding = (0..table.columns().len()).filter(holds_urls);
    let named = URL_NAMES.iter().filter_map(|name| table.position(name));
    named
        .clone()
        .find(holds_urls)
        .or(holding.next().filter(|_| holding.next().is_none()))
        .or(table.position("url"))
}

/// The label column: the one asked for, the one a model was trained with, or one named like it.
pub(crate) fn find_label(table: &Table, options: &DataOptions, of_model: Option<&str>) -> Result<usize> {
    if let Some(name) = &options.label {
        return table.require(name);
    }
    let is_dropped = |column: usize| options.drop.iter().any(|name| table.position(name) == Some(column));
    let named = of_model
        .iter()
        .chain(LABEL_NAMES)
        .filter_map(|name| table.position(name))
        .find(|&column| !is_dropped(column));
    let last = table.columns().len().checked_sub(1);
    let by_content = match find_url(table) {
        Some(url) if last == Some(1) => {
            Some(1 - url).filter(|&other| !has_word(&table.columns()[other], DATE_WORDS))
        }
        _ => last.filter(|&last| !table.has_header() && holds_mostly(table, last, is_known_label)),
    };
    named.or(by_content.filter(|&column| !is_dropped(column))).ok_or_else(|| {
        table.error(format!("name the label column with --label; {}", table.describe_columns()))
    })
}

/// The positions of the columns that are not features, and of those that are.
#[derive(Debug)]
pub(crate) struct Roles {
    pub schema: Schema,
    pub label: usize,
    pub weight: Option<usize>,
    pub group: Option<usize>,
    pub url: Option<usize>,
    pub date: Option<usize>,
    pub source: Option<usize>,
    pub payload: Option<PayloadColumns>,
    pub features: Vec<usize>,
    pub categorical: Vec<usize>,
    pub kept: Vec<usize>,
    /// Columns beside raw URLs that nothing reads.
    pub unused: Vec<String>,
}

impl Roles {
    pub fn new(table: &Table, options: &DataOptions) -> Result<Self> {
        if table.first_rows().is_none_or(|batch| batch.rows() == 0) {
            return Err(table.error("it has no rows"));
        }
        let all = |names: &[String]| names.iter().map(|name| table.require(name)).collect::<Result<Vec<_>>>();
        let optional = |name: &Option<String>| name.as_deref().map(|name| table.require(name)).transpose();
        let (label, weight, group) =
            (find_label(table, options, None)?, optional(&options.weight)?, optional(&options.group)?);
        let dropped = all(&options.drop)?;
        let is_free = |column: &usize| {
            ![Some(label), weight, group].contains(&Some(*column)) && !dropped.contains(column)
        };
        let features: Vec<usize> = (0..table.columns().len()).filter(is_free).collect();
        let url = find_url(table).filter(is_free);

        let name = |column: usize| table.columns()[column].as_str();
        let is_bookkeeping = |column: usize| {
            let is_label = LABEL_NAMES.contains(&plain_name(name(column)).as_str());
            let is_index = column == 0 && name(column) == "column_1";
            is_label
                || is_index
                || [DATE_WORDS, SOURCE_WORDS, ID_WORDS].iter().any(|words| has_word(name(column), words))
        };
        // A note or two beside the URLs does not make a table of features.
        let others: Vec<usize> = features
            .iter()
            .copied()
            .filter(|&column| Some(column) != url && !is_bookkeeping(column))
            .collect();
        let is_note = |&column: &usize| !holds_mostly(table, column, is_number);
        let is_plainly_urls = url.is_some_and(|url| others.is_empty() || plain_name(name(url)) == "url");
        let holds_only_urls = is_plainly_urls && others.len() <= 2 && others.iter().all(is_note);
        let asked = options.schema.or((!options.payload.is_empty()).then_some(Schema::Payload));
        let schema = asked.unwrap_or(if holds_only_urls { Schema::Url } else { Schema::Table });
        let mut roles = Self {
            schema,
            label,
            weight,
            group,
            url,
            unused: Vec::new(),
            date: None,
            source: None,
            payload: (schema == Schema::Payload)
                .then(|| PayloadColumns::find(table, &options.payload))
                .transpose()?,
            categorical: all(&options.categorical)?,
            kept: all(&options.keep)?,
            features,
        };
        if roles.payload.is_some() {
            roles.features.clear();
        } else if schema.is_of_urls() {
            url.ok_or_else(|| table.error(format!("no column holds URLs; {}", table.describe_columns())))?;
            let named = |words| {
                roles
                    .features
                    .iter()
                    .copied()
                    .find(|&column| Some(column) != url && has_word(name(column), words))
            };
            (roles.date, roles.source) = (named(DATE_WORDS), named(SOURCE_WORDS));
            roles.features.clear();
            roles.unused = others.iter().map(|&column| name(column).to_owned()).collect();
        }
        Ok(roles)
    }
}
