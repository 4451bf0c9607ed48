//! Packets inside packets.

use std::net::IpAddr;

use super::ip::{Datagram, Packet};
use super::link::{Peeled, by_type, ethernet, ppp, wireless};
use super::{after, byte, word};
use crate::Service;

const GRE: u8 = 47;

/// What an IP-in-IP or GRE datagram carries, or `None` if it is not a tunnel that can be opened.
#[inline]
pub(super) fn in_datagram<'p>(datagram: &Datagram<'p>) -> Option<Option<&'p [u8]>> {
    match datagram.protocol {
        4 | 41 => Datagram::parse(datagram.body, 0).is_ok().then_some(Some(datagram.body)),
        GRE => gre(datagram.body).ok(),
        _ => None,
    }
}

/// The kind of tunnel that a UDP packet belongs to, and what it carries.
#[inline]
pub(super) fn in_udp<'p>(packet: &Packet<'p>) -> Option<(Service, Option<&'p [u8]>)> {
    let (service, inner) = match (packet.ends.src_port, packet.ends.dst_port, packet.payload) {
        (_, 4789 | 8472, [flags, _, _, _, _, _, _, _, frame @ ..]) if flags & 8 != 0 => {
            (Service::Vxlan, ethernet(frame))
        }
        (_, 6081, header @ [0..0x40, ..]) => (Service::Geneve, geneve(header)),
        (_, 4754, header) => (Service::Gre, gre(header)),
        (2152, _, header @ [0x30..0x38, 0xFF, ..]) | (_, 2152, header @ [0x30..0x38, 0xFF, ..]) => {
            (Service::Gtpv1, gtp(header))
        }
        (5072, _, header @ [_, _, _, 4 | 41, ..]) | (_, 5072, header @ [_, _, _, 4 | 41, ..]) => {
            (Service::Ayiya, ayiya(header))
        }
        (3544, _, header) | (_, 3544, header) => (Service::Teredo, Ok(Some(teredo(header)?))),
        (_, _, inner @ [0x60, ..]) if is_teredo(inner, packet.length) => (Service::Teredo, Ok(Some(inner))),
        _ => return None,
    };
    Some((service, inner.ok()?))
}

fn gre(header: &[u8]) -> Peeled<'_> {
    const SEQUENCE: u16 = 0x1000;
    let (flags, ether_type) = (word(header, 0)?, word(header, 2)?);
    // A checksum, a key, a sequence number and an acknowledgement take four bytes each.
    let rest = after(header, 4 + 4 * (flags & (0x8000 | 0x2000 | SEQUENCE | 0x0080)).count_ones() as usize)?;
    match ether_type {
        0x88BE => ethernet(after(rest, if flags & SEQUENCE == 0 { 0 } else { 8 })?), // ERSPAN I and II
        0x22EB => ethernet(after(rest, if byte(rest, 11)? & 1 == 0 { 12 } else { 20 })?), // ERSPAN III
        0x880B => ppp(rest),
        0x8200 => wireless(rest),
        _ => by_type(ether_type, rest),
    }
}

fn geneve(header: &[u8]) -> Peeled<'_> {
    by_type(word(header, 2)?, after(header, 8 + 4 * usize::from(byte(header, 0)? & 0x3F))?)
}

fn gtp(header: &[u8]) -> Peeled<'_> {
    let flags = byte(header, 0)?;
    let mut length = if flags & 7 == 0 { 8 } else { 12 };
    while flags & 4 != 0 && byte(header, length - 1)? != 0 {
        length += 4 * usize::from(byte(header, length)?.max(1));
    }
    after(header, length).map(Some)
}

fn ayiya(header: &[u8]) -> Peeled<'_> {
    let (identity, signature) = (1 << (byte(header, 0)? >> 4), 4 * usize::from(byte(header, 1)? >> 4));
    after(header, 8 + identity + signature).map(Some)
}

fn teredo(mut header: &[u8]) -> Option<&[u8]> {
    if let [0, 1, client, secret, ..] = *header {
        header = header.get(13 + usize::from(client) + usize::from(secret)..)?;
    }
    if let [0, 0, ..] = header {
        header = header.get(8..)?;
    }
    (header.len() >= 40 && header[0] >> 4 == 6).then_some(header)
}

/// Peers talk on any port, but one of them has an address in 2001::/32.
fn is_teredo(packet: &[u8], length: usize) -> bool {
    let has_prefix =
        |address| matches!(address, IpAddr::V6(address) if address.segments()[..2] == [0x2001, 0]);
    Datagram::parse(packet, 0).is_ok_and(|inner| {
        inner.header + inner.length == length && (has_prefix(inner.src) || has_prefix(inner.dst))
    })
}
