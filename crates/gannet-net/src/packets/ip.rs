//! IP and transport headers. Lengths are the declared ones, so a short snap length changes no count.

use std::net::IpAddr;

use etherparse::{Ipv4HeaderSlice, Ipv6HeaderSlice};

use super::{Malformed, after, byte, word};
use crate::{Ends, protocol};

#[derive(Clone, Copy)]
pub(super) struct Datagram<'p> {
    pub src: IpAddr,
    pub dst: IpAddr,
    pub protocol: u8,
    /// The length of the IP headers.
    pub header: usize,
    /// The length of what follows them.
    pub length: usize,
    /// As much of that as was captured.
    pub body: &'p [u8],
    pub fragment: Option<Fragment>,
}

#[derive(Clone, Copy)]
pub(super) struct Fragment {
    pub id: u32,
    pub offset: usize,
    pub is_last: bool,
}

impl<'p> Datagram<'p> {
    /// Reads a packet of which `missing` bytes were not captured.
    #[inline]
    pub fn parse(packet: &'p [u8], missing: usize) -> Result<Self, Malformed> {
        let (mut datagram, declared) =
            if byte(packet, 0)? >> 4 == 6 { Self::six(packet)? } else { Self::four(packet)? };
        // With segmentation offload, the card fills the length in later.
        let total = declared.unwrap_or(packet.len() + missing);
        datagram.length = total.checked_sub(datagram.header).ok_or(Malformed)?;
        datagram.body = &datagram.body[..datagram.body.len().min(datagram.length)];
        Ok(datagram)
    }

    #[inline]
    fn four(packet: &'p [u8]) -> Result<(Self, Option<usize>), Malformed> {
        let ip = Ipv4HeaderSlice::from_slice(packet).map_err(|_| Malformed)?;
        let fragment = ip.is_fragmenting_payload().then(|| Fragment {
            id: ip.identification().into(),
            offset: usize::from(ip.fragments_offset().value()) * 8,
            is_last: !ip.more_fragments(),
        });
        let (src, dst, header) = (ip.source().into(), ip.destination().into(), ip.slice().len());
        let datagram = Self {
            src,
            dst,
            protocol: ip.protocol().0,
            header,
            length: 0,
            body: &packet[header..],
            fragment,
        };
        Ok((datagram, Some(ip.total_len().into()).filter(|&total| total > 0)))
    }

    fn six(packet: &'p [u8]) -> Result<(Self, Option<usize>), Malformed> {
        let ip = Ipv6HeaderSlice::from_slice(packet).map_err(|_| Malformed)?;
        let (mut protocol, mut header, mut fragment) = (ip.next_header().0, 40, None::<Fragment>);
        while fragment.is_none() {
            let length = match protocol {
                0 | 43 | 60 => (usize::from(byte(packet, header + 1)?) + 1) * 8,
                51 => (usize::from(byte(packet, header + 1)?) + 2) * 4,
                44 => {
                    let place = word(packet, header + 2)?;
                    let id =
                        u32::from(word(packet, header + 4)?) << 16 | u32::from(word(packet, header + 6)?);
                    fragment = Some(Fragment { id, offset: (place & !7).into(), is_last: place & 1 == 0 });
                    8
                }
                _ => break,
            };
            (protocol, header) = (byte(packet, header)?, header + length);
        }
        let (src, dst) = (ip.source().into(), ip.destination().into());
        let is_declared = ip.payload_length() > 0 || protocol != protocol::TCP;
        let datagram = Self { src, dst, protocol, header, length: 0, body: after(packet, header)?, fragment };
        Ok((datagram, is_declared.then_some(40 + usize::from(ip.payload_length()))))
    }

    /// Its ends, with whatever ports its first bytes hold.
    #[inline]
    pub fn ends(&self) -> Ends {
        let mut ends =
            Ends { src: self.src, dst: self.dst, src_port: 0, dst_port: 0, protocol: self.protocol };
        match *self.body {
            [a, b, c, d, ..] if ends.has_ports() => {
                (ends.src_port, ends.dst_port) = (u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d]));
            }
            [kind, code, ..] if ends.is_icmp() => {
                (ends.src_port, ends.dst_port) =
                    (kind.into(), icmp_counterpart(self.protocol, kind).unwrap_or(code).into());
            }
            _ => {}
        }
        ends
    }
}

/// The type that answers an ICMP message, or that it answers.
pub(crate) fn icmp_counterpart(protocol: u8, kind: u8) -> Option<u8> {
    let pairs: &[[u8; 2]] = match protocol {
        protocol::ICMP => &[[8, 0], [13, 14], [15, 16], [10, 9], [17, 18]],
        _ => &[[128, 129], [133, 134], [135, 136], [130, 131], [139, 140], [144, 145]],
    };
    pairs.iter().find_map(|&[request, reply]| {
        (kind == request).then_some(reply).or((kind == reply).then_some(request))
    })
}

/// The fields of a TCP header that move its state.
#[derive(Clone, Copy, Default)]
pub(super) struct Segment {
    pub flags: u8,
    pub sequence: u32,
    pub acknowledged: u32,
}

pub(super) struct Packet<'p> {
    pub ends: Ends,
    pub ip_length: usize,
    /// The length of the payload.
    pub length: usize,
    /// As much of it as was captured.
    pub payload: &'p [u8],
    pub segment: Segment,
    pub is_wrongly_fragmented: bool,
}

impl<'p> Packet<'p> {
    #[inline]
    pub fn parse(datagram: &Datagram<'p>) -> Result<Self, Malformed> {
        let (body, mut segment) = (datagram.body, Segment::default());
        let header = match datagram.protocol {
            protocol::TCP => {
                // Short snap lengths cut the options, which are not needed.
                let fixed: &[u8; 20] = body.first_chunk().ok_or(Malformed)?;
                let number =
                    |at: usize| u32::from_be_bytes([fixed[at], fixed[at + 1], fixed[at + 2], fixed[at + 3]]);
                segment = Segment { flags: fixed[13], sequence: number(4), acknowledged: number(8) };
                Some(usize::from(fixed[12] >> 4) * 4)
                    .filter(|&header| header >= fixed.len())
                    .ok_or(Malformed)?
            }
            protocol::UDP | protocol::ICMP | protocol::ICMPV6 => word(body, 2).map(|_| 8)?,
            _ => 0,
        };
        Ok(Self {
            length: datagram.length.checked_sub(header).ok_or(Malformed)?,
            payload: body.get(header..).unwrap_or_default(),
            segment,
            ..Self::opaque(datagram)
        })
    }

    /// A packet whose transport header is not read.
    #[inline]
    pub fn opaque(datagram: &Datagram<'p>) -> Self {
        Self {
            ends: datagram.ends(),
            ip_length: datagram.header + datagram.length,
            length: datagram.length,
            payload: &[],
            segment: Segment::default(),
            is_wrongly_fragmented: false,
        }
    }

    /// The ends of the packet that an ICMP "destination unreachable" quotes.
    pub fn refuses(&self) -> Option<Ends> {
        const NEEDS_FRAGMENTING: u16 = 4;
        let is_refusal = match (self.ends.protocol, self.ends.src_port) {
            (protocol::ICMP, 3) => self.ends.dst_port != NEEDS_FRAGMENTING,
            (protocol::ICMPV6, 1) => true,
            _ => false,
        };
        let quoted = is_refusal.then(|| Datagram::parse(self.payload, 0).ok())??;
        // Some address translators leave the quoted source as it was outside.
        (quoted.src.is_ipv4() == self.ends.dst.is_ipv4())
            .then(|| Ends { src: self.ends.dst, ..quoted.ends() })
    }
}
