//! Grid search with cross-validation, over any learner's settings.

use crate::metrics::{Confusion, argmax};
use crate::{Dataset, Error, Learner, Result, Settings, holdout};

#[derive(Debug, Clone, Copy)]
enum Measure {
    Accuracy,
    MacroF1,
    LogLoss,
}

#[derive(Debug, Clone)]
pub(crate) struct Grid {
    candidates: Vec<(String, Learner)>,
    folds: u8,
    measure: Measure,
}

/// What a grid search found.
#[derive(Debug, Clone)]
pub struct Search {
    /// The learner with the best settings; of equals, the first.
    pub best: Learner,
    /// Those settings, as `KEY=VALUE` pairs between spaces.
    pub chosen: String,
    /// Every candidate's settings, with its measure on the rows that it had not learned from.
    pub trials: Vec<(String, f64)>,
}

impl Grid {
    pub fn new(candidates: Vec<(String, Learner)>, settings: &Settings) -> Result<Self> {
        let measures =
            [("accuracy", Measure::Accuracy), ("macro_f1", Measure::MacroF1), ("log_loss", Measure::LogLoss)];
        Ok(Self {
            folds: settings.number("search_folds", 3, 2..=20)?,
            measure: settings.choice("search_by", Measure::Accuracy, &measures)?,
            candidates,
        })
    }

    pub fn learners_mut(&mut self) -> impl Iterator<Item = &mut Learner> {
        self.candidates.iter_mut().map(|(_, learner)| learner)
    }

    pub fn search(&self, data: &Dataset, seed: u64) -> Result<Search> {
        let parts = holdout::deal(data, &vec![1.0 / f64::from(self.folds); self.folds.into()], seed);
        // For each candidate and row: the true class, the decided one, and the true one's probability.
        let mut outcomes: Vec<Vec<(u32, u32, f64)>> = vec![Vec::new(); self.candidates.len()];
        for fold in 0..self.folds {
            let weighted = (0..data.rows() as u32).filter(|&row| data.weights[row as usize] > 0.0);
            let (held, fitted): (Vec<u32>, Vec<u32>) = weighted.partition(|&row| parts[row as usize] == fold);
            let (held, fitted) = (data.select(&held), data.select(&fitted));
            let too_few = |_| {
                Error::Data(format!("there are too few rows of each class to search in {} folds", self.folds))
            };
            fitted.check(&fitted.weights).map_err(too_few)?;
            for ((_, learner), outcomes) in self.candidates.iter().zip(&mut outcomes) {
                let probabilities = learner.fit(&fitted, seed)?.probabilities(&held.features);
                let rows = probabilities.chunks(data.classes).zip(&held.labels);
                outcomes.extend(rows.map(|(row, &label)| (label, argmax(row) as u32, row[label as usize])));
            }
        }
        let measure = |rows: &Vec<(u32, u32, f64)>| {
            let confusion = Confusion::new(data.classes, rows.iter().map(|row| (row.0, row.1)));
            match self.measure {
                Measure::Accuracy => confusion.accuracy(),
                Measure::MacroF1 => confusion.macro_averages().f1,
                Measure::LogLoss => {
                    -rows.iter().map(|row| row.2.max(1e-15).ln()).sum::<f64>() / rows.len() as f64
                }
            }
        };
        let figures: Vec<f64> = outcomes.iter().map(measure).collect();
        let sign = if let Measure::LogLoss = self.measure { -1.0 } else { 1.0 };
        let (chosen, best) =
            self.candidates[argmax(&figures.iter().map(|figure| sign * figure).collect::<Vec<_>>())].clone();
        Ok(Search {
            best,
            chosen,
            trials: self.candidates.iter().map(|own| own.0.clone()).zip(figures).collect(),
        })
    }
}
