//! From packets to flows.

mod capture;
mod connection;
mod fragments;
mod ip;
mod link;
mod meter;
mod names;
mod payload;
mod read_ahead;
mod table;
mod tcp;
mod tunnel;

pub(crate) use capture::read_capture;
pub(crate) use ip::icmp_counterpart;
pub(crate) use link::Link;
pub(crate) use meter::Meter;

/// A packet whose headers are cut short or contradict each other.
#[derive(Debug)]
struct Malformed;

fn word(bytes: &[u8], at: usize) -> Result<u16, Malformed> {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map(|&pair| u16::from_be_bytes(pair)).ok_or(Malformed)
}

fn byte(bytes: &[u8], at: usize) -> Result<u8, Malformed> {
    bytes.get(at).copied().ok_or(Malformed)
}

fn after(bytes: &[u8], header: usize) -> Result<&[u8], Malformed> {
    bytes.get(header..).ok_or(Malformed)
}
