//! Application protocols: the few that change how a flow is read or judged.

use crate::{Ends, protocol};

/// An application protocol, recognised by content.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[allow(missing_docs)]
pub enum Service {
    #[default]
    Unknown,
    Http,
    Ssl,
    Dns,
    Ssh,
    Ftp,
    Smtp,
    Pop3,
    Imap,
    Rdp,
    Smb,
    Rfb,
    Vxlan,
    Geneve,
    Gtpv1,
    Teredo,
    Gre,
    Ayiya,
}

use Service::*;

const NAMES: [(Service, &str); 18] = [
    (Unknown, ""),
    (Http, "http"),
    (Ssl, "ssl"),
    (Dns, "dns"),
    (Ssh, "ssh"),
    (Ftp, "ftp"),
    (Smtp, "smtp"),
    (Pop3, "pop3"),
    (Imap, "imap"),
    (Rdp, "rdp"),
    (Smb, "smb"),
    (Rfb, "rfb"),
    (Vxlan, "vxlan"),
    (Geneve, "geneve"),
    (Gtpv1, "gtpv1"),
    (Teredo, "teredo"),
    (Gre, "gre"),
    (Ayiya, "ayiya"),
];

impl Service {
    /// Zeek's name for it; empty if it is unknown.
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// The first known one in a list from Zeek or Suricata.
    pub(crate) fn named(list: &str) -> Self {
        let known = |name| NAMES.iter().find(|entry| entry.1 == name).map(|entry| entry.0);
        list.split(',').find_map(|name| known(if name == "tls" { "ssl" } else { name })).unwrap_or_default()
    }

    /// What a TCP stream's first bytes show.
    pub(crate) fn of_greeting(bytes: &[u8], port: u16) -> Self {
        match bytes {
            [b'S', b'S', b'H', b'-', ..] => Ssh,
            [0x16, 3, 0..=4, ..] => Ssl,
            [b'R', b'F', b'B', b' ', ..] => Rfb,
            [b'+', b'O', b'K', ..] if port == 110 => Pop3,
            [b'*', b' ', b'O', b'K', ..] => Imap,
            [3, 0, _, _, _, 0xE0, ..] if port != 102 => Rdp,
            [0, _, _, _, 0xFE | 0xFF, b'S', b'M', b'B', ..] => Smb,
            [b'2', b'2', b'0', b' ' | b'-', banner @ ..] => {
                let says = |word: &[u8]| memchr::memmem::find(banner, word).is_some();
                match port {
                    _ if says(b"SMTP") => Smtp,
                    25 | 587 => Smtp,
                    _ if port == 21 || says(b"FTP") => Ftp,
                    _ => Unknown,
                }
            }
            _ => Unknown,
        }
    }

    /// Whether the flow only carries other packets.
    pub(crate) fn is_tunnel(self) -> bool {
        matches!(self, Vxlan | Geneve | Gtpv1 | Teredo | Gre | Ayiya)
    }
}

/// What a service is for. Models see this, and never a port number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Web,
    /// No known purpose.
    Other,
    /// Names, time, monitoring, discovery, push messages and the like, which poll by nature.
    Upkeep,
    /// Shells, desktops and file transfer.
    Login,
    /// Mail, shares, directories and databases, whose clients sign in again and again.
    Store,
}

impl Role {
    pub fn of(ends: &Ends, service: Service) -> Self {
        match (service, ends.dst_port) {
            _ if !ends.has_ports() => Self::Upkeep,
            (Ssh | Ftp | Rdp | Rfb, _) => Self::Login,
            (Smtp | Pop3 | Imap | Smb, _) => Self::Store,
            (_, 80 | 443) => Self::Web,
            (_, 21..=23 | 512..=514 | 2222 | 2323 | 3389 | 5900..=5903 | 5985 | 5986)
                if ends.protocol == protocol::TCP =>
            {
                Self::Login
            }
            (
                _,
                25 | 88 | 110 | 139 | 143 | 389 | 445 | 465 | 587 | 636 | 993 | 995 | 1433 | 1521 | 3306
                | 5432,
            )
            | (_, 6379 | 27017) => Self::Store,
            (Dns, _)
            | (
                _,
                53
                | 67..=69
                | 111
                | 123
                | 135
                | 137
                | 138
                | 161
                | 162
                | 179
                | 500
                | 502
                | 514
                | 546
                | 547
                | 631,
            )
            | (
                _,
                853
                | 1812
                | 1813
                | 1883
                | 1900
                | 2049
                | 2055
                | 3128
                | 3478..=3481
                | 4500
                | 5060
                | 5222
                | 5223,
            )
            | (
                _,
                5228 | 5351 | 5353 | 5355 | 5666 | 6343 | 8883 | 9100 | 9200 | 10050 | 10051 | 11211 | 19302,
            ) => Self::Upkeep,
            _ => Self::Other,
        }
    }
}

/// Whether Zeek's default scripts take a port for a server's. It decides who the originator is
/// when a connection's start was not seen.
pub(crate) fn is_server_port(protocol: u8, port: u16) -> bool {
    match protocol {
        protocol::TCP => matches!(
            port,
            21 | 22
                | 25
                | 53
                | 80
                | 81
                | 88
                | 110
                | 135
                | 139
                | 143
                | 389
                | 443
                | 445
                | 502
                | 563
                | 585
                | 587
                | 614
                | 631
                | 636
                | 989
                | 990
                | 992
                | 993
                | 995
                | 1080
                | 1434
                | 1883
                | 2811
                | 3128
                | 3268
                | 3306
                | 3389
                | 5222
                | 5223
                | 5269
                | 5432
                | 6379
                | 6666..=6669 | 8000 | 8080 | 8888 | 20000
        ),
        protocol::UDP => matches!(
            port,
            53 | 67
                | 88
                | 123
                | 137
                | 161
                | 162
                | 389
                | 443
                | 514
                | 1812
                | 2123
                | 2152
                | 3389
                | 3544
                | 4011
                | 4789
                | 5060
                | 5072
                | 5353
                | 5355
                | 6081
                | 20000
        ),
        _ => false,
    }
}
