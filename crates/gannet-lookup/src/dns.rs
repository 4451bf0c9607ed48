//! Addresses, name servers, mail records and autonomous systems.

use std::net::IpAddr;
use std::time::Duration;

use gannet_url::lookup::{Answer, Subject};
use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolverConfig};
use hickory_resolver::net::{DnsError, NetError};
use hickory_resolver::proto::rr::{Name, RData, Record, RecordType};
use tokio::sync::Semaphore;
use url::Host;

use crate::address::is_public;
use crate::failure::{Failure, Outcome, counted};
use crate::limits::{HOUR, Memo, Pacer, within};
use crate::{Error, Settings};

/// A resolver is made for traffic, so it gets this many times the rate of other servers.
const RESOLVER_SHARE: f64 = 20.0;

pub(crate) struct Dns {
    resolver: TokioResolver,
    deadline: Duration,
    asn_zone: Option<String>,
    pacer: Pacer,
    hosts_in_flight: Semaphore,
    systems_in_flight: Semaphore,
    zones: Memo<Zone>,
    systems: Memo<Option<u32>>,
}

/// What is known of a domain as a whole.
#[derive(Clone, Default)]
struct Zone {
    name_servers: Option<usize>,
    mail_servers: Option<usize>,
    has_spf: Option<bool>,
}

