use std::net::{Ipv4Addr, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::live::Live;
use crate::models::ModelFiles;
use crate::service::{Corrections, Service};
use crate::status::note;

const SHORTEST_TOKEN: usize = 16;

#[derive(Args)]
#[command(
    after_help = "The API is described at /openapi.json. Models and lists are read again when their files change."
)]
pub struct Serve {
    /// The address and port, or a port on loopback; any other address needs a token
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8470", value_parser = address)]
    listen: SocketAddr,
    /// A file with the token that clients must send as `Authorization: Bearer` [default: $GANNET_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The table that corrections are added to [default: corrections.jsonl in ~/.local/state/gannet]
    #[arg(long, value_name = "FILE")]
    corrections: Option<PathBuf>,
    #[command(flatten)]
    models: ModelFiles,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("write an address and a port, as in 127.0.0.1:8470 or [::1]:8470".into())
}

impl Serve {
    fn token(&self) -> Result<Option<String>> {
        let token = match &self.token_file {
            Some(path) => Some(std::fs::read_to_string(path).with_context(|| path.display().to_string())?),
            None => std::env::var("GANNET_TOKEN").ok().filter(|token| !token.is_empty()),
        };
        let token = token.map(|token| token.trim_start_matches('\u{feff}').trim().to_owned());
        ensure!(
            token.is_some() || self.listen.ip().is_loopback(),
            "other machines can reach {}, so a token is needed: give --token-file or set GANNET_TOKEN",
            self.listen
        );
        ensure!(
            token
                .iter()
                .all(|token| token.len() >= SHORTEST_TOKEN
                    && token.bytes().all(|byte| byte.is_ascii_graphic())),
            "the token must be one word of at least {SHORTEST_TOKEN} ASCII characters"
        );
        Ok(token)
    }

    pub fn run(self) -> Result<()> {
        let token = self.token()?;
        let corrections = match self.corrections {
            Some(path) => Some(Corrections::open(path)?),
            // Scanning must work for a user who has no folder to write to.
            None => crate::state::state_file("corrections.jsonl")
                .and_then(Corrections::open)
                .inspect_err(|cause| {
                    note(&format!("corrections are refused until --corrections is given: {cause:#}"))
                })
                .ok(),
        };
        let live = Live::start(self.models)?;
        let listener =
            TcpListener::bind(self.listen).with_context(|| format!("cannot listen on {}", self.listen))?;
        Service::new(live, token, corrections)?.run(listener)
    }
}
