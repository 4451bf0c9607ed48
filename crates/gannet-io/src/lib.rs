//! Opens, decompresses and reads lists, tables, mail and proxy logs. Formats are told by content, not by file name.

mod contain;
mod error;
mod json;
mod lines;
mod mail;
mod names;
mod output;
mod proxy;
mod source;
mod table;
mod tail;
mod time;
mod unpack;

pub use error::{Error, Result};
pub use json::{Json, JsonObject};
pub use lines::{Chunk, Lines};
pub use mail::{Body, Mailbox, Message, RawMessage};
pub use names::{folded, plain_name};
pub use output::write_atomically;
pub use proxy::{ProxyLog, Request};
pub use source::Source;
pub use table::{Batch, KDD_COLUMNS, Table, Texts, Value};
pub use tail::{Rotation, Tail};
pub use time::Time;
