//! The look-up options of `scan` and `features`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use gannet_core::lookup::{Collector, Lookups, Policy};
use gannet_core::{Detector, FeatureSet};
use gannet_lookup::{Client, IpNet, Settings, Url, address_range, resolver_address};

use crate::models::Models;

/// Whom to ask. The command must have an argument called `lookups`.
#[derive(Args, Clone)]
#[group(requires = "lookups", multiple = true)]
#[command(next_help_heading = "Look-ups")]
struct Servers {
    /// Also fetch pages, which uses up one-time links and tells their owner
    #[arg(long)]
    fetch_pages: bool,
    /// Domains under which no name is looked up
    #[arg(long, value_name = "DOMAIN", value_delimiter = ',')]
    internal: Vec<String>,
    /// Address ranges that may be connected to although they are not public
    #[arg(long, value_name = "RANGE", value_delimiter = ',', value_parser = address_range)]
    admit: Vec<IpNet>,
    /// The DNS resolver [default: the system's]
    #[arg(long, value_name = "ADDRESS", value_parser = resolver_address)]
    resolver: Option<SocketAddr>,
    /// The DNS zone that tells an address's autonomous system, or none [default: origin.asn.cymru.com]
    #[arg(long, value_name = "ZONE")]
    asn_zone: Option<String>,
    /// One RDAP base URL for all domains [default: each registry's own]
    #[arg(long, value_name = "URL", conflicts_with = "rdap_bootstrap")]
    rdap: Option<Url>,
    /// The file that names each registry's RDAP server [default: IANA's]
    #[arg(long, value_name = "URL")]
    rdap_bootstrap: Option<Url>,
    /// One WHOIS server for all domains [default: each registry's own; none with an RDAP or proxy option]
    #[arg(long, value_name = "HOST[:PORT]", conflicts_with = "whois_root")]
    whois: Option<String>,
    /// The WHOIS server that names each registry's [default: IANA's]
    #[arg(long, value_name = "HOST[:PORT]")]
    whois_root: Option<String>,
    /// An HTTP proxy for RDAP and pages
    #[arg(long, value_name = "URL")]
    proxy: Option<Url>,
    /// A PEM file of certificate authorities to trust beside the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// How long one request may take [default: 5]
    #[arg(long, value_name = "SECONDS")]
    lookup_deadline: Option<f64>,
    /// Requests a second to one registry or web host, or 0 for no limit [default: 5]
    #[arg(long, value_name = "N")]
    lookup_rate: Option<f64>,
    /// Look-ups of each kind in flight [default: 256]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    lookup_concurrency: Option<u16>,
}

impl Servers {
    fn client(&self) -> Result<Client> {
        let (own, usual) = (self.clone(), Settings::default());
        let deadline =
            own.lookup_deadline.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default());
        Ok(Client::new(Settings {
            resolver: own.resolver,
            asn_zone: own.asn_zone.or(usual.asn_zone).filter(|zone| zone != "none"),
            rdap: own.rdap,
            rdap_bootstrap: own.rdap_bootstrap,
            whois: own.whois,
            whois_root: own.whois_root,
            proxy: own.proxy,
            authorities: own.ca_file,
            fetch_pages: own.fetch_pages,
            admit: own.admit,
            internal: own.internal,
            deadline: deadline.unwrap_or(usual.deadline),
            concurrency: own.lookup_concurrency.map_or(usual.concurrency, usize::from),
            rate: own.lookup_rate.unwrap_or(usual.rate),
        })?)
    }
}

/// The options of a scan that buys look-ups.
#[derive(Args)]
#[command(next_help_heading = "Look-ups")]
pub struct Buying {
    /// Look URLs up, at up to this mean cost a URL (DNS 1, registration 3, page 5); it tells others what you scan
    #[arg(long, value_name = "BUDGET")]
    lookups: Option<f32>,
    /// A policy from `gannet policy` [default: builtin:lookups]
    #[arg(long, value_name = "FILE", requires = "lookups")]
    policy: Option<String>,
    #[command(flatten)]
    servers: Servers,
}

impl Buying {
    /// The step that buys look-ups, if they were asked for.
    pub fn step<'m>(&self, models: &'m Models, explain: bool) -> Result<Option<Lookups<'m>>> {
        let Some(budget) = self.lookups else { return Ok(None) };
        let policy = Policy::load(self.policy.as_deref().unwrap_or("builtin:lookups"))?;
        let mut servers = self.servers.clone();
        servers.internal.extend(models.lists.protected_hosts().map(str::to_owned));
        let (scanner, client) = (models.scanner(explain)?, Box::new(servers.client()?));
        Ok(Some(Lookups::new(scanner, &models.detectors, models.fpr, policy, client, budget)?))
    }
}

/// The options of `features` that add look-up columns.
#[derive(Args)]
#[command(next_help_heading = "Look-ups")]
pub struct Collecting {
    /// Look every URL up, and add the answers as columns; it tells others what you scan
    #[arg(long)]
    pub lookups: bool,
    #[command(flatten)]
    servers: Servers,
}

impl Collecting {
    /// The collector, if look-ups were asked for.
    pub fn collector<'d>(&self, detector: &'d Detector, set: FeatureSet) -> Result<Option<Collector<'d>>> {
        let make =
            || Ok(Collector::new(detector, set, Box::new(self.servers.client()?), self.servers.fetch_pages)?);
        self.lookups.then(make).transpose()
    }
}
