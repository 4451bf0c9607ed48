//! Allow and block lists of hosts, domains and URL prefixes.

use foldhash::HashMap;

use crate::parse::unescape_into;
use crate::{Invalid, Url};

/// A list that URLs are matched against.
#[derive(Debug, Clone, Default)]
pub struct UrlList {
    /// Each name covers itself and all under it. The value is the entry as it was written.
    names: HashMap<Box<str>, Box<str>>,
    /// By host without `www.`.
    prefixes: HashMap<Box<str>, Vec<Prefix>>,
}

#[derive(Debug, Clone)]
struct Prefix {
    rest: Vec<u8>,
    port: Option<u16>,
    entry: Box<str>,
}

fn rest_of(url: &Url) -> Vec<u8> {
    let (mut rest, (path, query)) = (Vec::new(), url.path_and_query());
    unescape_into(path.as_bytes(), &mut rest);
    unescape_into(query.as_bytes(), &mut rest);
    rest
}

impl UrlList {
    /// Adds one entry: a name such as `example.com` or `*.example.com`, an address, a URL prefix,
    /// or a line of a hosts file.
    pub fn add(&mut self, entry: &str) -> Result<(), Invalid> {
        if let Some((address, names)) =
            entry.split_once([' ', '\t']).filter(|(address, _)| address.parse::<std::net::IpAddr>().is_ok())
        {
            let is_sinkhole = address
                .parse::<std::net::IpAddr>()
                .is_ok_and(|address| address.is_loopback() || address.is_unspecified());
            let mut names = names.split_ascii_whitespace().filter(|name| name.contains('.'));
            return if is_sinkhole {
                names.try_for_each(|name| self.add(name))
            } else {
                Err(Invalid::NotAUrl)
            };
        }
        let wildcard = entry.strip_prefix("*.").or_else(|| entry.strip_prefix('.'));
        let text =
            wildcard.map_or_else(|| entry.to_owned(), |name| format!("http://{}", name.replace("[.]", ".")));
        let url = Url::parse(&text)?;
        let is_range =
            url.is_address() && !Url::has_scheme(entry) && url.path_and_query().0.parse::<u8>().is_ok();
        if is_range {
            return Err(Invalid::AddressRange);
        }
        if url.is_bare() && url.port().is_none() && !Url::has_scheme(entry) {
            self.names.insert(url.host().into(), entry.into());
        } else {
            let prefix = Prefix { rest: rest_of(&url), port: url.port(), entry: entry.into() };
            self.prefixes.entry(url.short_host().into()).or_default().push(prefix);
        }
        Ok(())
    }

    /// Whether the list has no entries.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.prefixes.is_empty()
    }

    /// The entry that allows `url`. A prefix must end where a segment does, so `/docs` does not
    /// allow `/docs-login`.
    pub fn allowing(&self, url: &Url) -> Option<&str> {
        let is_divider = |byte: &u8| b"/?#&=".contains(byte);
        self.find(url, |prefix, after| {
            prefix.last().is_none_or(is_divider) || after.first().is_none_or(is_divider)
        })
    }

    /// The entry that blocks `url`, or any URL that it forwards to.
    pub fn blocking(&self, url: &Url) -> Option<&str> {
        if self.is_empty() {
            return None;
        }
        self.find(url, |_, _| true)
            .or_else(|| url.inner_urls().find_map(|inner| self.find(&inner, |_, _| true)))
    }

    fn find(&self, url: &Url, ends_well: impl Fn(&[u8], &[u8]) -> bool) -> Option<&str> {
        if self.is_empty() {
            return None;
        }
        // No real name is longer, and hashing every tail of a huge host would take quadratic time.
        let mut parents = std::iter::successors(Some(url.host()), |name| Some(name.split_once('.')?.1))
            .filter(|name| name.len() <= 255);
        if let Some(entry) = parents.find_map(|name| self.names.get(name)) {
            return Some(entry);
        }
        let prefixes = self.prefixes.get(url.short_host())?;
        let rest = rest_of(url);
        let covers = |prefix: &&Prefix| {
            let is_folder_itself = prefix.rest.strip_suffix(b"/") == Some(&rest);
            prefix.port.is_none_or(|port| url.port() == Some(port))
                && (is_folder_itself
                    || rest
                        .strip_prefix(&prefix.rest[..])
                        .is_some_and(|after| ends_well(&prefix.rest, after)))
        };
        prefixes.iter().find(covers).map(|prefix| &*prefix.entry)
    }
}
