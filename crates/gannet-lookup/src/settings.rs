use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;
use url::Url;

/// Whom to ask, and within what limits.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The DNS resolver, in place of the system's.
    pub resolver: Option<SocketAddr>,
    /// The zone that tells an address's autonomous system, in Team Cymru's form.
    pub asn_zone: Option<String>,
    /// One RDAP base URL for every domain, in place of the bootstrap file.
    pub rdap: Option<Url>,
    /// The RDAP bootstrap file, in place of IANA's.
    pub rdap_bootstrap: Option<Url>,
    /// One WHOIS server for every domain, as `HOST[:PORT]`.
    pub whois: Option<String>,
    /// The WHOIS server that names each registry's, in place of IANA's.
    pub whois_root: Option<String>,
    /// An HTTP proxy for RDAP and pages. The environment's proxy settings are not read.
    pub proxy: Option<Url>,
    /// A PEM file of authorities to trust beside the system's.
    pub authorities: Option<PathBuf>,
    /// Whether pages may be fetched.
    pub fetch_pages: bool,
    /// Ranges that may be connected to although they are not public.
    pub admit: Vec<IpNet>,
    /// Domains under which no name is looked up.
    pub internal: Vec<String>,
    /// How long one request may take.
    pub deadline: Duration,
    /// Look-ups of each kind in flight.
    pub concurrency: usize,
    /// Requests a second to one registry or web host, or 0 for no limit. The resolver gets 20 times
    /// as many hosts.
    pub rate: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            resolver: None,
            asn_zone: Some("origin.asn.cymru.com".into()),
            rdap: None,
            rdap_bootstrap: None,
            whois: None,
            whois_root: None,
            proxy: None,
            authorities: None,
            fetch_pages: false,
            admit: Vec::new(),
            internal: Vec::new(),
            deadline: Duration::from_secs(5),
            concurrency: 256,
            rate: 5.0,
        }
    }
}

impl Settings {
    /// The root to ask for WHOIS servers. Someone who routes registry queries through a server of
    /// their choice does not expect plain ones to IANA and the registries beside them.
    pub(crate) fn whois_root(&self) -> Option<&str> {
        let is_routed = self.rdap.is_some() || self.rdap_bootstrap.is_some() || self.proxy.is_some();
        self.whois_root.as_deref().or((!is_routed).then_some("whois.iana.org"))
    }

    pub(crate) fn is_internal(&self, host: &str) -> bool {
        let host = format!(".{}", host.trim_end_matches('.'));
        let is_under = |domain: &String| {
            host.ends_with(&format!(
                ".{}",
                url::quirks::domain_to_ascii(domain.trim_matches(['*', '.', ' ']))
            ))
        };
        gannet_url::lookup::public_domain(&host[1..]).is_none() || self.internal.iter().any(is_under)
    }
}

/// Reads a resolver's address, with port 53 unless it names one.
pub fn resolver_address(text: &str) -> Result<SocketAddr, &'static str> {
    let without_port = |_| text.parse::<IpAddr>().map(|address| (address, 53).into());
    text.parse().or_else(without_port).map_err(|_| "give an IP address, as in 192.0.2.53 or 192.0.2.53:5353")
}

/// Reads a range of addresses, or a single one.
pub fn address_range(text: &str) -> Result<IpNet, &'static str> {
    let single = |_| text.parse::<IpAddr>().map(IpNet::from);
    text.parse().or_else(single).map_err(|_| "give an address or a range, as in 10.1.0.0/16")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn naming_a_route_turns_the_public_whois_servers_off() {
        let url = Url::parse("http://127.0.0.1:1/").ok();
        assert_eq!(Settings::default().whois_root(), Some("whois.iana.org"));
        assert_eq!(Settings { rdap: url.clone(), ..Settings::default() }.whois_root(), None);
        assert_eq!(Settings { proxy: url, ..Settings::default() }.whois_root(), None);
    }
}
