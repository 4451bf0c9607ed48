//! HTTP within the address rules and limits, for RDAP and for pages.

use std::io::Read;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use gannet_url::lookup::Spared;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Certificate, Client, Proxy, StatusCode};
use url::{Host, Url};

use crate::dns::Dns;
use crate::failure::{Failure, Outcome};
use crate::limits::{Pacer, within};
use crate::{AddressRules, Error, Settings, tls};

const MOST_REDIRECTS: usize = 10;
/// The most bytes read of a body, and the most that they are decompressed to.
pub(crate) const LARGEST_BODY: usize = 2 << 20;
/// The pause after a 429 that names none.
const USUAL_PAUSE: Duration = Duration::from_secs(60);

/// Resolves hosts to addresses that the rules admit. The HTTP client connects to just those, so a
/// name cannot change its answer between the check and the connection.
#[derive(Clone)]
pub(crate) struct Gate {
    pub dns: Arc<Dns>,
    pub rules: AddressRules,
}

impl Gate {
    pub async fn addresses(&self, host: Host<&str>) -> Outcome<Vec<IpAddr>> {
        let addresses = self.dns.addresses(host).await?;
        self.rules.check(&addresses).map(|()| addresses)
    }
}

impl Resolve for Gate {
    fn resolve(&self, name: Name) -> Resolving {
        let gate = self.clone();
        Box::pin(async move {
            let addresses = gate.addresses(Host::Domain(name.as_str())).await?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Registry,
    Page,
}

pub(crate) struct Web {
    pub gate: Gate,
    pub pacer: Pacer,
    pub settings: Settings,
    /// For the servers that the user named, which the address rules do not bind.
    named: Client,
    strangers: Client,
    /// For pages whose certificate was found invalid.
    unverified: Client,
}

pub(crate) struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
    pub time: Duration,
}

/// A request with its redirects.
pub(crate) struct Visit {
    /// Where it was sent on to. The last was not reached if `reply` is a failure.
    pub redirects: Vec<Url>,
    pub has_bad_certificate: bool,
    pub reply: Outcome<Reply>,
}

impl Web {
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let gate =
            Gate { dns: Dns::new(&settings)?.into(), rules: AddressRules::new(settings.admit.clone()) };
        let authorities = settings.authorities.as_deref().map(read_authorities).transpose()?;
        let client = |is_gated: bool, verifies: bool| {
            let mut builder = tls::client(authorities.as_deref().unwrap_or_default())
                .user_agent(concat!("gannet/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .pool_idle_timeout(Duration::from_secs(2))
                .tls_danger_accept_invalid_certs(!verifies)
                .no_proxy();
            builder = match &settings.proxy {
                Some(proxy) => builder.proxy(Proxy::all(proxy.clone())?),
                None if is_gated => builder.dns_resolver(Arc::new(gate.clone())),
                None => builder,
            };
            builder.build()
        };
        let client = |is_gated, verifies| {
            client(is_gated, verifies).map_err(|cause| Error(format!("HTTP cannot be set up: {cause:?}")))
        };
        Ok(Self {
            named: client(false, true)?,
            strangers: client(true, true)?,
            unverified: client(true, false)?,
            pacer: Pacer::new(settings.rate, settings.deadline),
            gate,
            settings,
        })
    }

    pub async fn visit(&self, start: &Url, purpose: Purpose, spared: Spared<'_>) -> Visit {
        let (mut redirects, mut has_bad_certificate) = (Vec::new(), false);
        let follow = async {
            loop {
                let url = redirects.last().unwrap_or(start);
                let reply = match self.get(self.client_for(url, purpose).await?, url, purpose).await {
                    // The handshake failed before anything was sent, so the page is still asked for once.
                    Err(Failure::Certificate) if purpose == Purpose::Page => {
                        has_bad_certificate = true;
                        self.get(&self.unverified, url, purpose).await?
                    }
                    reply => reply?,
                };
                let Some(location) = reply.location() else { return Ok(reply) };
                let mut next =
                    url.join(&location).map_err(|_| Failure::Other("it redirects to a malformed URL"))?;
                // Credentials in a URL would be sent as a header.
                let _ = (next.set_username(""), next.set_password(None));
                if redirects.len() == MOST_REDIRECTS {
                    return Err(Failure::Other("it redirects more than 10 times"));
                }
                if spared(redirects.push_mut(next).as_str()) {
                    return Err(Failure::Other("it redirects to a listed URL, which is left alone"));
                }
            }
        };
        let reply = follow.await;
        Visit { redirects, has_bad_certificate, reply }
    }

    /// The client for `url`, if the rules admit it. The client itself resolves neither addresses
    /// nor, behind a proxy, names, so both are checked here.
    async fn client_for(&self, url: &Url, purpose: Purpose) -> Outcome<&Client> {
        let mut named = self.settings.rdap.iter().chain(&self.settings.rdap_bootstrap);
        if purpose == Purpose::Registry && named.any(|server| server.origin() == url.origin()) {
            return Ok(&self.named);
        }
        match url.host().filter(|_| matches!(url.scheme(), "http" | "https")) {
            None => Err(Failure::Other("it is not an HTTP or HTTPS URL")),
            Some(Host::Domain(name)) if self.settings.is_internal(name) => {
                Err(Failure::Internal(name.into()))
            }
            Some(host) => self.gate.addresses(host).await.map(|_| &self.strangers),
        }
    }

    /// One request in its turn, and one more if the server asks for a short pause.
    async fn get(&self, client: &Client, url: &Url, purpose: Purpose) -> Outcome<Reply> {
        let server = &url[url::Position::BeforeHost..url::Position::AfterPort];
        for _ in 0..2 {
            self.pacer.turn(server).await?;
            let reply = within(self.settings.deadline, Box::pin(exchange(client, url, purpose))).await?;
            let Some(pause) = reply.pause() else { return Ok(reply) };
            self.pacer.pause(server, pause);
        }
        // Short pauses that never help would otherwise hold up every later question.
        self.pacer.pause(server, USUAL_PAUSE);
        Err(Failure::Paused)
    }
}

async fn exchange(client: &Client, url: &Url, purpose: Purpose) -> Outcome<Reply> {
    let accept = if purpose == Purpose::Page {
        "text/html, */*;q=0.5"
    } else {
        "application/rdap+json, application/json"
    };
    let (request, start) = (client.get(url.clone()).header(ACCEPT, accept), Instant::now());
    let mut response = request.header(ACCEPT_ENCODING, "gzip").send().await?;
    let (time, status, mut body) = (start.elapsed(), response.status(), Vec::new());
    while status == StatusCode::OK
        && body.len() < LARGEST_BODY
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk[..chunk.len().min(LARGEST_BODY - body.len())]);
    }
    let headers = std::mem::take(response.headers_mut());
    match headers.get(CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
        Some(b"gzip" | b"x-gzip") if !body.is_empty() => {
            let packed = std::mem::take(&mut body);
            let unpacked =
                flate2::read::GzDecoder::new(&*packed).take(LARGEST_BODY as u64).read_to_end(&mut body);
            unpacked.map_err(|_| Failure::Other("the compressed reply is damaged or too long"))?;
        }
        Some(b"br" | b"zstd" | b"deflate") if !body.is_empty() => {
            return Err(Failure::Other("the reply has an encoding that was not asked for"));
        }
        _ => {}
    }
    Ok(Reply { status, headers, body, time })
}

impl Reply {
    pub fn is_html(&self) -> bool {
        let names_html = |kind: &reqwest::header::HeaderValue| {
            kind.to_str().is_ok_and(|kind| kind.to_lowercase().contains("html"))
        };
        !self.body.is_empty() && self.headers.get(reqwest::header::CONTENT_TYPE).is_none_or(names_html)
    }

