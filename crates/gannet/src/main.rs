//! The `gannet` command.

mod commands;
mod hub;
mod live;
mod lookups;
mod models;
mod options;
mod output;
mod selection;
mod service;
mod state;
mod status;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

/// Finds malicious URLs and network attacks, and learns from your own data.
#[derive(Parser)]
#[command(name = "gannet", version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

// It asks for huge pages, which the random reads of scoring and training gain much from.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const FAILURE: u8 = 2;

fn main() -> ExitCode {
    let Arguments { command, threads } = Arguments::parse();
    // A panic on one thread must not leave the others waiting for their turn.
    std::panic::set_hook(Box::new(|panic| {
        status::note(&format!("gannet: internal error: {panic}"));
        std::process::exit(FAILURE.into());
    }));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build_global();
    match pool.map_err(anyhow::Error::from).and_then(|()| command.run()) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "gannet: {}", output::printable(&format!("{error:#}")));
            ExitCode::from(FAILURE)
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}
