//! The intrusion paper's data, as pairs of training and test rows.

use std::collections::BTreeSet;

use gannet_learn::Dataset;

use super::super::{Study, find_data};
use super::paper_lines;
use crate::data::{Classes, Frame};
use crate::table::{TableSchema, View, prepare, prepare_payloads};
use crate::{DataOptions, Progress, Result, Schema};

const QUICK_ROWS: usize = 3000;
/// The paper learns from ISCX's addresses and clock times too.
const ISCX_EXTRAS: [&str; 6] =
    ["sourceNumber", "destinationNumber", "startHour", "startMinute", "stopHour", "stopMinute"];

/// Rows to learn from and rows to test on. Classes that only the test rows have come last.
pub(super) struct Split {
    pub name: String,
    pub schema: TableSchema,
    pub train: Dataset,
    pub test: Dataset,
}

/// Two files that are read as one, so that their categories and classes agree.
pub(super) struct Pair {
    study: Study,
    first_rows: usize,
}

impl Pair {
    /// KDD's 311,029-row file and then its 494,021-row one, if `folder` has them.
    pub fn kdd(folder: &str, data: &DataOptions, progress: &dyn Progress) -> Result<Option<Self>> {
        let names = [
            ["corrected.gz", "corrected"],
            ["kddcup.data_10_percent.gz", "kddcup.data_10_percent_corrected"],
        ];
        Self::load(folder, "kdd99", names, data, progress)
    }

    pub fn nsl_kdd(folder: &str, data: &DataOptions, progress: &dyn Progress) -> Result<Option<Self>> {
        let names =
            [["KDDTrain+.txt", "NSL_KDD.zip::KDDTrain+.txt"], ["KDDTest+.txt", "NSL_KDD.zip::KDDTest+.txt"]];
        Self::load(folder, "nsl-kdd", names, data, progress)
    }

    fn load(
        folder: &str,
        inner: &str,
        names: [[&str; 2]; 2],
        data: &DataOptions,
        progress: &dyn Progress,
    ) -> Result<Option<Self>> {
        let find = |names: [&str; 2]| {
            let places = ["".to_owned(), format!("{inner}/"), format!("tables/{inner}/")];
            let paths: Vec<String> =
                places.iter().flat_map(|place| names.map(|name| format!("{place}{name}"))).collect();
            find_data(folder, &paths.iter().map(String::as_str).collect::<Vec<_>>(), inner)
                .ok()
                .filter(|found| found != folder)
        };
        let [Some(first), Some(second)] = names.map(find) else { return Ok(None) };
        let mut frame = Frame::plan(&[first, second], data)?.read(progress)?;
        let (schema, data) = prepare(&mut frame, progress)?;
        Ok(Some(Self { study: Study { schema, data }, first_rows: frame.rows_of_first_file() }))
    }

    /// Trains on the first file, unless `is_reversed`. `class_of` names each label's class.
    pub fn split(&self, name: &str, is_reversed: bool, class_of: fn(&str) -> &str, is_quick: bool) -> Split {
        let rows = (0..self.study.data.rows() as u32)
            .partition(|&row| ((row as usize) < self.first_rows) != is_reversed);
        Split::new(name, &self.study, rows, class_of, is_quick)
    }
}

pub(super) fn label(name: &str) -> &str {
    name
}

pub(super) fn category(name: &str) -> &str {
    paper_lines()
        .find(|(_, attacks)| attacks.split(' ').any(|attack| attack == name))
        .map_or(name, |(category, _)| category)
}

pub(super) fn attack_or_not(name: &str) -> &str {
    if name == "normal" { name } else { "attack" }
}

/// ISCX's flows and its payloads, each with a fifth to test on, if `folder` has its `Testbed…` files.
pub(super) fn iscx(
    folder: &str,
    data: &DataOptions,
    is_quick: bool,
    progress: &dyn Progress,
) -> Result<Option<[Split; 2]>> {
    let entries = ["", "iscx2012", "tables/iscx2012"]
        .iter()
        .flat_map(|inner| std::path::Path::new(folder).join(inner).read_dir());
    let is_day = |name: &str| {
        name.starts_with("Testbed") && [".xml", ".csv"].iter().any(|ending| name.contains(ending))
    };
    let days = entries.flatten().flatten().filter(|entry| is_day(&entry.file_name().to_string_lossy()));
    let files: Vec<String> =
        BTreeSet::from_iter(days.map(|entry| entry.path().display().to_string())).into_iter().collect();
    if files.is_empty() {
        return Ok(None);
    }
    let flows = Study::load(
        &files,
        &DataOptions { keep: ISCX_EXTRAS.map(String::from).into(), ..data.clone() },
        progress,
    )?;
    let mut frame = Frame::plan(&files, &DataOptions { schema: Some(Schema::Payload), ..data.clone() })?
        .read(progress)?;
    let (schema, payloads) = prepare_payloads(&mut frame, View::Image, progress)?;
    let split = |(name, mut study): (&str, Study)| {
        study.ungroup();
        Split::new(name, &study, gannet_learn::holdout::split(&study.data, 0.2, data.seed), label, is_quick)
    };
    Ok(Some(
        [("ISCX 2012 flows", flows), ("ISCX 2012 payloads", Study { schema, data: payloads })].map(split),
    ))
}

impl Split {
    fn new(
        name: &str,
        study: &Study,
        rows: (Vec<u32>, Vec<u32>),
        class_of: fn(&str) -> &str,
        is_quick: bool,
    ) -> Self {
        let thin = |rows: Vec<u32>| {
            let step = if is_quick { rows.len().div_ceil(QUICK_ROWS).max(1) } else { 1 };
            study.data.select(&rows.into_iter().step_by(step).collect::<Vec<_>>())
        };
        let (mut train, mut test, old) = (thin(rows.0), thin(rows.1), &study.schema.classes);
        let class = |label: &u32| (old.is_threat[*label as usize], class_of(&old.names[*label as usize]));
        let present = |data: &Dataset| {
            BTreeSet::from_iter(&data.labels).into_iter().map(class).collect::<BTreeSet<_>>()
        };
        let (learned, tested) = (present(&train), present(&test));
        let classes: Vec<(bool, &str)> = learned.iter().chain(tested.difference(&learned)).copied().collect();
        let renumbered: Vec<usize> = (0..old.names.len() as u32)
            .map(|label| classes.iter().position(|&own| own == class(&label)).unwrap_or(0))
            .collect();
        for (data, count) in [(&mut train, learned.len()), (&mut test, classes.len())] {
            data.labels.iter_mut().for_each(|label| *label = renumbered[*label as usize] as u32);
            (data.classes, data.groups) = (count, None);
        }
        let classes = Classes::named(classes.iter().map(|&(is_threat, name)| (name.to_owned(), is_threat)));
        Self { name: name.into(), schema: TableSchema { classes, ..study.schema.clone() }, train, test }
    }
}
