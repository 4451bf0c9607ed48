//! Progress and notes, on standard error.

use std::io::Write;
use std::time::Duration;

use gannet_core::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::printable;

/// A spinner that shows only on a terminal, and clears itself when dropped.
pub struct Status(ProgressBar);

impl Status {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {msg}").expect("the template is valid");
        let spinner =
            ProgressBar::new_spinner().with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(150));
        }
        Self(spinner)
    }
}

impl Progress for Status {
    fn stage(&self, stage: &str) {
        self.0.set_message(printable(stage).into_owned());
    }

    fn note(&self, text: &str) {
        self.0.suspend(|| note(text));
    }
}

/// Notes alone, for work that has no end to wait for.
pub struct Notes;

impl Progress for Notes {
    fn note(&self, text: &str) {
        note(text);
    }
}

pub fn note(text: &str) {
    // A note that cannot be shown is no reason to stop the work.
    let _ = writeln!(std::io::stderr(), "{}", printable(text));
}
