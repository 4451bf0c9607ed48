//! Flows as rows, under the names of Zeek's `conn.log`.

use std::borrow::Cow;

use crate::{Flow, SECOND};

/// The columns of [`Flow::fields`].
pub const CONN_COLUMNS: [&str; 18] = [
    "ts",
    "id.orig_h",
    "id.orig_p",
    "id.resp_h",
    "id.resp_p",
    "proto",
    "service",
    "duration",
    "orig_bytes",
    "resp_bytes",
    "conn_state",
    "history",
    "orig_pkts",
    "orig_ip_bytes",
    "resp_pkts",
    "resp_ip_bytes",
    "ip_proto",
    "community_id",
];

/// One value of a row. A column always holds the same variant, or [`Field::Missing`].
#[derive(Debug, Clone, PartialEq)]
pub enum Field {
    /// Nothing is known.
    Missing,
    /// A whole number.
    Count(u64),
    /// Seconds, or a share.
    Number(f64),
    /// An address or a word.
    Text(Cow<'static, str>),
}

impl Field {
    pub(crate) fn text(text: impl Into<Cow<'static, str>>) -> Self {
        Some(text.into()).filter(|text| !text.is_empty()).map_or(Self::Missing, Self::Text)
    }
}

impl Flow {
    /// The flow as a row of [`CONN_COLUMNS`].
    pub fn fields(&self) -> [Field; 18] {
        let Self { ends, orig, resp, .. } = self;
        [
            Field::Number(self.start as f64 / SECOND as f64),
            Field::text(ends.src.to_string()),
            Field::Count(ends.src_port.into()),
            Field::text(ends.dst.to_string()),
            Field::Count(ends.dst_port.into()),
            Field::text(ends.transport()),
            Field::text(self.service.name()),
            Field::Number(self.duration as f64 / SECOND as f64),
            Field::Count(orig.bytes),
            Field::Count(resp.bytes),
            Field::text(self.state.name()),
            Field::text(self.history.as_str().to_owned()),
            Field::Count(orig.packets),
            Field::Count(orig.ip_bytes),
            Field::Count(resp.packets),
            Field::Count(resp.ip_bytes),
            Field::Count(ends.protocol.into()),
            Field::text(ends.community_id().unwrap_or_default()),
        ]
    }
}
