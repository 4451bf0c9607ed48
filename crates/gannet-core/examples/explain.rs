//! Says what the built-in model makes of each URL, and why.
//!
//! `cargo run --release --example explain -- https://paypa1-login.example/verify.php`

use gannet_core::{Detector, ScanOptions, Scanner};

fn main() -> gannet_core::Result<()> {
    let detectors = [Detector::load("builtin:url")?];
    let scanner = Scanner::new(&detectors, ScanOptions { explain: true, ..ScanOptions::default() })?;
    for url in std::env::args().skip(1) {
        let row = scanner.urls(&[&url])?.remove(0);
        println!("{url:?} is {}", row.verdict.name());
        row.error.iter().for_each(|error| println!("  {error}"));
        row.evidence()
            .iter()
            .take(5)
            .for_each(|reason| println!("  {:+.2} {:?}", reason.contribution, reason.text));
    }
    Ok(())
}
