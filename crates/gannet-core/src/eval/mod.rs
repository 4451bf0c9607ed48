//! Measuring a detector on labelled data.

mod against;
mod measures;
mod outcomes;

use gannet_io::Source;

pub use against::{Change, Changes};
pub use measures::{Evaluation, Slice};
pub(crate) use outcomes::{Outcome, Outcomes};

use crate::data::{LabelReader, find_label};
use crate::detector::Kind;
use crate::{DataOptions, Detector, Error, InputFormat, Progress, Result, Scanner, Verdict};

/// How to evaluate.
#[derive(Debug, Clone, Default)]
pub struct EvalOptions {
    /// How to read the labels.
    pub data: DataOptions,
    /// A false-alarm budget in place of the model's own rule.
    pub fpr: Option<f64>,
    /// The share of threats to expect in use; 0.001 unless given.
    pub prevalence: Option<f64>,
    /// A column whose values are also measured one by one.
    pub by: Option<String>,
}

impl Detector {
    pub(crate) fn label_reader(&self, options: &DataOptions) -> LabelReader {
        let (_, _, classes) = self.kind.parts();
        LabelReader::new(classes.clone(), options)
    }

    /// Scores a labelled table exactly as `scan` would, and measures the result.
    pub fn evaluate(&self, file: &str, options: &EvalOptions, progress: &dyn Progress) -> Result<Evaluation> {
        self.measure(file, options, None, progress)
    }

    /// Like [`Self::evaluate`], and also tells which verdicts differ from those of `other`.
    pub fn evaluate_against(
        &self,
        other: &Self,
        file: &str,
        options: &EvalOptions,
        progress: &dyn Progress,
    ) -> Result<Evaluation> {
        if !Source::can_reopen(file) {
            return Err(Error::in_file(file, "comparing two models reads it twice, so it must be a file"));
        }
        if self.is_network() != other.is_network() {
            return Err(Error::Refused("a network model can be set only against another".into()));
        }
        self.measure(file, options, Some(Changes::since(other.evaluate(file, options, progress)?)), progress)
    }

    fn measure(
        &self,
        file: &str,
        options: &EvalOptions,
        changes: Option<Changes>,
        progress: &dyn Progress,
    ) -> Result<Evaluation> {
        if let Some(share) = options.prevalence.filter(|&share| !(share > 0.0 && share < 1.0)) {
            return Err(Error::Refused(format!("a prevalence lies between 0 and 1, and {share} does not")));
        }
        if let Kind::Network(model) = &self.kind {
            return model.evaluate(&self.calibration, file, options, changes, progress);
        }
        progress.stage(&format!("scoring {file}"));
        let scanner = Scanner::without_reasons(self, options.fpr)?;
        let (mut label, mut by, mut data) = (0, None, options.data.clone());
        let mut inputs = scanner.open_with(Source::open(file)?, Some(InputFormat::Table), |table| {
            label = find_label(table, &options.data, scanner.label_of_model())?;
            by = options.by.as_deref().map(|name| table.require(name)).transpose()?;
            data.label = Some(table.columns()[label].clone());
            Ok(())
        })?;
        let mut reader = self.label_reader(&data);
        let mut outcomes = Outcomes::new(Vec::new()).against(changes);
        let mut next = inputs.next();
        while let Some(records) = next.transpose()? {
            let rows;
            (next, rows) = rayon::join(|| inputs.next(), || scanner.scan(&records));
            let Some(batch) = records.batch() else { continue };
            for (index, row) in rows.into_iter().enumerate() {
                let at_line =
                    |cause: &str| Error::in_file(file, format!("line {}: {cause}", batch.line(index)));
                let Some(score) = row.score else {
                    if row.url.is_none() || batch.faults().iter().any(|&(faulty, _)| faulty == index) {
                        return Err(at_line(row.error.as_deref().unwrap_or_default()));
                    }
                    outcomes.invalid += 1;
                    continue;
                };
                let (class, is_threat) =
                    reader.read(&batch.text(index, label)).map_err(|cause| at_line(&cause))?;
                let outcome = Outcome {
                    class,
                    is_threat,
                    decided: row.class_index,
                    is_flagged: row.verdict == Verdict::Malicious,
                    score,
                };
                outcomes.costs.extend(row.cost);
                let name =
                    || row.url.as_deref().map_or_else(|| format!("line {}", batch.line(index)), String::from);
                outcomes.push(outcome, by.map(|column| batch.text(index, column)).as_deref(), name);
            }
        }
        outcomes.classes = reader.classes.names;
        let evaluation = outcomes.evaluate(options.fpr.or(self.calibration.fpr), options.prevalence);
        let evaluation =
            evaluation.ok_or_else(|| Error::in_file(file, "it has no rows that can be scored"))?;
        if evaluation.against.as_ref().is_some_and(|changes| !changes.lines_up(evaluation.outcomes.len())) {
            return Err(Error::in_file(file, "the two models do not score the same rows of it"));
        }
        if evaluation.threats == 0 && !options.data.positive.is_empty() {
            return Err(Error::in_file(file, "no row has a label that --positive names"));
        }
        Ok(evaluation)
    }
}
