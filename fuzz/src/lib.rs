//! What the fuzz targets share.
//!
//! Under `fuzz/run`, which names the target in `GANNET_FUZZ`, a panic does not end the run: the first
//! input that panics at each place is kept in `findings`. Otherwise the first panic ends it.

use std::io::Cursor;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use gannet_core::{Detector, InputFormat, ScanOptions, Scanner};
use gannet_io::Source;

pub const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/gannet/tests/models/v1");

/// A small URL model.
pub static URLS: LazyLock<[Detector; 1]> =
    LazyLock::new(|| [Detector::load(&format!("{MODELS}/url.gannet")).unwrap()]);

static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Declares a target, with the inputs that its corpus starts from.
#[macro_export]
macro_rules! target {
    ($run:ident, $seeds:expr) => {
        libfuzzer_sys::fuzz_target!(init: $crate::start($seeds), |input| $crate::attempt($run, input));
    };
}

pub fn start(seeds: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    LazyLock::force(&URLS);
    let (target, end_run) = (std::env::var("GANNET_FUZZ").ok(), std::panic::take_hook());
    for (target, (number, seed)) in target.iter().cycle().zip(seeds.into_iter().enumerate()) {
        std::fs::write(format!("corpus/{target}/seed-{number}"), seed).unwrap();
    }
    std::panic::set_hook(Box::new(move |panic| match (&target, panic.location()) {
        (Some(target), Some(place)) => {
            let file = Path::new(place.file()).file_name().unwrap_or_default().display();
            let path = format!("findings/{target}-{file}-{}", place.line());
            if !Path::new(&path).exists() {
                eprintln!("{path}: {panic}");
                std::fs::write(path, &*INPUT.lock().unwrap()).unwrap();
            }
        }
        _ => end_run(panic),
    }));
}

pub fn attempt(run: fn(&[u8]), input: &[u8]) {
    input.clone_into(&mut INPUT.lock().unwrap());
    let _ = std::panic::catch_unwind(|| run(input));
}

pub fn source(bytes: &[u8]) -> gannet_io::Result<Source> {
    Source::from_upload("input", Cursor::new(bytes.to_vec()), 1)
}

/// Scans `bytes` for URLs, and explains each.
pub fn scan(bytes: &[u8], format: Option<InputFormat>) {
    static SCANNER: LazyLock<Scanner> =
        LazyLock::new(|| Scanner::new(&*URLS, ScanOptions { explain: true, ..Default::default() }).unwrap());
    let Ok(Ok(batches)) = source(bytes).map(|source| SCANNER.open(source, format)) else { return };
    for records in batches.map_while(Result::ok) {
        for row in SCANNER.scan(&records) {
            assert!(row.score.map_or(row.error.is_some(), |score| (0.0..=1.0).contains(&score)));
        }
    }
}
