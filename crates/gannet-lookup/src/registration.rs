//! A domain's age, expiry and registrar: from RDAP, or else from WHOIS.

use std::sync::Arc;

use chrono::NaiveDate;
use gannet_url::lookup::Answer;
use tokio::sync::Semaphore;
use url::Url;

use crate::failure::{Failure, Outcome, counted};
use crate::limits::{HOUR, Memo};
use crate::rdap::Bootstrap;
use crate::web::{Purpose, Web};
use crate::whois;

const IANA_BOOTSTRAP: &str = "https://data.iana.org/rdap/dns.json";
const NO_RECORD: Failure = Failure::Other("the registry gave no record");

/// What a registry says of a domain.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Record {
    /// The day it was registered.
    pub created: Option<NaiveDate>,
    /// The day it expires.
    pub expires: Option<NaiveDate>,
    /// Who sold it.
    pub registrar: Option<String>,
}

impl Record {
    fn answer(self, today: NaiveDate) -> Answer {
        // Time zones can put a new domain one day ahead; more than that, or before the DNS, is a fault.
        let created = self.created.filter(|&day| Some(day) >= NaiveDate::from_ymd_opt(1985, 1, 1));
        let age =
            created.map(|day| (today - day).num_days()).filter(|&days| days >= -1).map(|days| days.max(0));
        let left = self.expires.map(|day| (day - today).num_days());
        let phrases = [
            Some(age.map_or("no registration date".into(), |days| format!("registered {} ago", span(days)))),
            left.map(|days| if days < 0 { "expired".into() } else { format!("expires in {}", span(days)) }),
            self.registrar.as_ref().map(|name| format!("registrar {name}")),
        ];
        let columns = [("time_domain_activation", age), ("time_domain_expiration", left)];
        Answer {
            values: columns
                .into_iter()
                .filter_map(|(name, days)| Some((name, days?.max(0) as f32)))
                .collect(),
            found: phrases.into_iter().flatten().collect::<Vec<_>>().join(", "),
            text: self.registrar,
            redirects: Vec::new(),
        }
    }
}

fn span(days: i64) -> String {
    if days < 730 { counted(days as usize, "day", "days") } else { format!("{} years", days / 365) }
}

pub(crate) struct Registries {
    in_flight: Semaphore,
    bootstrap: Memo<Outcome<Arc<Bootstrap>>>,
    whois_servers: Memo<Outcome<String>>,
}

impl Registries {
    pub fn new(concurrency: usize) -> Self {
        Self {
            in_flight: Semaphore::new(concurrency),
            bootstrap: Memo::new(24 * HOUR, Result::is_ok),
            whois_servers: Memo::new(24 * HOUR, Result::is_ok),
        }
    }

    pub async fn answer(&self, web: &Web, domain: &str) -> Outcome<Answer> {
        let _permit = self.in_flight.acquire().await;
        let has_whois = web.settings.whois.is_some() || web.settings.whois_root().is_some();
        let record = match Box::pin(self.by_rdap(web, domain)).await {
            Ok(record) if record.created.is_some() => record,
            // A registry that asks for a pause is not asked the other way either.
            first if first == Err(Failure::Paused) || !has_whois => first?,
            first => Box::pin(self.by_whois(web, domain)).await.or_else(|failure| first.or(Err(failure)))?,
        };
        Ok(record.answer(chrono::Utc::now().date_naive()))
    }

    async fn by_rdap(&self, web: &Web, domain: &str) -> Outcome<Record> {
        let base = match &web.settings.rdap {
            Some(base) => base.to_string(),
            None => {
                let bootstrap = self.bootstrap.get("", fetch_bootstrap(web)).await?;
                bootstrap.base(domain).ok_or(Failure::Other("its registry has no RDAP server"))?.to_owned()
            }
        };
        let body = fetch(web, &format!("{}/domain/{domain}", base.trim_end_matches('/'))).await?;
        Record::from_rdap(&body).ok_or(NO_RECORD)
    }

    async fn by_whois(&self, web: &Web, domain: &str) -> Outcome<Record> {
        let reply = match (&web.settings.whois, web.settings.whois_root()) {
            (Some(server), _) => whois::ask(web, server, true, domain).await?,
            (None, root) => {
                let top_level = domain.rsplit('.').next().unwrap_or(domain);
                let find = async {
                    let reply = whois::ask(web, root.ok_or(NO_RECORD)?, true, top_level).await?;
                    whois::referral(&reply).ok_or(Failure::Other("its registry has no WHOIS server"))
                };
                whois::ask(web, &self.whois_servers.get(top_level, find).await?, false, domain).await?
            }
        };
        // Some servers answer with the record of the suffix, whose dates say nothing of the domain.
        let lower = reply.to_lowercase();
        let is_about_it = lower.contains(domain) || lower.contains(&url::quirks::domain_to_unicode(domain));
        let record = Record::from_whois(&reply);
        if is_about_it && record.created.or(record.expires).is_some() { Ok(record) } else { Err(NO_RECORD) }
    }
}

async fn fetch_bootstrap(web: &Web) -> Outcome<Arc<Bootstrap>> {
    let body = fetch(web, web.settings.rdap_bootstrap.as_ref().map_or(IANA_BOOTSTRAP, Url::as_str)).await?;
    Bootstrap::parse(&body).map(Arc::new).ok_or(Failure::Other("the RDAP bootstrap file cannot be read"))
}

async fn fetch(web: &Web, url: &str) -> Outcome<Vec<u8>> {
    let url = Url::parse(url).map_err(|_| Failure::Other("its registry's RDAP URL is malformed"))?;
    let reply = web.visit(&url, Purpose::Registry, &|_| false).await.reply?;
    match reply.status.as_u16() {
        200 => Ok(reply.body),
        404 => Err(NO_RECORD),
        status => Err(Failure::Status(status)),
    }
}
