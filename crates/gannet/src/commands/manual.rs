//! Shell completions and manual pages, made from the same definitions as `--help`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};

use crate::Arguments;

#[derive(Args)]
pub struct Completions {
    /// The shell to write a script for
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics on a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "gannet", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}

#[derive(Args)]
pub struct Man {
    /// A folder to write a page for each command into [default: print gannet(1)]
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

impl Man {
    pub fn run(self) -> Result<()> {
        let command = Arguments::command().disable_help_subcommand(true);
        let Some(folder) = self.output else {
            return Ok(clap_mangen::Man::new(command).render(&mut std::io::stdout())?);
        };
        let written =
            std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(command, &folder));
        written.with_context(|| folder.display().to_string())
    }
}
