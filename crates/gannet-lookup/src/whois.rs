//! WHOIS (RFC 3912), whose replies have no common form.

use chrono::{Datelike, NaiveDate};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::{Host, Url};

use crate::Record;
use crate::failure::{Failure, Outcome, one_line};
use crate::limits::within;
use crate::web::Web;

const LONGEST_REPLY: u64 = 256 << 10;

const CREATED: &str = "creation date|created date|created on|created|registered on|registered date|registered|\
    registration date|registration time|first registration date|domain record activated|domain created|\
    domain name commencement date|domain registered|domain registration date|record created on|record created|\
    domain_dateregistered|connected date|登録年月日";
const EXPIRES: &str = "registry expiry date|registrar registration expiration date|expiration date|expiry date|\
    expiration time|expire date|expire-date|expires on|expires|expire|domain expires|domain expiration date|\
    paid-till|renewal date|valid until|record expires on|record will expire on|domain_datebilleduntil|有効期限";
const REGISTRAR: &str =
    "registrar|sponsoring registrar|registrar name|registrar-name|registration service provider";

/// Sends one query. A server that the user did not name must pass the address rules.
pub(crate) async fn ask(web: &Web, server: &str, is_named: bool, query: &str) -> Outcome<String> {
    let malformed = Failure::Other("the WHOIS server's name is malformed");
    let url = Url::parse(&format!("whois://{server}")).map_err(|_| malformed.clone())?;
    let (name, port) = (url.host_str().unwrap_or_default(), url.port().unwrap_or(43));
    web.pacer.turn(server).await?;
    let exchange = async {
        let mut stream = match Host::parse(name).map_err(|_| malformed)? {
            _ if is_named => TcpStream::connect(format!("{name}:{port}")).await?,
            host => {
                let host = match &host {
                    Host::Domain(name) => Host::Domain(name.as_str()),
                    Host::Ipv4(address) => Host::Ipv4(*address),
                    Host::Ipv6(address) => Host::Ipv6(*address),
                };
                let addresses = web.gate.addresses(host).await?;
                TcpStream::connect(&*addresses.into_iter().map(|ip| (ip, port).into()).collect::<Vec<_>>())
                    .await?
            }
        };
        stream.write_all(format!("{query}\r\n").as_bytes()).await?;
        let mut reply = Vec::new();
        match stream.take(LONGEST_REPLY).read_to_end(&mut reply).await? as u64 {
            LONGEST_REPLY => Err(Failure::Other("the WHOIS reply is longer than 256 KiB")),
            _ => Ok(String::from_utf8_lossy_owned(reply)),
        }
    };
    within(web.settings.deadline, exchange).await
}

/// The server that a root's reply names.
pub(crate) fn referral(reply: &str) -> Option<String> {
    let mut servers = reply.lines().filter_map(|line| value(line, "whois|refer"));
    servers.find(|server| !server.is_empty()).map(str::to_owned)
}

impl Record {
    /// Reads a WHOIS reply. The domain's own fields come before those of its contacts.
    pub fn from_whois(reply: &str) -> Self {
        // Freenom alone writes the month first.
        let is_month_first = reply.contains("Record will expire on");
        let first_date = |keys| reply.lines().find_map(|line| date(value(line, keys)?, is_month_first));
        let mut lines = reply.lines();
        let registrar = lines.find_map(|line| {
            value(line, REGISTRAR).filter(|name| name.is_empty() || line.contains([':', '\t']))
        });
        // A heading has its name on the next line.
        let registrar = registrar
            .and_then(|name| if name.is_empty() { lines.next()?.rsplit(": ").next() } else { Some(name) });
        Self {
            created: first_date(CREATED),
            expires: first_date(EXPIRES),
            registrar: registrar.map(one_line).filter(|name| !name.is_empty()),
        }
    }
}

/// What follows one of the `keys` at the start of a line, and the punctuation after it.
fn value<'l>(line: &'l str, keys: &str) -> Option<&'l str> {
    let line = line.trim().trim_start_matches('[');
    keys.split('|').find_map(|key| {
        let rest = line.split_at_checked(key.len()).filter(|(start, _)| start.eq_ignore_ascii_case(key))?.1;
        let value = rest.trim_start_matches([' ', '\t', '.', ':', ']']);
        let gap = &rest[..rest.len() - value.len()];
        // After a mere space, more words belong to a longer key, as in `Registrar URL`.
        let is_whole =
            value.is_empty() || !matches!(gap, "" | " ") || value.starts_with(|c: char| c.is_ascii_digit());
        is_whole.then_some(value)
    })
}

/// The day at the start of `text`, as written: time and zone are left aside.
fn date(text: &str, is_month_first: bool) -> Option<NaiveDate> {
    const FORMS: &str = "%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%Y. %m. %d|%d-%b-%Y|%d-%m-%Y|%d.%m.%Y|%d/%m/%Y|%d %B %Y|\
        %dst %B %Y|%dnd %B %Y|%drd %B %Y|%dth %B %Y|%Y-%b-%d|%a %b %d %Y|%B %d %Y|%Y%m%d";
    let text = text.trim_start_matches("before ");
    let forms = is_month_first.then_some("%m/%d/%Y").into_iter().chain(FORMS.split('|'));
    let mut readings = forms.filter_map(|form| NaiveDate::parse_and_remainder(text, form).ok());
    let is_sound = |(day, rest): &(NaiveDate, &str)| {
        (1985..2200).contains(&day.year()) && !rest.starts_with(|c: char| c.is_ascii_digit())
    };
    readings.find(is_sound).map(|(day, _)| day)
}
