//! The bytes that flows carry, through a payload model.

use gannet_net::Flow;

use super::evidence::{Evidence, counted};
use super::{Alert, AlertKind, MonitorOptions};
use crate::detector::Kind;
use crate::table::Speaker;
use crate::{Detector, Error, Result, ScanOptions, Scanner, Verdict};

pub(super) struct PayloadJudge<'d> {
    scanner: Scanner<'d>,
    speaker: Speaker,
}

impl<'d> PayloadJudge<'d> {
    pub fn new(detector: &'d Detector, options: &MonitorOptions) -> Result<Self> {
        let speaker = match &detector.kind {
            Kind::Table(model) if detector.is_payload() => Speaker::of_column(&model.schema.features[0].name),
            _ => return Err(Error::Refused("the model does not score payloads".into())),
        };
        if options.live {
            return Err(Error::Refused("a payload model reads finished captures, not live traffic".into()));
        }
        let options = ScanOptions { fpr: options.fpr, explain: options.explain, ..ScanOptions::default() };
        Ok(Self { scanner: Scanner::new(std::slice::from_ref(detector), options)?, speaker })
    }

    /// An alert for each flow whose bytes are malicious, and for the others too if all are wanted.
    pub fn judge(&self, flows: &[Flow], options: &MonitorOptions) -> Vec<Alert> {
        let (carriers, payloads): (Vec<_>, Vec<_>) = flows
            .iter()
            .filter(|flow| options.allowed.kinds(&flow.ends) & AlertKind::Payload.bit() == 0)
            .filter_map(|flow| {
                let (speaker, bytes) = self.speaker.or_other(flow)?;
                Some(((flow, speaker, bytes.len()), bytes.to_vec()))
            })
            .unzip();
        let rows = self.scanner.payloads(&payloads).into_iter().zip(carriers);
        rows.filter(|(row, _)| options.all || row.verdict == Verdict::Malicious)
            .map(|(row, (flow, speaker, length))| {
                let read =
                    format!("{} of the {} were judged", counted(length as u64, "byte"), speaker.message());
                let score = row.score.unwrap_or_default();
                let mut alert = Evidence::of_flow(flow).alert(AlertKind::Payload, &read, score, row.verdict);
                alert.reasons.extend(row.reasons);
                Alert { class: row.class.map(str::to_owned), raw_score: row.raw_score, ..alert }
            })
            .collect()
    }
}
