//! Fetching a file that the user has named, such as trained weights.

use std::io::{self, Write};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(60);

/// Writes what `url` holds to `out`, up to `most` bytes. The usual proxy variables apply.
pub fn download(url: &str, most: u64, out: &mut dyn Write) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let client = crate::tls::client(&[]).connect_timeout(PATIENCE).read_timeout(PATIENCE).build();
        let response = client.map_err(io::Error::other)?.get(url).send().await;
        let mut response =
            response.and_then(reqwest::Response::error_for_status).map_err(io::Error::other)?;
        let mut length = 0;
        while let Some(chunk) = response.chunk().await.map_err(io::Error::other)? {
            length += chunk.len() as u64;
            if length > most {
                return Err(io::Error::other(format!("it is larger than the limit of {most} bytes")));
            }
            out.write_all(&chunk)?;
        }
        Ok(())
    })
}
