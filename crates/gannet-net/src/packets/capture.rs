//! Reading pcap and pcapng files.

use std::io::ErrorKind;

use gannet_io::{Error, Result, Source};
use pcap_parser::nom::Err::Incomplete;
use pcap_parser::{Block, Linktype, PcapError, PcapHeader};

use super::read_ahead::ReadAhead;
use super::{Link, Meter};
use crate::stream::Outlet;
use crate::{SECOND, Time};

/// The largest packet or block, as in libpcap.
const LARGEST_BLOCK: usize = 16 << 20;

enum Stop {
    /// The next block is not whole yet.
    Hungry,
    /// Nothing past this point can be read.
    Damaged,
    Refused(String),
}

impl From<pcap_parser::nom::Err<PcapError<&[u8]>>> for Stop {
    fn from(error: pcap_parser::nom::Err<PcapError<&[u8]>>) -> Self {
        if matches!(error, Incomplete(_)) { Self::Hungry } else { Self::Damaged }
    }
}

struct Port {
    link: Linktype,
    ticks_a_second: u64,
    offset: i64,
}

enum Format {
    Unknown,
    Classic(PcapHeader, Link),
    Blocks { is_big_endian: bool, ports: Vec<Port>, last: Time },
}

fn link_of(linktype: Linktype) -> std::result::Result<Link, Stop> {
    // The upper bits only say whether frames end in a checksum.
    let number = linktype.0 & 0xFFFF;
    Link::of(number as u16).ok_or_else(|| {
        Stop::Refused(format!("its link type, {} ({number}), is not supported", Link::name(number)))
    })
}

impl Format {
    /// Reads one header or packet, and returns what follows it.
    fn step<'b>(&mut self, bytes: &'b [u8], meter: &mut Meter) -> std::result::Result<&'b [u8], Stop> {
        match self {
            Self::Unknown if bytes.len() < 4 => Err(Stop::Hungry),
            Self::Unknown if bytes.starts_with(b"\n\r\r\n") => {
                *self = Self::Blocks { is_big_endian: false, ports: Vec::new(), last: 0 };
                self.step(bytes, meter)
            }
            Self::Unknown => {
                let (rest, header) = pcap_parser::parse_pcap_header(bytes)?;
                let link = link_of(header.network)?;
                *self = Self::Classic(header, link);
                Ok(rest)
            }
            Self::Classic(header, link) => {
                let (rest, frame) = match (header.is_modified_format(), header.is_bigendian()) {
                    (true, _) => pcap_parser::parse_pcap_frame_modified(bytes)?,
                    (false, true) => pcap_parser::parse_pcap_frame_be(bytes)?,
                    (false, false) => pcap_parser::parse_pcap_frame(bytes)?,
                };
                let fraction =
                    if header.is_nanosecond_precision() { frame.ts_usec / 1000 } else { frame.ts_usec };
                let missing = frame.origlen.saturating_sub(frame.caplen) as usize;
                meter.frame(
                    Time::from(frame.ts_sec) * SECOND + Time::from(fraction),
                    *link,
                    frame.data,
                    missing,
                );
                Ok(rest)
            }
            Self::Blocks { is_big_endian, ports, last } => {
                let parse =
                    if *is_big_endian { pcap_parser::parse_block_be } else { pcap_parser::parse_block_le };
                let (rest, block) = parse(bytes)?;
                let (port, ticks, data, captured, length) = match block {
                    Block::EnhancedPacket(packet) => {
                        let ticks = u64::from(packet.ts_high) << 32 | u64::from(packet.ts_low);
                        (packet.if_id, Some(ticks), packet.data, packet.caplen, packet.origlen)
                    }
                    Block::SimplePacket(packet) => (0, None, packet.data, packet.origlen, packet.origlen),
                    Block::SectionHeader(section) => {
                        (*is_big_endian, *ports) = (section.big_endian(), Vec::new());
                        return Ok(rest);
                    }
                    Block::InterfaceDescription(port) => {
                        let ticks_a_second =
                            port.ts_resolution().filter(|&ticks| ticks > 0).ok_or(Stop::Damaged)?;
                        ports.push(Port { link: port.linktype, ticks_a_second, offset: port.ts_offset() });
                        return Ok(rest);
                    }
                    _ => return Ok(rest),
                };
                let port = ports.get(port as usize).ok_or(Stop::Damaged)?;
                if let Some(ticks) = ticks {
                    let micros = i128::from(ticks) * i128::from(SECOND) / i128::from(port.ticks_a_second);
                    *last = (micros + i128::from(port.offset) * i128::from(SECOND)).clamp(0, 1 << 57) as Time;
                }
                let data = &data[..data.len().min(captured as usize)];
                meter.frame(*last, link_of(port.link)?, data, (length as usize).saturating_sub(data.len()));
                Ok(rest)
            }
        }
    }
}

/// Gives every whole packet to `meter`. A file that ends early or is damaged gets a warning.
pub(crate) fn read_capture(source: Source, meter: &mut Meter, outlet: &Outlet) -> Result<()> {
    let name = source.name().to_owned();
    let (mut ahead, mut format) =
        (ReadAhead::new(source.into_reader()?, outlet.takes_turns), Format::Unknown);
    let (mut left, before) = (0, meter.counts.clone());
    meter.start_capture();
    let fault = loop {
        let mut rest = match ahead.next(left) {
            Ok(None) => break (left > 0).then(|| "truncated".to_owned()),
            Ok(Some(bytes)) => bytes,
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => break Some("truncated".into()),
            Err(cause) => break Some(format!("truncated or damaged ({cause})")),
        };
        let stop = loop {
            match format.step(rest, meter) {
                Ok(after) => rest = after,
                Err(stop) => break stop,
            }
            if meter.is_backed_up() && !meter.deliver(outlet) {
                return Ok(());
            }
        };
        match stop {
            Stop::Refused(cause) => return Err(Error::new(name, cause)),
            Stop::Hungry if rest.len() < LARGEST_BLOCK => left = rest.len(),
            _ => break Some("damaged".into()),
        }
        if meter.is_live() && !meter.deliver(outlet) {
            return Ok(());
        }
    };
    let (packets, malformed) =
        (meter.counts.packets - before.packets, meter.counts.malformed - before.malformed);
    match fault {
        Some(fault) if packets == 0 => {
            return Err(Error::new(name, format!("it is {fault} before its first packet")));
        }
        Some(fault) => meter
            .counts
            .faults
            .push(format!("{name}: it is {fault} after packet {packets}; all whole packets were read")),
        None => {}
    }
    if let Some(first) = meter.first_malformed.take() {
        let first = first - before.packets;
        meter
            .counts
            .faults
            .push(format!("{name}: {malformed} malformed packets, the first being packet {first}"));
    }
    Ok(())
}
