//! Where gannet keeps what must outlast a run.

use std::path::PathBuf;

use anyhow::{Context, Result};

/// The path of `name` in the folder that systemd gives, or else in the user's own, which is made.
pub fn state_file(name: &str) -> Result<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let of_user = || variable("XDG_STATE_HOME").or_else(|| Some(std::env::home_dir()?.join(".local/state")));
    let folder = variable("STATE_DIRECTORY").or_else(|| Some(of_user()?.join("gannet")));
    let folder = folder.context("there is no home folder to keep state in; set XDG_STATE_HOME")?;
    std::fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
    Ok(folder.join(name))
}
