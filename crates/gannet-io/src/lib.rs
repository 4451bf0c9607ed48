//! Opens, decompresses and reads lists and tables. Formats are told by content, not by file name.

mod error;
mod lines;
mod names;
mod output;
mod source;
mod table;

pub use error::{Error, Result};
pub use lines::{Chunk, Lines};
pub use names::{folded, plain_name};
pub use output::write_atomically;
pub use source::Source;
pub use table::{Batch, Table, Value};
