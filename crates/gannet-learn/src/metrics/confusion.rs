//! Measures of decisions.

use serde::Serialize;

use super::ratio;

/// Counts of rows by true class and decided class.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Confusion(Vec<Vec<u64>>);

/// The four outcomes of a two-way decision.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Binary {
    /// Positive rows decided positive.
    pub true_positives: u64,
    /// Negative rows decided positive.
    pub false_positives: u64,
    /// Positive rows decided negative.
    pub false_negatives: u64,
    /// Negative rows decided negative.
    pub true_negatives: u64,
}

/// Per-class measures averaged over classes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Averages {
    /// Mean precision.
    pub precision: f64,
    /// Mean recall.
    pub recall: f64,
    /// Mean F1.
    pub f1: f64,
}

impl Confusion {
    /// Counts pairs of true and decided class.
    pub fn new(classes: usize, pairs: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let mut counts = vec![vec![0; classes]; classes];
        for (truth, decided) in pairs {
            counts[truth as usize][decided as usize] += 1;
        }
        Self(counts)
    }

    /// One row of counts for each true class.
    pub fn counts(&self) -> &[Vec<u64>] {
        &self.0
    }

    /// The share of rows decided rightly.
    pub fn accuracy(&self) -> f64 {
        let right: u64 = self.0.iter().enumerate().map(|(class, row)| row[class]).sum();
        ratio(right as f64, self.0.iter().flatten().sum::<u64>() as f64)
    }

    /// `class` against all others.
    pub fn of_class(&self, class: usize) -> Binary {
        let true_positives = self.0[class][class];
        let false_negatives = self.0[class].iter().sum::<u64>() - true_positives;
        let false_positives = self.0.iter().map(|row| row[class]).sum::<u64>() - true_positives;
        let others = self.0.iter().flatten().sum::<u64>() - true_positives - false_negatives;
        Binary { true_positives, false_positives, false_negatives, true_negatives: others - false_positives }
    }

    /// The plain mean over classes that are true or decided of some row.
    pub fn macro_averages(&self) -> Averages {
        self.averages(|class| f64::from(class.positives() + class.false_positives > 0))
    }

    /// The plain mean over classes that are true of some row.
    pub fn true_class_averages(&self) -> Averages {
        self.averages(|class| f64::from(class.positives() > 0))
    }

    /// The mean weighted by each class's rows.
    pub fn weighted_averages(&self) -> Averages {
        self.averages(|class| class.positives() as f64)
    }

    fn averages(&self, weight: impl Fn(&Binary) -> f64) -> Averages {
        let classes: Vec<Binary> = (0..self.0.len()).map(|class| self.of_class(class)).collect();
        let total = classes.iter().map(&weight).sum();
        let mean =
            |measure: fn(&Binary) -> f64| ratio(classes.iter().map(|c| weight(c) * measure(c)).sum(), total);
        Averages { precision: mean(Binary::precision), recall: mean(Binary::recall), f1: mean(Binary::f1) }
    }
}

impl Binary {
    /// Counts pairs of "is positive" and "was decided positive".
    pub fn new(pairs: impl IntoIterator<Item = (bool, bool)>) -> Self {
        Confusion::new(2, pairs.into_iter().map(|(truth, decided)| (truth.into(), decided.into())))
            .of_class(1)
    }

    /// The number of positive rows.
    pub fn positives(&self) -> u64 {
        self.true_positives + self.false_negatives
    }

    /// The number of negative rows.
    pub fn negatives(&self) -> u64 {
        self.true_negatives + self.false_positives
    }

    /// The share of alarms that are right.
    pub fn precision(&self) -> f64 {
        ratio(self.true_positives as f64, (self.true_positives + self.false_positives) as f64)
    }

    /// The share of positive rows found.
    pub fn recall(&self) -> f64 {
        ratio(self.true_positives as f64, self.positives() as f64)
    }

    /// The share of positive rows missed.
    pub fn false_negative_rate(&self) -> f64 {
        ratio(self.false_negatives as f64, self.positives() as f64)
    }

    /// The share of negative rows passed.
    pub fn specificity(&self) -> f64 {
        ratio(self.true_negatives as f64, self.negatives() as f64)
    }

    /// The share of negative rows that raise an alarm.
    pub fn false_positive_rate(&self) -> f64 {
        ratio(self.false_positives as f64, self.negatives() as f64)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        let errors = self.false_positives + self.false_negatives;
        ratio(2.0 * self.true_positives as f64, (2 * self.true_positives + errors) as f64)
    }

    /// The geometric mean of recall and specificity.
    pub fn g_mean(&self) -> f64 {
        (self.recall() * self.specificity()).sqrt()
    }

    /// The mean of recall and specificity.
    pub fn balanced_accuracy(&self) -> f64 {
        (self.recall() + self.specificity()) / 2.0
    }

    /// The index of balanced accuracy, with a dominance weight of 0.1.
    pub fn iba(&self) -> f64 {
        (1.0 + 0.1 * (self.recall() - self.specificity())) * self.recall() * self.specificity()
    }

    /// Matthews' correlation coefficient.
    pub fn mcc(&self) -> f64 {
        let [tp, fp, missed, tn] =
            [self.true_positives, self.false_positives, self.false_negatives, self.true_negatives]
                .map(|n| n as f64);
        ratio(tp * tn - fp * missed, ((tp + fp) * (tp + missed) * (tn + fp) * (tn + missed)).sqrt())
    }

    /// The precision to expect where `prevalence` of the rows are positive.
    pub fn precision_at(&self, prevalence: f64) -> f64 {
        let found = self.recall() * prevalence;
        ratio(found, found + self.false_positive_rate() * (1.0 - prevalence))
    }
}
