use std::sync::Arc;

use futures_util::StreamExt;
use gannet_url::lookup::{Answer, Group, Oracle, Spared, Subject};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use url::Host;

use crate::failure::Failure;
use crate::limits::{HOUR, Memo};
use crate::registration::Registries;
use crate::web::Web;
use crate::{Error, Settings, page};

/// The sockets that one look-up of each kind can hold at once, all together.
const SOCKETS: usize = 12;

/// Asks servers, and remembers their answers. It can be shared between threads, and its calls block.
pub struct Client {
    web: Web,
    registries: Registries,
    pages_in_flight: Semaphore,
    /// By group.
    answers: [Memo<Arc<Answer>>; 3],
    runtime: Runtime,
}

impl Client {
    /// Checks the settings. Nothing is sent until a question is asked.
    pub fn new(mut settings: Settings) -> Result<Self, Error> {
        let urls = [&settings.rdap, &settings.rdap_bootstrap, &settings.proxy];
        if let Some(url) = urls.into_iter().flatten().find(|url| !matches!(url.scheme(), "http" | "https")) {
            return Err(Error(format!(
                "RDAP and proxy URLs start with http:// or https://, not {}:",
                url.scheme()
            )));
        }
        if !(settings.rate >= 0.0 && (0.001..=3600.0).contains(&settings.deadline.as_secs_f64())) {
            return Err(Error(
                "the look-up rate cannot be negative, and the deadline is from 0.001 to 3600 s".into(),
            ));
        }
        let wanted = settings.concurrency.clamp(1, 4096);
        let files = rlimit::increase_nofile_limit((wanted * SOCKETS + 256) as u64).unwrap_or(1024) as usize;
        settings.concurrency = wanted.min(files.saturating_sub(64) / SOCKETS).max(1);
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        Ok(Self {
            registries: Registries::new(settings.concurrency),
            pages_in_flight: Semaphore::new(settings.concurrency),
            answers: [HOUR, 24 * HOUR, HOUR]
                .map(|life| Memo::new(life, |answer: &Arc<Answer>| !answer.values.is_empty())),
            runtime: runtime.map_err(|cause| Error(format!("look-ups cannot start: {cause}")))?,
            web: Web::new(settings)?,
        })
    }

    async fn answer(&self, group: Group, subject: &Subject, spared: Spared<'_>) -> Arc<Answer> {
        if !self.offers(group, subject) {
            return Arc::new(Failure::Other("it is not asked for").into());
        }
        let key = match group {
            Group::Dns => subject.host(),
            Group::Registration => subject.domain.as_deref().unwrap_or_default(),
            Group::Page => subject.url.as_str(),
        };
        let work = async {
            Arc::new(match group {
                Group::Dns => Box::pin(self.web.gate.dns.answer(subject)).await.unwrap_or_else(Answer::from),
                Group::Registration => {
                    self.registries.answer(&self.web, key).await.unwrap_or_else(Answer::from)
                }
                Group::Page => {
                    let _permit = self.pages_in_flight.acquire().await;
                    Box::pin(page::answer(&self.web, subject, spared)).await
                }
            })
        };
        self.answers[group as usize].get(key, work).await
    }
}

impl Oracle for Client {
    fn offers(&self, group: Group, subject: &Subject) -> bool {
        let (rules, settings) = (&self.web.gate.rules, &self.web.settings);
        let is_fetchable = settings.fetch_pages && subject.url.scheme().starts_with("http");
        match subject.url.host() {
            _ if group == Group::Page && !is_fetchable => false,
            Some(Host::Domain(name)) => !settings.is_internal(name),
            Some(Host::Ipv4(address)) => group == Group::Page && rules.admits(address.into()),
            Some(Host::Ipv6(address)) => group == Group::Page && rules.admits(address.into()),
            None => false,
        }
    }

    fn ask(&self, questions: &[(Group, &Subject)], spared: Spared) -> Vec<Arc<Answer>> {
        let numbered = questions.iter().enumerate();
        let asked = futures_util::stream::iter(numbered)
            .map(async |(place, &(group, subject))| (place, self.answer(group, subject, spared).await));
        // More wait than run, so that repeats of a slow question do not take all the places.
        let waiting = self.web.settings.concurrency * 64;
        let mut answers: Vec<_> = self.runtime.block_on(asked.buffer_unordered(waiting).collect());
        answers.sort_unstable_by_key(|&(place, _)| place);
        answers.into_iter().map(|(_, answer)| answer).collect()
    }
}
