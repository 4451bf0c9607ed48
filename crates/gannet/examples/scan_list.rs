//! Scans a list of URLs on all cores, and prints the counts and the time as JSON.
//!
//! `cargo run --release --example scan_list -- urls.txt`

use std::error::Error;
use std::time::Instant;

use gannet_core::{Detector, ScanOptions, Scanner, Verdict};
use rayon::prelude::*;

// The allocator of the `gannet` command, whose huge pages speed scoring up.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let text = std::fs::read_to_string(std::env::args().nth(1).ok_or("give a file of one URL a line")?)?;
    let urls: Vec<&str> = text.lines().collect();
    let detectors = [Detector::load("builtin:url")?];
    let scanner = Scanner::new(&detectors, ScanOptions::default())?;

    let start = Instant::now();
    let count = |batch: &[&str]| {
        Ok(scanner.urls(batch)?.iter().filter(|row| row.verdict == Verdict::Malicious).count())
    };
    let malicious: usize = urls.par_chunks(8192).map(count).sum::<gannet_core::Result<_>>()?;
    println!(
        "{}",
        serde_json::json!({"urls": urls.len(), "malicious": malicious, "seconds": start.elapsed().as_secs_f64()})
    );
    Ok(())
}
