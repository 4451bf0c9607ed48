//! The gannet detector: train, score, explain, evaluate and save.
//!
//! ```
//! use gannet_core::{Detector, ScanOptions, Scanner, Verdict};
//!
//! let detectors = [Detector::load("builtin:url")?];
//! let scanner = Scanner::new(&detectors, ScanOptions::default())?;
//! let rows = scanner.urls(&["https://en.wikipedia.org/wiki/Gannet", "not a URL"])?;
//! assert_eq!(rows[0].verdict, Verdict::Benign);
//! assert_eq!(rows[1].verdict, Verdict::Invalid);
//! # Ok::<(), gannet_core::Error>(())
//! ```

pub mod arrays;
mod calibrate;
mod data;
mod decision;
mod detector;
mod drift;
mod error;
mod eval;
mod features;
mod file;
pub mod lookup;
pub mod network;
mod progress;
mod report;
mod resample;
mod scan;
mod study;
mod table;
mod train;
mod update;
mod url;

pub use data::{DataOptions, Schema};
pub use detector::{Detector, Summary};
pub use drift::{Drift, DriftReport, Shift};
pub use error::{Error, Result};
pub use eval::{Change, Changes, EvalOptions, Evaluation, Slice};
pub use features::{FeatureRow, FeatureSet, FeatureTable};
pub use gannet_learn::metrics::RecallAtRate;
pub use gannet_learn::sampling::Sampler;
pub use gannet_learn::{Learner, Preset};
pub use progress::{Progress, Quiet};
pub use resample::{Cell, ResampledTable};
pub use scan::*;
pub use study::{
    CompareOptions, Comparison, Contender, DdqnOptions, DdqnRun, DdqnStudy, EnsembleRow, EnsembleStudy,
    IntrusionOptions, IntrusionRow, IntrusionStudy, IntrusionTask, Point, Tradeoff, compare,
    reproduce_intrusion_costly, reproduce_phishing_ddqn, reproduce_url_ensembles,
};
pub use table::{ImageRow, payload_images};
pub use train::{TrainOptions, Trained, train};
