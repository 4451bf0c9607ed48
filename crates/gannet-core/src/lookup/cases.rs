//! A labelled table of URLs and look-up columns, made ready for a policy to learn from.

use gannet_io::Table;
use gannet_learn::{Dataset, Matrix};
use gannet_url::Url;
use xxhash_rust::xxh3::xxh3_64;

use super::{Group, Subject, is_telling, log_odds, url_model};
use crate::data::Frame;
use crate::{DataOptions, Detector, Error, Progress, Result, Schema};

/// The Hannousse table's names for three columns.
const ALIASES: [(&str, &str); 3] = [
    ("time_domain_activation", "domain_age"),
    ("time_domain_expiration", "domain_registration_length"),
    ("qty_redirects", "nb_redirection"),
];

pub(super) struct Cases {
    /// The offline log-odds and then the `columns`, grouped by registered domain.
    pub data: Dataset,
    pub columns: Vec<(Group, &'static str)>,
    /// For each row, by group: whether a scan would offer it.
    pub offers: Vec<[bool; 3]>,
    /// Each row's threshold under the detector's own rule, as log-odds.
    pub thresholds: Vec<f32>,
}

impl Cases {
    pub fn read(
        file: &str,
        detector: &Detector,
        options: &DataOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let model = url_model(detector)?;
        if !gannet_io::Source::can_reopen(file) {
            return Err(Error::in_file(
                file,
                "training a policy reads its input twice, so it must be a file",
            ));
        }
        let table = Table::open(file)?;
        let dropped =
            options.drop.iter().map(|name| table.require(name)).collect::<gannet_io::Result<Vec<_>>>()?;
        let position = |name: &str| {
            let alias =
                ALIASES.iter().find(|(own, _)| *own == name).and_then(|(_, alias)| table.position(alias));
            table.position(name).or(alias).filter(|position| !dropped.contains(position))
        };
        let all = Group::ALL.into_iter().flat_map(|group| group.columns().map(move |name| (group, name)));
        let (columns, positions): (Vec<_>, Vec<_>) =
            all.filter_map(|column| Some((column, position(column.1)?))).unzip();

        let (files, options) =
            ([file.to_owned()], DataOptions { schema: Some(Schema::Url), ..options.clone() });
        let mut plan = Frame::plan(&files, &options)?;
        (plan.roles.features, plan.roles.unused, plan.roles.date) = (positions, Vec::new(), None);
        let frame = plan.read(progress)?;
        if let Some((column, &(row, _))) =
            frame.columns.iter().find_map(|column| Some((column, column.texts.first()?)))
        {
            return Err(
                frame.error(row as usize, format!(", column `{}`: it holds text, not a number", column.name))
            );
        }

        let readable = |row: usize| {
            let (text, url) = (frame.urls.get(row), Url::parse(frame.urls.get(row)).ok()?);
            Some((row, (url.target().unwrap_or(url), Subject::new(text, &model.lexicon)?)))
        };
        let (rows, (urls, subjects)): (Vec<usize>, (Vec<Url>, Vec<Subject>)) =
            (0..frame.rows()).filter_map(readable).unzip();
        if rows.len() < frame.rows() {
            progress.note(&format!("left out {} rows that hold no public URL", frame.rows() - rows.len()));
        }
        let offers: Vec<_> =
            subjects.iter().map(|subject| Group::ALL.map(|group| is_telling(group, subject))).collect();
        let mut features =
            vec![model.margins(&urls).into_iter().map(|margin| log_odds(detector, margin)).collect()];
        let mut answered = Vec::new();
        for (&(group, name), column) in columns.iter().zip(&frame.columns) {
            // Both public tables write -1 for no answer, and Hannousse's also 0 for no expiry date.
            let least = f32::from(column.name == ALIASES[1].1);
            let value = |(&row, offers): (&usize, &[bool; 3])| {
                Some(column.numbers[row])
                    .filter(|&value| value >= least && offers[group as usize])
                    .unwrap_or(f32::NAN)
            };
            let values: Vec<f32> = rows.iter().zip(&offers).map(value).collect();
            if values.iter().any(|value| !value.is_nan()) {
                features.push(values);
                answered.push((group, name));
            }
        }
        if answered.is_empty() {
            return Err(Error::in_file(
                file,
                "it holds no look-up's answer; `gannet features --lookups` collects them",
            ));
        }

        let domain =
            |subject: &Subject| xxh3_64(subject.domain.as_deref().unwrap_or(subject.host()).as_bytes());
        let labels = rows.iter().map(|&row| frame.labels[row]).collect();
        let groups = Some(subjects.iter().map(domain).collect());
        let own = detector.calibration.thresholds(None)?.unwrap_or_default();
        Ok(Self {
            data: Dataset { groups, classes: 2, ..Dataset::new(Matrix::from_columns(features), labels) },
            thresholds: urls.iter().map(|url| log_odds(detector, own.of(url.is_bare()))).collect(),
            columns: answered,
            offers,
        })
    }
}
