//! Trained weights from the Hugging Face hub.

use std::env::{home_dir, var, var_os};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

const LARGEST: u64 = 2 << 30;

/// The file that `weights` names. One named `hf:OWNER/MODEL` is downloaded into the user's cache, once.
pub fn local_weights(weights: String) -> Result<String> {
    let Some(model) = weights.strip_prefix("hf:") else { return Ok(weights) };
    let is_name = |name: &str| {
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    ensure!(
        model.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)),
        "{weights}: name a model as hf:OWNER/MODEL"
    );
    let cache = var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|own| own.is_absolute())
        .or_else(|| Some(home_dir()?.join(".cache")));
    let folder = cache
        .context("there is no home folder to keep the weights in; set XDG_CACHE_HOME")?
        .join("gannet")
        .join(model);
    let file = folder.join("model.safetensors");
    if !file.exists() {
        let hub = var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let url = format!("{}/{model}/resolve/main/model.safetensors", hub.trim_end_matches('/'));
        crate::status::note(&format!("downloading {url} to {}", file.display()));
        std::fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
        gannet_io::write_atomically(&file, |out| gannet_lookup::download(&url, LARGEST, out))?;
    }
    Ok(file.display().to_string())
}
