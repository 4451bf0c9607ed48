//! Link layers, peeled down to the IP packet.

use super::{Malformed, after, byte, word};

/// The IP packet in a frame, if it holds one.
pub(super) type Peeled<'p> = Result<Option<&'p [u8]>, Malformed>;

/// Tags and labels that one frame may stack.
const DEEPEST: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Link {
    Ethernet,
    Raw,
    Loopback,
    Cooked,
    Cooked2,
    Ppp,
    Pppoe,
    Hdlc,
    Wireless,
    Radiotap,
    Netfilter,
}

impl Link {
    /// By its number in the LINKTYPE registry.
    pub fn of(number: u16) -> Option<Self> {
        Some(match number {
            1 => Self::Ethernet,
            12 | 14 | 101 | 228 | 229 => Self::Raw,
            0 | 108 => Self::Loopback,
            113 => Self::Cooked,
            276 => Self::Cooked2,
            9 | 50 => Self::Ppp,
            51 => Self::Pppoe,
            104 => Self::Hdlc,
            105 => Self::Wireless,
            127 => Self::Radiotap,
            239 => Self::Netfilter,
            _ => return None,
        })
    }

    /// The name of a link type that users may meet and that is not read.
    pub(super) fn name(number: i32) -> String {
        let name = match number {
            6 => "IEEE802_5",
            8 => "SLIP",
            10 => "FDDI",
            107 => "FRELAY",
            117 => "PFLOG",
            119 => "IEEE802_11_PRISM",
            147..=162 => return format!("USER{}", number - 147),
            187 | 201 => "BLUETOOTH_HCI_H4",
            189 | 220 => "USB_LINUX",
            192 => "PPI",
            195 | 230 => "IEEE802_15_4",
            197 => "ERF",
            227 => "CAN_SOCKETCAN",
            249 => "USBPCAP",
            251 | 256 => "BLUETOOTH_LE_LL",
            252 => "WIRESHARK_UPPER_PDU",
            253 => "NETLINK",
            258 => "PKTAP",
            _ => "unknown",
        };
        name.into()
    }

    #[inline]
    pub(super) fn peel(self, frame: &[u8]) -> Peeled<'_> {
        match self {
            Self::Ethernet => ethernet(frame),
            Self::Raw => Ok(Some(frame)),
            Self::Loopback => Ok(ip_by_version(after(frame, 4)?)),
            Self::Cooked => by_type(word(frame, 14)?, after(frame, 16)?),
            Self::Cooked2 => by_type(word(frame, 0)?, after(frame, 20)?),
            Self::Ppp => ppp(frame),
            Self::Pppoe => ppp(after(frame, 6)?),
            Self::Hdlc => by_type(word(frame, 2)?, after(frame, 4)?),
            Self::Wireless => wireless(frame),
            Self::Radiotap => wireless(after(frame, word(frame, 2)?.swap_bytes().into())?),
            Self::Netfilter => netfilter(frame),
        }
    }
}

fn ip_by_version(bytes: &[u8]) -> Option<&[u8]> {
    matches!(bytes.first()? >> 4, 4 | 6).then_some(bytes)
}

#[inline]
pub(super) fn ethernet(frame: &[u8]) -> Peeled<'_> {
    by_type(word(frame, 12)?, after(frame, 14)?)
}

/// What follows an EtherType.
#[inline]
pub(super) fn by_type(mut ether_type: u16, mut rest: &[u8]) -> Peeled<'_> {
    for _ in 0..DEEPEST {
        // Each of these headers ends in the next EtherType.
        let header = match ether_type {
            0x0800 | 0x86DD => return Ok(Some(rest)),
            0x8100 | 0x88A8 | 0x9100 => 4,                                // VLAN
            0x8926 => 6,                                                  // VN-Tag
            0x8903 => 16,                                                 // FabricPath
            0x88E7 => 18,                                                 // provider backbone bridging
            0x6558 => 14,                                                 // bridged Ethernet
            0..=1500 if rest.starts_with(&[0xAA, 0xAA, 3, 0, 0, 0]) => 8, // SNAP
            0x8864 => return ppp(after(rest, 6)?),
            0x8847 | 0x8848 if byte(rest, 2)? & 1 == 0 => {
                rest = after(rest, 4)?;
                continue;
            }
            0x8847 | 0x8848 => match byte(rest, 4)? >> 4 {
                // A pseudowire's control word, and then Ethernet.
                0 => 4 + 4 + 14,
                _ => return Ok(ip_by_version(after(rest, 4)?)),
            },
            _ => return Ok(None),
        };
        (ether_type, rest) = (word(rest, header - 2)?, after(rest, header)?);
    }
    Err(Malformed)
}

pub(super) fn ppp(frame: &[u8]) -> Peeled<'_> {
    Ok(match frame.trim_prefix(&[0xFF, 3]) {
        [0, 0x21 | 0x57, packet @ ..] | [0x21 | 0x57, packet @ ..] => Some(packet),
        [2, 0x81, labels @ ..] => labels
            .chunks(4)
            .position(|label| label.get(2).is_some_and(|bits| bits & 1 == 1))
            .and_then(|last| ip_by_version(labels.get(4 * last + 4..)?)),
        _ => None,
    })
}

/// 802.11 data frames that are not encrypted. Of an aggregate, the first packet.
pub(super) fn wireless(frame: &[u8]) -> Peeled<'_> {
    let [kind, flags] = word(frame, 0)?.to_be_bytes();
    let (is_data, is_protected, has_quality) = (kind & 0x4C == 0x08, flags & 0x40 != 0, kind & 0x80 != 0);
    if !is_data || is_protected {
        return Ok(None);
    }
    let mut header = if flags & 3 == 3 { 30 } else { 24 };
    if has_quality {
        let is_aggregate = byte(frame, header)? & 0x80 != 0;
        header += 2 + if flags & 0x80 != 0 { 4 } else { 0 } + if is_aggregate { 14 } else { 0 };
    }
    by_type(0, after(frame, header)?)
}

fn netfilter(frame: &[u8]) -> Peeled<'_> {
    const PAYLOAD: u16 = 9;
    let mut rest = after(frame, 4)?;
    while !rest.is_empty() {
        // Attributes are in the byte order of the host, and their types are small.
        let (length, kind) = (word(rest, 0)?, word(rest, 2)?);
        let (length, kind) =
            if kind > 0xFF { (length.swap_bytes(), kind.swap_bytes()) } else { (length, kind) };
        if kind == PAYLOAD {
            return Ok(ip_by_version(after(rest, 4)?));
        }
        rest = rest.get(usize::from(length).max(4).next_multiple_of(4)..).unwrap_or_default();
    }
    Ok(None)
}
