//! Every look-up's answer as columns, for users to train on.

use std::sync::Arc;

use gannet_url::Lexicon;

use super::{Answer, Group, Oracle, Subject, url_model};
use crate::{Cell, Detector, FeatureRow, FeatureSet, Result};

/// The look-up columns of the Vrbančič table, with what it writes when there is no answer.
const VRBANCIC: [(&str, f32); 11] = [
    ("time_response", -1.0),
    ("domain_spf", -1.0),
    ("asn_ip", -1.0),
    ("time_domain_activation", -1.0),
    ("time_domain_expiration", -1.0),
    ("qty_ip_resolved", -1.0),
    ("qty_nameservers", 0.0),
    ("qty_mx_servers", 0.0),
    ("ttl_hostname", -1.0),
    ("tls_ssl_certificate", 0.0),
    ("qty_redirects", -1.0),
];

/// Asks all that an oracle offers about each URL.
pub struct Collector<'a> {
    lexicon: &'a Lexicon,
    oracle: Box<dyn Oracle + 'a>,
    /// Each column with its group and its value without an answer; `None` for a column of text.
    columns: Vec<(&'static str, Group, Option<f32>)>,
}

impl<'a> Collector<'a> {
    /// Collects the columns that go with a `set` of features. Without `pages`, theirs are left out.
    pub fn new(
        detector: &'a Detector,
        set: FeatureSet,
        oracle: Box<dyn Oracle + 'a>,
        pages: bool,
    ) -> Result<Self> {
        let mut columns = Vec::new();
        for group in Group::ALL.into_iter().filter(|&group| pages || group != Group::Page) {
            if set == FeatureSet::Vrbancic {
                let own = VRBANCIC.into_iter().filter(|(name, _)| group.columns().any(|own| own == *name));
                columns.extend(own.map(|(name, absent)| (name, group, Some(absent))));
            } else {
                columns.extend(group.columns().map(|name| (name, group, Some(f32::NAN))));
                columns.extend(group.text_column().map(|name| (name, group, None)));
            }
        }
        Ok(Self { lexicon: &url_model(detector)?.lexicon, oracle, columns })
    }

    /// The names of the columns.
    pub fn columns(&self) -> impl Iterator<Item = &'static str> {
        self.columns.iter().map(|&(name, ..)| name)
    }

    /// Each URL's answers, by group. It blocks until they are in.
    pub fn ask<'r>(&self, rows: impl Iterator<Item = &'r FeatureRow<'r>>) -> Vec<[Arc<Answer>; 3]> {
        let subjects: Vec<_> = rows.map(|row| Subject::new(&row.url, self.lexicon)).collect();
        let questions =
            subjects.iter().flatten().flat_map(|subject| Group::ALL.map(|group| (group, subject)));
        let mut answers = self.oracle.ask(&questions.collect::<Vec<_>>(), &|_| false).into_iter();
        let own = |subject: &Option<Subject>| {
            Group::ALL.map(|_| subject.as_ref().and_then(|_| answers.next()).unwrap_or_default())
        };
        subjects.iter().map(own).collect()
    }

    /// One URL's answers as cells.
    pub fn cells<'c>(&'c self, answers: &'c [Arc<Answer>; 3]) -> impl Iterator<Item = Cell<'c>> {
        self.columns.iter().map(|&(name, group, absent)| match (&answers[group as usize], absent) {
            (answer, None) => Cell::Text(answer.text.as_deref().unwrap_or_default()),
            (answer, Some(absent)) => {
                Cell::Feature(Some(answer.value(name)).filter(|value| !value.is_nan()).unwrap_or(absent))
            }
        })
    }
}
