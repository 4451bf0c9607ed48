//! The columns of KDD Cup 1999, as far as headers give them.
//!
//! Time-based columns count the connections of the last two seconds, and host-based ones the last
//! 255, which is where the published counts stop. Both include the connection itself.

use std::collections::VecDeque;
use std::net::IpAddr;

use crate::{Field, Flow, SECOND, State, protocol};

/// KDD's 41 columns. The 13 from `hot` to `is_guest_login` need a session's content, and stay missing.
pub const KDD_COLUMNS: &str = gannet_io::KDD_COLUMNS;

const CONTENT_COLUMNS: usize = 13;
const RECENT: i64 = 2 * SECOND;
/// The published time-based counts stop here.
const MOST_RECENT: usize = 511;
const HOST_WINDOW: usize = 255;

/// TCP ports, with KDD's names for them.
const TCP_SERVICES: &str = "5 rje,7 echo,9 discard,11 systat,13 daytime,15 netstat,20 ftp_data,21 ftp,22 ssh,\
    23 telnet,25 smtp,37 time,42 name,43 whois,53 domain,57 mtp,70 gopher,71 remote_job,79 finger,80 http,\
    84 ctf,87 link,95 supdup,101 hostnames,102 iso_tsap,105 csnet_ns,109 pop_2,110 pop_3,111 sunrpc,113 auth,\
    117 uucp_path,119 nntp,137 netbios_ns,138 netbios_dgm,139 netbios_ssn,143 imap4,150 sql_net,175 vmnet,\
    179 bgp,194 IRC,210 Z39_50,389 ldap,433 nnsp,443 http_443,512 exec,513 login,514 shell,515 printer,520 efs,\
    530 courier,540 uucp,543 klogin,544 kshell,2784 http_2784,5190 aol,6000 X11,6667 IRC,8001 http_8001";

#[derive(Clone, Copy)]
struct Past {
    start: i64,
    host: IpAddr,
    src_port: u16,
    /// The protocol and the port.
    service: (u8, u16),
    is_syn_error: bool,
    is_rejected: bool,
}

/// Counts among some connections.
#[derive(Default)]
struct Tally {
    all: u32,
    syn_errors: u32,
    rejections: u32,
    /// Those that share both host and service.
    both: u32,
    same_src_port: u32,
}

impl Tally {
    fn rate(&self, part: u32) -> Field {
        Field::Number((f64::from(part) / f64::from(self.all) * 100.0).round() / 100.0)
    }
}

/// Among `others`: those to the same host as `own`, and those to the same service.
fn tallies<'a>(own: &Past, others: impl Iterator<Item = &'a Past>) -> [Tally; 2] {
    let mut tallies = [Tally::default(), Tally::default()];
    for other in others {
        let shares = [other.host == own.host, other.service == own.service];
        for (tally, _) in tallies.iter_mut().zip(shares).filter(|&(_, is_shared)| is_shared) {
            tally.all += 1;
            tally.syn_errors += u32::from(other.is_syn_error);
            tally.rejections += u32::from(other.is_rejected);
            tally.both += u32::from(shares == [true; 2]);
            tally.same_src_port += u32::from(other.src_port == own.src_port);
        }
    }
    tallies
}

/// Makes rows from flows that are given in order of their start.
pub struct Kdd {
    past: VecDeque<Past>,
    tcp_services: foldhash::HashMap<u16, &'static str>,
}

impl Default for Kdd {
    fn default() -> Self {
        let service = |pair: &'static str| {
            pair.split_once(' ').and_then(|(port, name)| Some((port.parse().ok()?, name)))
        };
        Self { past: VecDeque::new(), tcp_services: TCP_SERVICES.split(',').filter_map(service).collect() }
    }
}

impl Kdd {
    fn service(&self, flow: &Flow) -> &'static str {
        let unnamed = if flow.ends.dst_port >= 1024 { "private" } else { "other" };
        match (flow.ends.protocol, flow.ends.src_port, flow.ends.dst_port) {
            (protocol::TCP, 20, _) => "ftp_data",
            (protocol::TCP, _, port) => self.tcp_services.get(&port).unwrap_or(&unnamed),
            (protocol::UDP, _, 53) => "domain_u",
            (protocol::UDP, _, 69) => "tftp_u",
            (protocol::UDP, _, 123) => "ntp_u",
            (protocol::UDP, ..) => unnamed,
            (protocol::ICMP, 8, _) | (protocol::ICMPV6, 128, _) => "eco_i",
            (protocol::ICMP, 0, _) | (protocol::ICMPV6, 129, _) => "ecr_i",
            (protocol::ICMP, 3, 3) | (protocol::ICMPV6, 1, 4) => "urp_i",
            (protocol::ICMP, 3, _) | (protocol::ICMPV6, 1, _) => "urh_i",
            (protocol::ICMP, 5, _) => "red_i",
            (protocol::ICMP, 11, _) | (protocol::ICMPV6, 3, _) => "tim_i",
            _ => "other",
        }
    }

    /// The row of [`KDD_COLUMNS`] for the next flow.
    pub fn fields(&mut self, flow: &Flow) -> Vec<Field> {
        let ends = flow.ends;
        // KDD marks all that is not TCP as a normal connection, and lacks two of Zeek's states.
        let state = match flow.state {
            _ if ends.protocol != protocol::TCP => State::Sf,
            State::Rstrh | State::Shr => State::Oth,
            state => state,
        };
        let own = Past {
            start: flow.start,
            host: ends.dst,
            src_port: ends.src_port,
            service: (ends.protocol, if ends.is_icmp() { ends.src_port } else { ends.dst_port }),
            is_syn_error: matches!(state, State::S0 | State::S1 | State::S2 | State::S3 | State::Sh),
            is_rejected: matches!(state, State::Rej | State::Rsto | State::Rstr | State::Rstos0),
        };
        self.past.truncate(MOST_RECENT - 1);
        self.past.push_front(own);
        let [host, service] =
            tallies(&own, self.past.iter().take_while(|past| own.start - past.start <= RECENT));
        let [far_host, far_service] = tallies(&own, self.past.iter().take(HOST_WINDOW));

        let known = |count: Option<u16>| count.map_or(Field::Missing, |count| Field::Count(count.into()));
        let mut fields = vec![
            Field::Count((flow.duration / SECOND) as u64),
            Field::text(ends.transport()),
            Field::text(self.service(flow)),
            Field::text(state.name()),
            Field::Count(flow.orig.bytes),
            Field::Count(flow.resp.bytes),
            Field::Count((ends == ends.reversed()).into()),
            known(flow.wrong_fragments),
            known(flow.urgent),
        ];
        fields.extend(std::iter::repeat_n(Field::Missing, CONTENT_COLUMNS));
        fields.extend([
            Field::Count(host.all.into()),
            Field::Count(service.all.into()),
            host.rate(host.syn_errors),
            service.rate(service.syn_errors),
            host.rate(host.rejections),
            service.rate(service.rejections),
            host.rate(host.both),
            host.rate(host.all - host.both),
            service.rate(service.all - service.both),
            Field::Count(far_host.all.into()),
            Field::Count(far_service.all.into()),
            far_host.rate(far_host.both),
            far_host.rate(far_host.all - far_host.both),
            far_host.rate(far_host.same_src_port),
            far_service.rate(far_service.all - far_service.both),
            far_host.rate(far_host.syn_errors),
            far_service.rate(far_service.syn_errors),
            far_host.rate(far_host.rejections),
            far_service.rate(far_service.rejections),
        ]);
        fields
    }
}
