//! The records that every source gives: flows, and the names that were asked for.

use std::net::IpAddr;
use std::sync::Arc;

use crate::Service;

/// Microseconds since 1970.
pub type Time = i64;
/// One second of [`Time`].
pub const SECOND: Time = 1_000_000;

/// IP protocol numbers.
#[allow(missing_docs)]
pub mod protocol {
    pub const ICMP: u8 = 1;
    pub const TCP: u8 = 6;
    pub const UDP: u8 = 17;
    pub const ICMPV6: u8 = 58;
    pub const SCTP: u8 = 132;
}

/// Who talks to whom. For ICMP the ports are the type, and the type of its reply or else the code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ends {
    /// The originator.
    pub src: IpAddr,
    /// The responder.
    pub dst: IpAddr,
    /// The originator's port.
    pub src_port: u16,
    /// The responder's port.
    pub dst_port: u16,
    /// The IP protocol number.
    pub protocol: u8,
}

impl Ends {
    /// The same ends, seen from the other side.
    pub fn reversed(self) -> Self {
        Self { src: self.dst, dst: self.src, src_port: self.dst_port, dst_port: self.src_port, ..self }
    }

    /// Whether the protocol is ICMP, of either version.
    pub fn is_icmp(&self) -> bool {
        matches!(self.protocol, protocol::ICMP | protocol::ICMPV6)
    }

    /// Whether the protocol is TCP or UDP. As in Zeek, the ports of others are not read.
    pub fn has_ports(&self) -> bool {
        matches!(self.protocol, protocol::TCP | protocol::UDP)
    }

    /// The protocol, as Zeek names it.
    pub fn transport(&self) -> &'static str {
        match self.protocol {
            protocol::TCP => "tcp",
            protocol::UDP => "udp",
            _ if self.is_icmp() => "icmp",
            _ => "unknown_transport",
        }
    }

    /// The Community ID, version 1, with seed 0.
    pub fn community_id(&self) -> Option<String> {
        let port = |port| (self.has_ports() || self.is_icmp()).then_some(port);
        let (from, to) = (port(self.src_port), port(self.dst_port));
        community_id::calculate_community_id(0, self.src, self.dst, from, to, self.protocol, false).ok()
    }
}

/// How a connection went, by Zeek's `conn_state`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// An attempt without a reply.
    S0,
    /// Established, and not closed.
    S1,
    /// Established and closed.
    Sf,
    /// Rejected.
    Rej,
    /// Established, and closed by the originator alone.
    S2,
    /// Established, and closed by the responder alone.
    S3,
    /// Established, and reset by the originator.
    Rsto,
    /// Reset by the responder.
    Rstr,
    /// A SYN and a reset from the originator, without a reply.
    Rstos0,
    /// A reset from the responder, with nothing from the originator.
    Rstrh,
    /// A FIN from the originator, without a reply.
    Sh,
    /// Only the responder was seen.
    Shr,
    /// Anything else, such as the middle of a connection.
    Oth,
}

impl State {
    const ALL: [Self; 13] = {
        use State::*;
        [S0, S1, Sf, Rej, S2, S3, Rsto, Rstr, Rstos0, Rstrh, Sh, Shr, Oth]
    };

    /// Zeek's name for it.
    pub fn name(self) -> &'static str {
        ["S0", "S1", "SF", "REJ", "S2", "S3", "RSTO", "RSTR", "RSTOS0", "RSTRH", "SH", "SHR", "OTH"]
            [self as usize]
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name() == name)
    }
}

/// The first 15 events of a connection, in Zeek's letters. Capitals are the originator's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct History {
    letters: [u8; 15],
    length: u8,
}

impl History {
    pub(crate) fn of(text: &str) -> Self {
        let mut history = Self::default();
        text.bytes().filter(u8::is_ascii).for_each(|letter| history.push(letter));
        history
    }

    pub(crate) fn push(&mut self, letter: u8) {
        if let Some(place) = self.letters.get_mut(usize::from(self.length)) {
            (*place, self.length) = (letter, self.length + 1);
        }
    }

    pub(crate) fn has(&self, letter: u8) -> bool {
        self.letters.contains(&letter)
    }

    /// The letters.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.letters[..self.length.into()]).unwrap_or_default()
    }
}

/// What one side of a flow sent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Side {
    /// IP packets.
    pub packets: u64,
    /// Their length, with IP headers.
    pub ip_bytes: u64,
    /// The payload; for TCP, by sequence numbers.
    pub bytes: u64,
}

/// The label of a log's row, and its detailed label.
pub type Label = Arc<(String, String)>;

/// One connection, as a row of Zeek's `conn.log` has it.
#[derive(Debug, Clone, PartialEq)]
pub struct Flow {
    /// Its addresses, ports and protocol.
    pub ends: Ends,
    /// Its first packet.
    pub start: Time,
    /// From there to its last packet, without the last ACK of a closed connection.
    pub duration: Time,
    /// How it went.
    pub state: State,
    /// What happened, in order.
    pub history: History,
    /// The application protocol, where it was recognised.
    pub service: Service,
    /// What the originator sent.
    pub orig: Side,
    /// What the responder sent.
    pub resp: Side,
    /// Datagrams whose fragments overlapped or never all came. Logs do not tell.
    pub wrong_fragments: Option<u16>,
    /// Packets with the urgent flag. Logs do not tell.
    pub urgent: Option<u16>,
    /// The first payload bytes of the originator and the responder, if they were asked for.
    pub payload: Option<Box<[Vec<u8>; 2]>>,
    /// The label, in a labelled log.
    pub label: Option<Label>,
}

/// Where a name was seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameKind {
    /// A DNS query, with its type.
    Dns(u16),
    /// A TLS server name.
    Tls,
    /// The URL of an HTTP request.
    Http,
}

/// A host name or URL that a client asked for.
#[derive(Debug, Clone, PartialEq)]
pub struct Name {
    /// The client and the server.
    pub ends: Ends,
    /// When.
    pub time: Time,
    /// Where it was seen.
    pub kind: NameKind,
    /// The name or the URL.
    pub text: String,
    /// The label, in a labelled log.
    pub label: Option<Label>,
}

/// A batch of records, in no particular order.
#[derive(Debug, Default)]
pub struct Records {
    /// Flows that have ended.
    pub flows: Vec<Flow>,
    /// Names.
    pub names: Vec<Name>,
    /// Packets that were not seen themselves, but that an ICMP error refuses.
    pub refused: Vec<(Time, Ends)>,
    /// Now and then in a live capture: every flow that has not ended.
    pub open: Option<Arc<Vec<Flow>>>,
    /// The packets that the kernel has dropped since the last batch.
    pub dropped: u64,
}

impl Records {
    /// Whether it holds nothing, not even an open flow.
    pub fn is_empty(&self) -> bool {
        self.len() == usize::from(self.open.as_ref().is_some_and(|open| open.is_empty()))
    }

    pub(crate) fn len(&self) -> usize {
        self.flows.len() + self.names.len() + self.refused.len() + usize::from(self.open.is_some())
    }
}