    fn location(&self) -> Option<String> {
        let is_redirect = matches!(self.status.as_u16(), 301..=303 | 307 | 308);
        self.headers
            .get(LOCATION)
            .filter(|_| is_redirect)
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into())
    }

    /// The pause that the server asks for, in seconds or until a date.
    fn pause(&self) -> Option<Duration> {
        let asked = self.headers.get(RETRY_AFTER).and_then(|value| {
            let text = value.to_str().ok()?;
            text.parse().map(Duration::from_secs).ok().or_else(|| {
                let end = chrono::DateTime::parse_from_rfc2822(text).ok()?;
                Some((end.to_utc() - chrono::Utc::now()).to_std().unwrap_or_default())
            })
        });
        match self.status {
            StatusCode::TOO_MANY_REQUESTS => asked.or(Some(USUAL_PAUSE)),
            StatusCode::SERVICE_UNAVAILABLE => asked,
            _ => None,
        }
    }
}

fn read_authorities(path: &std::path::Path) -> Result<Vec<Certificate>, Error> {
    let fault = |cause: &dyn std::fmt::Display| Error(format!("{}: {cause}", path.display()));
    let roots = Certificate::from_pem_bundle(&std::fs::read(path).map_err(|cause| fault(&cause))?);
    roots.ok().filter(|roots| !roots.is_empty()).ok_or_else(|| fault(&"it holds no PEM certificate"))
}
