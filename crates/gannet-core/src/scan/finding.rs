//! What a row says of where its record came from, and what a finding needs to be worked on.

use std::borrow::Cow;
use std::sync::OnceLock;

use gannet_io::Time;
use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_128;

use super::Row;
use crate::Detector;
use crate::error::file_name;

/// When a URL was seen, and by whom.
#[derive(Debug, Clone, Default)]
pub struct Context<'t> {
    /// When it was requested or sent.
    pub time: Option<Time>,
    /// Who requested it, or the recipient of its message.
    pub user: Option<Cow<'t, str>>,
    /// The machine that requested it.
    pub client: Option<Cow<'t, str>>,
    /// The sender of its message.
    pub sender: Option<String>,
    /// The Message-ID of its message.
    pub message_id: Option<String>,
    /// The host that its link's text names, if that is another site.
    pub shown: Option<String>,
    /// Set on the row that stands for a whole message.
    pub message: Option<MessageFacts>,
}

/// What only the row of a whole message has.
#[derive(Debug, Clone, Default)]
pub struct MessageFacts {
    /// Its subject.
    pub subject: Option<String>,
    /// How many different links it has.
    pub links: usize,
    /// Those that are malicious.
    pub malicious_links: Vec<String>,
    /// Those whose target is hidden.
    pub unresolved_links: Vec<String>,
    /// The attachments that were not opened.
    pub unread: Vec<String>,
}

/// How urgent a finding is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A score below 0.9.
    Low,
    /// A score from 0.9.
    Medium,
    /// A score from 0.999.
    High,
}

impl Severity {
    /// The severity of a finding with `score`.
    pub fn of(score: f64) -> Self {
        match score {
            0.999.. => Self::High,
            0.9.. => Self::Medium,
            _ => Self::Low,
        }
    }

    /// The severity as a word.
    pub fn name(self) -> &'static str {
        ["low", "medium", "high"][self as usize]
    }
}

impl Serialize for Severity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// What every malicious row has.
#[derive(Debug, Clone, Serialize)]
pub struct Finding<'t> {
    /// The same for the same event, whatever the model and wherever its line has been moved.
    pub id: String,
    /// How urgent it is.
    pub severity: Severity,
    /// The checksum of the model's file.
    pub model: &'t str,
}

/// A detector's checksum, worked out when a finding first needs it.
pub(super) struct ModelId<'d>(&'d Detector, OnceLock<String>);

impl<'d> ModelId<'d> {
    pub fn new(detector: &'d Detector) -> Self {
        Self(detector, OnceLock::new())
    }

    pub fn get(&self) -> &str {
        self.1.get_or_init(|| self.0.summary().id)
    }
}

impl<'t> Finding<'t> {
    /// Users store these ids, so what goes into one must never change.
    pub(super) fn of(row: &Row, model: &'t str) -> Self {
        let mut event = match (&row.url, &row.context) {
            (Some(url), _) => url.to_string(),
            _ => {
                format!("{}\0{}", file_name(row.file.unwrap_or_default()), row.line.unwrap_or_default())
            }
        };
        if let Some(context) = &row.context {
            let Context { time, user, client, sender, message_id, message, .. } = &**context;
            if let Some(message) = message {
                event = format!("message\0{}", message.subject.as_deref().unwrap_or_default());
                // Without a Message-ID, little else tells two messages of one campaign apart.
                event.extend(row.url.as_deref().filter(|_| message_id.is_none()));
            }
            let time = time.map(|time| time.micros().to_string());
            for part in [
                time.as_deref(),
                user.as_deref(),
                client.as_deref(),
                sender.as_deref(),
                message_id.as_deref(),
            ] {
                event.extend(["\0", part.unwrap_or_default()]);
            }
        }
        Self::new(&event, row.score.unwrap_or_default(), model)
    }

    pub(super) fn new(event: &str, score: f64, model: &'t str) -> Self {
        Self { id: format!("{:032x}", xxh3_128(event.as_bytes())), severity: Severity::of(score), model }
    }
}
