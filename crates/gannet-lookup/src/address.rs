//! Which addresses a stranger's URL may make us connect to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

use crate::failure::{Failure, Outcome};

/// The special-purpose ranges that are not globally reachable, multicast, and Azure's host
/// endpoint, which is the one metadata address in public space.
const SPECIAL: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 \
    172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 \
    203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20";

/// Public addresses, and the ranges that the user admits beside them.
#[derive(Debug, Clone, Default)]
pub struct AddressRules {
    admitted: Vec<IpNet>,
}

impl AddressRules {
    /// Rules that also admit the given ranges.
    pub fn new(admitted: Vec<IpNet>) -> Self {
        Self { admitted }
    }

    /// Whether a connection to `address` may be made.
    pub fn admits(&self, address: IpAddr) -> bool {
        let address = destination(address);
        is_public(address) || self.admitted.iter().any(|range| range.contains(&address))
    }

    /// Refuses a host if any of its addresses is refused.
    pub(crate) fn check(&self, addresses: &[IpAddr]) -> Outcome<()> {
        addresses
            .iter()
            .find(|&&address| !self.admits(address))
            .map_or(Ok(()), |&bad| Err(Failure::Address(bad)))
    }
}

/// The IPv4 address that a mapped or NAT64 address stands for.
fn destination(address: IpAddr) -> IpAddr {
    const NAT64: Ipv6Addr = Ipv6Addr::new(0x64, 0xff9b, 0, 0, 0, 0, 0, 0);
    match address {
        IpAddr::V6(six) if six.to_bits() >> 32 == NAT64.to_bits() >> 32 => {
            Ipv4Addr::from_bits(six.to_bits() as u32).into()
        }
        _ => address.to_canonical(),
    }
}

pub(crate) fn is_public(address: IpAddr) -> bool {
    static RANGES: LazyLock<Vec<IpNet>> =
        LazyLock::new(|| SPECIAL.split(' ').map(|range| range.parse().expect("a valid range")).collect());
    // All public IPv6 lies in 2000::/3.
    let is_global = !matches!(address, IpAddr::V6(six) if six.segments()[0] >> 13 != 1);
    is_global && !RANGES.iter().any(|range| range.contains(&address))
}
