//! Host names and URLs from traffic, through the URL model, once each.

use std::net::IpAddr;
use std::sync::Arc;

use foldhash::HashMap;
use gannet_net::Name;
use gannet_url::{Lexicon, Url};
use xxhash_rust::xxh3::xxh3_64;

use super::MonitorOptions;
use crate::detector::Kind;
use crate::{Detector, Reason, Result, Row, ScanOptions, Scanner, Verdict};

/// Traffic holds far more names than an analyst pastes, and nobody chose them as suspect.
const STRICTER_FPR: f64 = 0.0001;
/// The verdicts that are remembered, and the findings among them.
const MOST_REMEMBERED: [usize; 2] = [1 << 20, 1 << 14];

/// The verdict on a name.
pub(super) struct Finding {
    pub url: String,
    pub host: String,
    pub domain: String,
    pub score: f64,
    pub verdict: Verdict,
    pub list: Option<&'static str>,
    pub raw_score: Option<f32>,
    pub reasons: Vec<Reason>,
}

pub(super) struct NameJudge<'d> {
    scanner: Scanner<'d>,
    lexicon: Option<&'d Lexicon>,
    remembered: HashMap<u64, Option<Arc<Finding>>>,
    findings: usize,
    wants_all: bool,
    pub judged: u64,
}

fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            address.is_private() || address.is_loopback() || address.is_link_local() || address.is_multicast()
        }
        IpAddr::V6(address) => {
            address.is_unique_local() || address.is_loopback() || address.is_unicast_link_local()
        }
    }
}

impl<'d> NameJudge<'d> {
    pub fn new(detector: &'d Detector, options: &MonitorOptions) -> Result<Self> {
        let calibration = &detector.calibration;
        let stricter = calibration
            .fpr
            .zip(calibration.finest_rate())
            .map(|(own, finest)| STRICTER_FPR.max(finest).min(own));
        let (fpr, explain, lists) = (options.url_fpr.or(stricter), options.explain, options.lists.clone());
        Ok(Self {
            scanner: Scanner::new(std::slice::from_ref(detector), ScanOptions { fpr, explain, lists })?,
            lexicon: if let Kind::Url(model) = &detector.kind { Some(&model.lexicon) } else { None },
            remembered: HashMap::default(),
            findings: 0,
            wants_all: options.all,
            judged: 0,
        })
    }

    pub fn is_allowed(&self, domain: &str) -> bool {
        self.scanner.urls(&[domain]).is_ok_and(|rows| rows[0].list == Some("allow"))
    }

    /// The model knows the public web, so only a list may flag a name inside a network, or an address
    /// without a path, which is no name at all.
    fn finding(&self, row: Row) -> Option<Finding> {
        let host = row.host.as_deref()?;
        let is_local = match host.trim_matches(['[', ']']).parse() {
            Ok(address) => {
                is_private(address)
                    || row.url.as_deref().is_some_and(|url| Url::parse(url).is_ok_and(|url| url.is_bare()))
            }
            Err(_) => {
                let is_unknown =
                    self.lexicon.is_some_and(|lexicon| !lexicon.suffixes().knows_top_level(host));
                is_unknown || !host.contains('.') || host.ends_with(".arpa")
            }
        };
        if (is_local && row.list.is_none()) || (row.verdict != Verdict::Malicious && !self.wants_all) {
            return None;
        }
        let domain = self
            .lexicon
            .filter(|_| host.parse::<IpAddr>().is_err())
            .and_then(|lexicon| lexicon.suffixes().domain(host));
        Some(Finding {
            url: row.url.as_deref()?.to_owned(),
            host: host.to_owned(),
            domain: domain.unwrap_or(host).to_owned(),
            score: row.score?,
            verdict: row.verdict,
            list: row.list,
            raw_score: row.raw_score,
            reasons: row.reasons,
        })
    }

    /// Each use of a malicious name, and the first of any other if all are wanted.
    pub fn judge<'n>(&mut self, names: &'n [Name]) -> Result<Vec<(&'n Name, Arc<Finding>)>> {
        if self.remembered.len() >= MOST_REMEMBERED[0] || self.findings >= MOST_REMEMBERED[1] {
            (self.remembered, self.findings) = Default::default();
        }
        let key = |name: &Name| xxh3_64(name.text.as_bytes());
        let mut new: Vec<&Name> =
            names.iter().filter(|name| !self.remembered.contains_key(&key(name))).collect();
        new.retain(|name| self.remembered.insert(key(name), None).is_none());
        self.judged += new.len() as u64;
        let texts: Vec<&str> = new.iter().map(|name| name.text.as_str()).collect();
        let findings: Vec<_> =
            self.scanner.urls(&texts)?.into_iter().map(|row| self.finding(row).map(Arc::new)).collect();
        let mut found = Vec::new();
        for (name, finding) in new.into_iter().zip(findings) {
            match finding {
                Some(finding) if finding.verdict == Verdict::Malicious => {
                    self.remembered.insert(key(name), Some(finding));
                    self.findings += 1;
                }
                other => found.extend(other.map(|finding| (name, finding))),
            }
        }
        if self.findings > 0 {
            found.extend(
                names.iter().filter_map(|name| Some((name, self.remembered.get(&key(name))?.clone()?))),
            );
        }
        Ok(found)
    }
}
