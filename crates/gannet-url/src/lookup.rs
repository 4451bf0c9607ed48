//! What can be asked about a URL, and the form of the answers. Whoever decides what to ask and
//! whoever asks it share these types, so neither needs the other.

use std::sync::{Arc, LazyLock};

use crate::paste::{after_scheme, tidy};
use crate::{Lexicon, Platform, SuffixList, Url};

/// Features that come from one look-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// Addresses, name servers and mail records.
    Dns,
    /// The registry's record of the domain.
    Registration,
    /// The page itself.
    Page,
}

impl Group {
    /// Every group, the cheapest first.
    pub const ALL: [Self; 3] = [Self::Dns, Self::Registration, Self::Page];

    /// The group as a word.
    pub fn name(self) -> &'static str {
        ["dns", "registration", "page"][self as usize]
    }

    /// What asking costs.
    pub fn cost(self) -> f32 {
        [1.0, 3.0, 5.0][self as usize]
    }

    /// The names of its numeric columns. Those in the Vrbančič or Hannousse table keep its names.
    pub fn columns(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Self::Dns => {
                "qty_ip_resolved qty_nameservers qty_mx_servers ttl_hostname domain_spf asn_ip dns_record"
            }
            Self::Registration => "time_domain_activation time_domain_expiration",
            Self::Page => {
                "time_response qty_redirects tls_ssl_certificate http_status leaves_domain iframes event_handlers \
                 password_fields outside_forms outside_links nb_hyperlinks ratio_intHyperlinks ratio_extHyperlinks \
                 nb_extCSS login_form external_favicon links_in_tags ratio_intMedia ratio_extMedia safe_anchor \
                 empty_title domain_in_title"
            }
        };
        names.split(' ')
    }

    /// The name of the column that holds [`Answer::text`].
    pub fn text_column(self) -> Option<&'static str> {
        [None, Some("registrar"), Some("title")][self as usize]
    }
}

/// What one look-up gave.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Answer {
    /// The columns that are known. A failure or a refusal leaves its columns out.
    pub values: Vec<(&'static str, f32)>,
    /// The registrar, or the page's title.
    pub text: Option<String>,
    /// What was found, or why nothing was, in words.
    pub found: String,
    /// The URLs that a page redirects through, in order.
    pub redirects: Vec<String>,
}

impl Answer {
    /// The value of a column, or NaN.
    pub fn value(&self, column: &str) -> f32 {
        self.values.iter().find(|(name, _)| *name == column).map_or(f32::NAN, |&(_, value)| value)
    }
}

/// A URL that may be asked about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subject {
    /// The URL without credentials or fragment; HTTPS if it named no scheme.
    pub url: url::Url,
    /// Whether it named its scheme.
    pub has_scheme: bool,
    /// The domain that a registry handed out, unless the host is an address.
    pub domain: Option<String>,
    /// The kind of shared service that the host is, if any.
    pub platform: Option<Platform>,
}

impl Subject {
    /// The subject for a URL, or for its target if it is a wrapper. An internal name gives none.
    pub fn new(text: &str, lexicon: &Lexicon) -> Option<Self> {
        let given = Url::parse(text).ok()?;
        let (target, text) = (given.target(), tidy(text));
        let named = after_scheme(&text).filter(|_| target.is_none());
        let parsed = target.unwrap_or(given);
        let (host, (path, query)) = (parsed.host(), parsed.path_and_query());
        let port = parsed.port().map_or(String::new(), |port| format!(":{port}"));
        let scheme = named.map_or("https", |(scheme, _)| scheme);
        let mut url = url::Url::parse(&format!("{scheme}://{host}{port}/{path}{query}")).ok()?;
        url.set_fragment(None);
        Some(Self {
            url,
            has_scheme: named.is_some(),
            domain: if parsed.is_address() { None } else { Some(public_domain(host)?.to_owned()) },
            platform: lexicon.platform(parsed.short_host(), &lexicon.site(&parsed)),
        })
    }

    /// The host.
    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    /// Whether the link hides where it leads.
    pub fn is_shortener(&self) -> bool {
        self.platform == Some(Platform::Shortener)
    }
}

/// The domain of `host` that a public registry handed out. Internal and special names have none.
pub fn public_domain(host: &str) -> Option<&str> {
    static REGISTRIES: LazyLock<SuffixList> = LazyLock::new(|| {
        SuffixList::new(SuffixList::CURRENT.split("\n[private]").next().unwrap_or_default())
    });
    let host = host.trim_suffix('.');
    let is_special = host.ends_with(".onion") || host.ends_with(".arpa");
    REGISTRIES.domain(host).filter(|_| REGISTRIES.knows_top_level(host) && !is_special)
}

/// Tells whether a URL must be left alone, even when a redirect leads to it.
pub type Spared<'a> = &'a (dyn Fn(&str) -> bool + Sync);

/// Something that answers questions about URLs.
pub trait Oracle: Sync {
    /// Whether it would ask for `group` about `subject` at all.
    fn offers(&self, group: Group, subject: &Subject) -> bool;

    /// Answers all the questions, in order.
    fn ask(&self, questions: &[(Group, &Subject)], spared: Spared) -> Vec<Arc<Answer>>;
}
