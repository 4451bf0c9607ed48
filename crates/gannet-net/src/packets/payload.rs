//! What a connection's payload shows: its service, and the names that its client asks for.

use super::connection::Connection;
use super::ip::Packet;
use super::names::{self, Reading};
use crate::{NameKind, Service, protocol};

/// The most of a request's head that is gathered, and the most of all such heads together.
const LONGEST_HEAD: usize = 16 << 10;
const MOST_PENDING: usize = 32 << 20;

/// The DNS message in a packet to or from port 53.
fn dns_message<'p>(packet: &Packet<'p>) -> Option<&'p [u8]> {
    packet.payload.get(if packet.ends.protocol == protocol::TCP { 2 } else { 0 }..)
}

#[inline]
pub(super) fn recognise(connection: &mut Connection, side: usize, packet: &Packet) {
    const EARLY: u64 = 8;
    if connection.service != Service::Unknown || connection.sides[side].packets > EARLY {
        return;
    }
    let port = connection.ends.dst_port;
    connection.service = match packet.ends.protocol {
        _ if matches!(port, 53 | 137 | 5353 | 5355)
            && dns_message(packet).and_then(|message| names::dns_question(message, |_| ())).is_some() =>
        {
            Service::Dns
        }
        protocol::TCP if names::is_http_request(packet.payload) || packet.payload.starts_with(b"HTTP/1.") => {
            Service::Http
        }
        protocol::TCP => Service::of_greeting(packet.payload, port),
        _ => Service::Unknown,
    };
}

/// Reads what a client sends. `pending` counts the bytes that wait for the rest of their message.
#[inline]
pub(super) fn read_names(
    connection: &mut Connection,
    packet: &Packet,
    pending: &mut usize,
    mut found: impl FnMut(NameKind, String),
) {
    let (ends, service) = (connection.ends, connection.service);
    if ends.dst_port == 53 {
        return dns_message(packet)
            .and_then(names::dns_query)
            .into_iter()
            .for_each(|(name, kind)| found(NameKind::Dns(kind), name));
    }
    let mut gathered = connection.pending.take();
    gathered.iter_mut().for_each(|head| head.extend(packet.payload));
    let mut rest = gathered.as_deref().unwrap_or(packet.payload);
    loop {
        let (kind, (reading, length)) = match rest {
            _ if ends.protocol != protocol::TCP => return,
            [0x16, 3, ..] => (NameKind::Tls, (names::tls_server(rest), rest.len())),
            _ if service != Service::Ssl && names::is_http_request(rest) => {
                (NameKind::Http, names::http_url(rest, ends.dst, ends.dst_port))
            }
            _ => return,
        };
        match reading {
            Reading::Name(name) => found(kind, name),
            Reading::Partial
                if rest.len() < LONGEST_HEAD
                    && *pending < MOST_PENDING
                    && packet.payload.len() == packet.length =>
            {
                *pending += packet.payload.len();
                return connection.pending = Some(rest.to_vec());
            }
            _ => return,
        }
        rest = &rest[length..];
    }
}
