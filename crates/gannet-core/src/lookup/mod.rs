//! Deciding which look-ups are worth their cost, and weighing their answers.
//!
//! Nothing here connects anywhere: an [`Oracle`], such as `gannet_lookup::Client`, does the asking.
//! A [`Policy`] sees a URL's offline log-odds and buys answers step by step. What they add to its
//! own log-odds is added to the offline ones, so a URL without answers keeps its score.

mod cases;
mod collect;
mod policy;
mod refine;
mod report;
mod train;

pub use collect::Collector;
pub use gannet_url::lookup::{Answer, Group, Oracle, Subject};
pub use policy::Policy;
pub use refine::Lookups;
pub use report::{Measures, PolicyReport, Trial};
pub use train::train_policy;

use crate::detector::Kind;
use crate::url::UrlModel;
use crate::{Detector, Error, Result};

fn url_model(detector: &Detector) -> Result<&UrlModel> {
    match &detector.kind {
        Kind::Url(model) => Ok(model),
        _ => Err(Error::Refused("look-ups need a model that was trained on raw URLs".into())),
    }
}

/// A raw score as calibrated log-odds.
fn log_odds(detector: &Detector, margin: f32) -> f32 {
    let platt = detector.calibration.platt;
    (platt.slope * f64::from(margin) + platt.intercept) as f32
}

/// Whether a group can say anything of this URL. A shared service's age and name servers would
/// only vouch for whatever strangers put on it.
fn is_telling(group: Group, subject: &Subject) -> bool {
    group == Group::Page || (subject.platform.is_none() && subject.domain.is_some())
}
