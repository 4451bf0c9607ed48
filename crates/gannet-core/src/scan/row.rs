//! One result of a scan.

use std::borrow::Cow;

use gannet_url::Part;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::{Context, Finding, MessageFacts};

/// What a record is judged to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Verdict {
    /// Nothing was found.
    Benign,
    /// A finding.
    Malicious,
    /// The record could not be read, so it was not judged.
    #[default]
    Invalid,
}

impl Verdict {
    /// The verdict as a word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Benign => "benign",
            Self::Malicious => "malicious",
            Self::Invalid => "invalid",
        }
    }

    pub(super) fn of(is_malicious: bool) -> Self {
        if is_malicious { Self::Malicious } else { Self::Benign }
    }
}

/// A part of a raw score, in words.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Reason {
    /// What was seen.
    pub text: String,
    /// What it adds to the raw score.
    pub contribution: f32,
    #[serde(skip)]
    pub(crate) part: Option<Part>,
}

impl From<String> for Reason {
    fn from(text: String) -> Self {
        Self::new(text, 0.0)
    }
}

/// A group of features that a model paid for.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Purchase<'t> {
    /// The group's name.
    pub group: &'t str,
    /// What it cost.
    pub cost: f32,
    /// What a look-up found, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    None,
    /// The main reasons, for findings.
    Main,
    /// All reasons, for every row.
    Full,
}

impl Detail {
    pub fn covers(self, is_flagged: bool) -> bool {
        self == Self::Full || (self == Self::Main && is_flagged)
    }
}

impl Reason {
    /// A reason that speaks of no one part of a URL.
    pub fn new(text: String, contribution: f32) -> Self {
        Self { text, contribution, part: None }
    }

    /// Reasons for `shares` of a raw score, strongest first, closed by one that holds all that is
    /// not listed. A `leading` share goes first if it points to a threat at all.
    pub(crate) fn list<R: Into<Self>>(
        baseline: f32,
        shares: &[f32],
        detail: Detail,
        leading: Option<usize>,
        describe: impl Fn(usize) -> R,
    ) -> Vec<Self> {
        const MAIN: usize = 3;
        let is_shown =
            |&index: &usize| if detail == Detail::Full { shares[index] != 0.0 } else { shares[index] > 0.0 };
        let mut shown: Vec<usize> = (0..shares.len()).filter(is_shown).collect();
        let strength = |index: usize| {
            if leading == Some(index) && shares[index] > 0.0 { f32::INFINITY } else { shares[index].abs() }
        };
        let order = |a: &usize, b: &usize| strength(*b).total_cmp(&strength(*a)).then(a.cmp(b));
        if detail != Detail::Full && shown.len() > MAIN {
            shown.select_nth_unstable_by(MAIN, order);
            shown.truncate(MAIN);
        }
        shown.sort_unstable_by(order);
        let (closing, unlisted) = match detail {
            Detail::Full => ("the model's baseline", 0.0),
            _ => (
                "the model's baseline and all else",
                (0..shares.len()).filter(|index| !shown.contains(index)).map(|index| shares[index]).sum(),
            ),
        };
        let listed =
            shown.into_iter().map(|index| Self { contribution: shares[index], ..describe(index).into() });
        listed.chain([Self::new(closing.into(), baseline + unlisted)]).collect()
    }
}

/// The result for one URL, one message or one table row.
#[derive(Debug, Clone, Default)]
pub struct Row<'t> {
    /// The URL as it was given.
    pub url: Option<Cow<'t, str>>,
    /// Its host as a browser resolves it.
    pub host: Option<Cow<'t, str>>,
    /// The host that was judged instead, when the URL is a wrapper around another.
    pub judged: Option<String>,
    /// The probability of a threat; 0 or 1 where a list decided.
    pub score: Option<f64>,
    /// The verdict.
    pub verdict: Verdict,
    /// The class, from a model with more than two.
    pub class: Option<&'t str>,
    /// The list that decided: `block`, `allow` or `protect`.
    pub list: Option<&'static str>,
    /// What the contributions of the reasons sum to.
    pub raw_score: Option<f32>,
    /// The reasons, closed by the model's baseline unless a list decided.
    pub reasons: Vec<Reason>,
    /// What was bought, in order, by a model that pays for features.
    pub bought: Option<Vec<Purchase<'t>>>,
    /// What all that cost.
    pub cost: Option<f32>,
    /// Why the record is invalid.
    pub error: Option<String>,
    /// Whether the link hides its target, as a shortener does.
    pub unresolved: bool,
    /// The id and severity of a malicious row.
    pub finding: Option<Finding<'t>>,
    /// When the record was seen, and by whom.
    pub context: Option<Box<Context<'t>>>,
    /// The input, except for the valid URLs of a list.
    pub file: Option<&'t str>,
    /// The line in it.
    pub line: Option<u64>,
    pub(crate) margin: Option<f32>,
    pub(crate) class_index: u32,
}

impl Row<'_> {
    /// The reasons that speak of the record, without the closing baseline.
    pub fn evidence(&self) -> &[Reason] {
        &self.reasons[..self.reasons.len() - usize::from(self.raw_score.is_some())]
    }

    /// What is known of the message, if this row stands for a whole one.
    pub fn message(&self) -> Option<&MessageFacts> {
        self.context.as_ref()?.message.as_ref()
    }

    /// Orders rows by their verdicts, and then by their scores.
    pub(super) fn compare_threat(&self, other: &Self) -> std::cmp::Ordering {
        let [own, others] =
            [self, other].map(|row| (row.verdict == Verdict::Malicious, row.score.unwrap_or_default()));
        own.0.cmp(&others.0).then(own.1.total_cmp(&others.1))
    }
}

impl Serialize for Row<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut row = serializer.serialize_struct("Row", 12)?;
        macro_rules! present {
            ($of:expr; $($field:ident),*) => { $(if let Some(value) = &$of.$field { row.serialize_field(stringify!($field), value)?; })* };
        }
        macro_rules! filled {
            ($of:expr; $($field:ident),*) => { $(if !$of.$field.is_empty() { row.serialize_field(stringify!($field), &$of.$field)?; })* };
        }
        if self.message().is_some() {
            row.serialize_field("kind", "message")?;
        }
        if let Some(url) = &self.url {
            row.serialize_field("url", url)?;
            row.serialize_field("host", &self.host)?;
        }
        present!(self; judged);
        row.serialize_field("score", &self.score)?;
        row.serialize_field("verdict", self.verdict.name())?;
        present!(self; class, list, raw_score);
        filled!(self; reasons);
        present!(self; bought, cost, error);
        if self.unresolved {
            row.serialize_field("unresolved", &true)?;
        }
        if let Some(Finding { id, severity, model }) = &self.finding {
            row.serialize_field("id", id)?;
            row.serialize_field("severity", severity)?;
            row.serialize_field("model", model)?;
        }
        if let Some(context) = &self.context {
            present!(context; shown, time, user, client, sender, message_id);
        }
        if let Some(message) = self.message() {
            present!(message; subject);
            row.serialize_field("links", &message.links)?;
            filled!(message; malicious_links, unresolved_links, unread);
        }
        present!(self; file, line);
        row.end()
    }
}
