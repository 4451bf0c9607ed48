//! From raw scores to probabilities and verdicts.

use gannet_learn::calibration::{Platt, Quantiles};
use serde::{Deserialize, Serialize};

use crate::error::percent;
use crate::file::Section;
use crate::{Error, Progress, Result};

/// The false-alarm budget of URL models unless told otherwise.
pub(crate) const DEFAULT_FPR: f64 = 0.001;
/// Past this, a budget is a worse rule than picking the likelier class.
const LOOSEST_FALLBACK: f64 = 0.01;

/// What held-back rows showed about a model's raw scores.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub platt: Platt,
    pub benign: Quantiles,
    /// Hosts alone score differently from whole URLs, so they have a threshold of their own.
    pub benign_hosts: Option<Quantiles>,
    /// The model's own budget. Without one, the likeliest class wins.
    pub fpr: Option<f64>,
}

impl Section for Calibration {
    const NAME: &str = "calibration";
}

/// The raw scores above which a record is malicious. By default they are even odds.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Thresholds {
    pub usual: f32,
    pub hosts: f32,
}

impl Thresholds {
    pub fn of(self, is_bare_host: bool) -> f32 {
        if is_bare_host { self.hosts } else { self.usual }
    }
}

impl Default for Calibration {
    fn default() -> Self {
        Self { platt: Platt::IDENTITY, benign: Quantiles::default(), benign_hosts: None, fpr: None }
    }
}

impl Calibration {
    fn scarcest(&self) -> &Quantiles {
        self.benign_hosts.as_ref().filter(|hosts| hosts.rows() < self.benign.rows()).unwrap_or(&self.benign)
    }

    /// The smallest budget that the calibration rows support, rounded up to two figures.
    pub fn finest_rate(&self) -> Option<f64> {
        let rate = self.scarcest().finest_rate();
        (rate < 1.0).then(|| format!("{:.1e}", rate * 1.05).parse().unwrap_or(rate))
    }

    /// The thresholds for the `asked` budget, or else the model's own. `None` means arg-max.
    pub fn thresholds(&self, asked: Option<f64>) -> Result<Option<Thresholds>> {
        let Some(fpr) = asked.or(self.fpr) else { return Ok(None) };
        if !(fpr > 0.0 && fpr < 1.0) {
            return Err(Error::Refused(format!(
                "a false-alarm rate lies between 0 and 1, and {fpr} does not"
            )));
        }
        let hosts = self.benign_hosts.as_ref().unwrap_or(&self.benign);
        if let (Some(usual), Some(hosts)) = (self.benign.threshold(fpr), hosts.threshold(fpr)) {
            return Ok(Some(Thresholds { usual, hosts }));
        }
        let rows = self.scarcest().rows();
        let limit = self.finest_rate().map_or("none".into(), |finest| format!("rates down to {finest}"));
        Err(Error::Refused(format!(
            "a false-alarm rate of {fpr} cannot be supported: {rows} benign calibration rows support {limit}; \
             hold more rows back, or run `gannet calibrate` on more benign traffic"
        )))
    }

    /// Sets the model's own budget: the one `asked` for, or the default as nearly as can be.
    pub fn set_budget(&mut self, asked: Option<f64>, progress: &dyn Progress) -> Result<()> {
        self.fpr = asked.or(Some(DEFAULT_FPR));
        let Err(refusal) = self.thresholds(None) else { return Ok(()) };
        if asked.is_some() {
            return Err(refusal);
        }
        self.fpr = self.finest_rate().filter(|&finest| finest <= LOOSEST_FALLBACK);
        let (rows, default) = (self.scarcest().rows(), percent(DEFAULT_FPR));
        progress.note(&format!(
            "{rows} benign calibration rows cannot support a budget of {default}; the rule is {}",
            describe_rule(self.fpr)
        ));
        Ok(())
    }
}

/// The rule that turns scores into verdicts, in words.
pub(crate) fn describe_rule(fpr: Option<f64>) -> String {
    fpr.map_or("the likeliest class (arg-max)".into(), |fpr| {
        format!("a false-alarm budget of {}", percent(fpr))
    })
}
