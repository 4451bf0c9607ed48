//! Packets and capture files, written byte by byte.
#![allow(dead_code)]

use std::net::{IpAddr, SocketAddr};

pub const FIN: u8 = 1;
pub const SYN: u8 = 2;
pub const RST: u8 = 4;
pub const ACK: u8 = 16;
/// The link type of bare IP packets.
pub const RAW: u32 = 101;

/// Packets, each with its time in seconds.
pub type Timed = Vec<(f64, Vec<u8>)>;

pub fn at(address: &str) -> SocketAddr {
    address.parse().unwrap()
}

pub fn ip(src: IpAddr, dst: IpAddr, protocol: u8, body: &[u8]) -> Vec<u8> {
    let length = |header: usize| ((header + body.len()) as u16).to_be_bytes();
    match (src, dst) {
        (IpAddr::V4(src), IpAddr::V4(dst)) => [
            &[0x45, 0][..],
            &length(20),
            &[0, 7, 0, 0, 64, protocol, 0, 0],
            &src.octets(),
            &dst.octets(),
            body,
        ]
        .concat(),
        (IpAddr::V6(src), IpAddr::V6(dst)) => {
            [&[0x60, 0, 0, 0][..], &length(0), &[protocol, 64], &src.octets(), &dst.octets(), body].concat()
        }
        _ => panic!("the addresses are of two versions"),
    }
}

fn with_ports(src: SocketAddr, dst: SocketAddr, protocol: u8, rest: &[&[u8]]) -> Vec<u8> {
    ip(
        src.ip(),
        dst.ip(),
        protocol,
        &[&src.port().to_be_bytes()[..], &dst.port().to_be_bytes(), &rest.concat()].concat(),
    )
}

pub fn udp(src: SocketAddr, dst: SocketAddr, payload: &[u8]) -> Vec<u8> {
    with_ports(src, dst, 17, &[&(8 + payload.len() as u16).to_be_bytes(), &[0, 0], payload])
}

pub fn tcp(
    src: SocketAddr,
    dst: SocketAddr,
    flags: u8,
    [sequence, acknowledged]: [u32; 2],
    payload: &[u8],
) -> Vec<u8> {
    with_ports(
        src,
        dst,
        6,
        &[
            &sequence.to_be_bytes(),
            &acknowledged.to_be_bytes(),
            &[0x50, flags, 255, 255, 0, 0, 0, 0],
            payload,
        ],
    )
}

/// A TCP connection a packet a millisecond. Each step is its side, 0 or 1, its flags and its payload.
pub fn steps(start: f64, ends: [SocketAddr; 2], steps: &[(usize, u8, &[u8])]) -> Timed {
    // The client's numbers wrap around.
    let mut next = [u32::MAX - 5, 7000];
    let packet = |(index, &(side, flags, payload)): (usize, &(usize, u8, &[u8]))| {
        let packet = tcp(ends[side], ends[1 - side], flags, [next[side], next[1 - side]], payload);
        next[side] = next[side].wrapping_add(payload.len() as u32 + u32::from(flags & (SYN | FIN) != 0));
        (start + index as f64 / 1000.0, packet)
    };
    steps.iter().enumerate().map(packet).collect()
}

/// A whole connection with one request and one reply.
pub fn session(start: f64, ends: [SocketAddr; 2], request: &[u8], reply: &[u8]) -> Timed {
    let opening = [(0, SYN, &[][..]), (1, SYN | ACK, &[]), (0, ACK, request), (1, ACK, reply)];
    steps(start, ends, &[&opening[..], &[(0, FIN | ACK, &[]), (1, FIN | ACK, &[]), (0, ACK, &[])]].concat())
}

pub fn dns_query(name: &str, kind: u8) -> Vec<u8> {
    let labels = name.split('.').flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes()));
    [0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0].into_iter().chain(labels).chain([0, 0, kind, 0, 1]).collect()
}

pub fn pcap(link: u32, packets: &[(f64, Vec<u8>)]) -> Vec<u8> {
    let mut file: Vec<u8> =
        [0xA1B2_C3D4, 0x0004_0002, 0, 0, 65_535, link].into_iter().flat_map(u32::to_le_bytes).collect();
    for (time, packet) in packets {
        let (micros, length) = ((time * 1e6).round() as u64, packet.len() as u32);
        file.extend(
            [(micros / 1_000_000) as u32, (micros % 1_000_000) as u32, length, length]
                .map(u32::to_le_bytes)
                .concat(),
        );
        file.extend(packet);
    }
    file
}

/// Big-endian, with times in nanoseconds.
pub fn pcapng(link: u32, packets: &[(f64, Vec<u8>)]) -> Vec<u8> {
    let block = |kind: u32, words: &[u32], data: &[u8]| {
        let mut body: Vec<u8> =
            words.iter().flat_map(|word| word.to_be_bytes()).chain(data.iter().copied()).collect();
        body.resize(body.len().next_multiple_of(4), 0);
        let length = (body.len() as u32 + 12).to_be_bytes();
        [&kind.to_be_bytes()[..], &length, &body, &length].concat()
    };
    let mut file = block(0x0A0D_0D0A, &[0x1A2B_3C4D, 0x0001_0000, u32::MAX, u32::MAX], &[]);
    file.extend(block(1, &[link << 16, 65_535, 0x0009_0001, 0x0900_0000, 0], &[]));
    for (time, packet) in packets {
        let (nanos, length) = ((time * 1e6).round() as u64 * 1000, packet.len() as u32);
        file.extend(block(6, &[0, (nanos >> 32) as u32, nanos as u32, length, length], packet));
    }
    file
}