impl Dns {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let mut builder = match settings.resolver {
            Some(address) => {
                let mut server = NameServerConfig::udp_and_tcp(address.ip());
                server.connections.iter_mut().for_each(|connection| connection.port = address.port());
                TokioResolver::builder_with_config(
                    ResolverConfig::from_name_servers(vec![server]),
                    Default::default(),
                )
            }
            None => TokioResolver::builder_tokio()
                .map_err(|cause| Error(format!("the system names no DNS resolver ({cause}); give one")))?,
        };
        let options = builder.options_mut();
        // A lost datagram is sent again within the deadline.
        (options.timeout, options.attempts, options.edns0) = (settings.deadline / 2, 1, true);
        (options.cache_size, options.num_concurrent_reqs) = (4096, 1);
        // The queries in flight are bounded here, where they wait. The library would refuse them.
        options.max_active_requests = usize::MAX;
        Ok(Self {
            resolver: builder.build().map_err(|cause| Error(format!("DNS cannot be set up: {cause}")))?,
            deadline: settings.deadline,
            asn_zone: settings.asn_zone.clone(),
            pacer: Pacer::new(settings.rate * RESOLVER_SHARE, settings.deadline),
            hosts_in_flight: Semaphore::new(settings.concurrency),
            systems_in_flight: Semaphore::new(settings.concurrency),
            zones: Memo::new(HOUR, |zone| zone.name_servers.is_some()),
            systems: Memo::new(HOUR, Option::is_some),
        })
    }

    /// The records of one kind. That there are none is an answer; a server's refusal is not.
    async fn records(&self, name: &str, kind: RecordType) -> Outcome<Vec<Record>> {
        let mut name = Name::from_ascii(name).map_err(|_| Failure::Other("it is not a DNS name"))?;
        // A full name is never tried under the local search domains.
        name.set_fqdn(true);
        let lookup = async {
            match self.resolver.lookup(name, kind).await {
                Ok(found) => Ok(found
                    .answers()
                    .iter()
                    .filter(|record| record.record_type() == kind)
                    .cloned()
                    .collect()),
                Err(NetError::Dns(DnsError::NoRecordsFound(_))) => Ok(Vec::new()),
                Err(NetError::Dns(_)) => Err(Failure::Other("the resolver failed or refused")),
                Err(NetError::Timeout) => Err(Failure::Deadline),
                Err(_) => Err(Failure::Other("the resolver cannot be reached")),
            }
        };
        within(self.deadline, Box::pin(lookup)).await
    }

    async fn address_records(&self, name: &str) -> Outcome<Vec<Record>> {
        match tokio::join!(self.records(name, RecordType::A), self.records(name, RecordType::AAAA)) {
            (Ok(four), Ok(six)) => Ok([four, six].concat()),
            (Ok(some), Err(_)) | (Err(_), Ok(some)) if !some.is_empty() => Ok(some),
            (Err(failure), _) | (_, Err(failure)) => Err(failure),
        }
    }

    /// The addresses of a host, of which there is at least one.
    pub async fn addresses(&self, host: Host<&str>) -> Outcome<Vec<IpAddr>> {
        let addresses = match host {
            Host::Domain(name) => self.address_records(name).await?.iter().filter_map(address_of).collect(),
            Host::Ipv4(address) => vec![address.into()],
            Host::Ipv6(address) => vec![address.into()],
        };
        if addresses.is_empty() { Err(Failure::Other("the host has no address")) } else { Ok(addresses) }
    }

    async fn zone(&self, domain: &str) -> Zone {
        let ask = |kind| self.records(domain, kind);
        let (servers, mail, texts) =
            tokio::join!(ask(RecordType::NS), ask(RecordType::MX), ask(RecordType::TXT));
        let is_spf =
            |text: String| text.split(' ').next().is_some_and(|tag| tag.eq_ignore_ascii_case("v=spf1"));
        Zone {
            name_servers: servers.ok().map(|records| records.len()),
            mail_servers: mail.ok().map(|records| records.len()),
            has_spf: texts.ok().map(|records| records.iter().filter_map(text_of).any(is_spf)),
        }
    }

    /// The autonomous system that announces a public IPv4 address.
    async fn system(&self, addresses: &[IpAddr]) -> Option<u32> {
        let IpAddr::V4(address) = addresses.iter().filter(|&&address| is_public(address)).min()? else {
            return None;
        };
        let [a, b, c, d] = address.octets();
        let name = format!("{d}.{c}.{b}.{a}.{}", self.asn_zone.as_ref()?);
        let lookup = async {
            let _permit = self.systems_in_flight.acquire().await;
            let records = self.records(&name, RecordType::TXT).await.ok()?;
            records.iter().filter_map(|record| text_of(record)?.split([' ', '|']).next()?.parse().ok()).min()
        };
        self.systems.get(&name, lookup).await
    }

    pub async fn answer(&self, subject: &Subject) -> Outcome<Answer> {
        let domain = subject.domain.as_deref().ok_or(Failure::Other("it is an address"))?;
        let (records, zone) = {
            let _permit = self.hosts_in_flight.acquire().await;
            self.pacer.turn("").await?;
            tokio::join!(self.address_records(subject.host()), self.zones.get(domain, self.zone(domain)))
        };
        let addresses: Vec<IpAddr> = records.iter().flatten().filter_map(address_of).collect();
        let system = self.system(&addresses).await;
        let count = records.as_ref().ok().map(Vec::len);
        let columns = [
            ("qty_ip_resolved", count.map(|count| count as f32)),
            ("qty_nameservers", zone.name_servers.map(|count| count as f32)),
            ("qty_mx_servers", zone.mail_servers.map(|count| count as f32)),
            ("ttl_hostname", records.iter().flatten().map(|record| record.ttl).min().map(|ttl| ttl as f32)),
            ("domain_spf", zone.has_spf.map(f32::from)),
            ("asn_ip", system.map(|number| number as f32)),
            ("dns_record", zone.name_servers.map(|count| f32::from(count == 0))),
        ];
        let values: Vec<_> = columns.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        if values.is_empty() {
            records?;
        }
        let phrases = [
            count.map(|count| counted(count, "address", "addresses")),
            system.map(|number| format!("AS{number}")),
            zone.name_servers.map(|count| counted(count, "name server", "name servers")),
            zone.mail_servers.map(|count| counted(count, "mail server", "mail servers")),
            zone.has_spf.map(|has_spf| if has_spf { "SPF" } else { "no SPF" }.to_owned()),
        ];
        Ok(Answer {
            values,
            found: phrases.into_iter().flatten().collect::<Vec<_>>().join(", "),
            ..Answer::default()
        })
    }
}

fn address_of(record: &Record) -> Option<IpAddr> {
    record.data.ip_addr()
}

fn text_of(record: &Record) -> Option<String> {
    let RData::TXT(text) = &record.data else { return None };
    Some(String::from_utf8_lossy_owned(text.txt_data.concat()))
}
