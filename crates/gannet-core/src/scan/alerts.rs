//! A network alert as a row, so that it is printed and grouped like any other finding.

use gannet_io::Time;

use super::{Context, Finding, Row, Verdict};
use crate::network::{Alert, AlertKind};

impl Alert {
    /// The row of an alert that the model with the checksum `model` raised. Its source is the client.
    pub fn to_row<'a>(&'a self, model: &'a str) -> Row<'a> {
        // Which of many targets or sources is the busiest changes as an episode goes on.
        let actor = match self.kind {
            AlertKind::Scan => [self.src; 2],
            AlertKind::Flood => [self.dst; 2],
            _ => [self.src, self.dst],
        };
        let host = self.host.as_deref();
        let event = format!(
            "{}\0{}\0{}\0{:.6}\0{}",
            self.kind.name(),
            actor[0],
            actor[1],
            self.start,
            host.unwrap_or_default()
        );
        let context = Context {
            time: Time::from_seconds(self.start),
            client: Some(self.src.to_string().into()),
            ..Context::default()
        };
        Row {
            url: self.url.as_deref().map(Into::into),
            host: host.map(Into::into),
            score: Some(self.score),
            verdict: self.verdict,
            class: self.class.as_deref(),
            list: self.list,
            raw_score: self.raw_score,
            reasons: self.reasons.clone(),
            finding: (self.verdict == Verdict::Malicious).then(|| Finding::new(&event, self.score, model)),
            context: Some(Box::new(context)),
            ..Row::default()
        }
    }
}
