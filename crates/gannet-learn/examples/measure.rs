//! Times one learner or sampler on raw arrays, for `bench/`, and prints one JSON object.
//!
//! `measure FOLDER NAME [KEY=VALUE]...` reads `train.x`, `train.y`, `test.x` and `categorical` from
//! the folder (32-bit little-endian, column after column) and writes `gannet.out` there.

use std::error::Error;
use std::hint::black_box;
use std::io::Read;
use std::path::Path;
use std::time::Instant;

use gannet_learn::sampling::Sampler;
use gannet_learn::{Dataset, Learner, Matrix, Preset, Settings};
use serde_json::json;

// The allocator of the `gannet` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn columns<T: bytemuck::Pod>(path: &Path, count: usize) -> Result<Vec<Vec<T>>> {
    let mut file = std::fs::File::open(path)?;
    let mut columns = vec![vec![T::zeroed(); file.metadata()?.len() as usize / 4 / count]; count];
    columns.iter_mut().try_for_each(|column| file.read_exact(bytemuck::cast_slice_mut(column)))?;
    Ok(columns)
}

/// A figure from Linux's account of this process, in megabytes.
fn memory(field: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes: f64 =
        status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes / 1024.0)
}

fn seconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed().as_secs_f64(), result)
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, name, pairs @ ..] = &arguments[..] else {
        return Err("usage: measure FOLDER NAME [KEY=VALUE]...".into());
    };
    let folder = Path::new(folder);
    let categorical: Vec<bool> =
        columns::<u32>(&folder.join("categorical"), 1)?[0].iter().map(|&flag| flag == 1).collect();
    let matrix = |file: &str| columns(&folder.join(file), categorical.len()).map(Matrix::from_columns);
    let test = matrix("test.x")?;
    let data = Dataset {
        categorical: categorical.clone(),
        ..Dataset::new(matrix("train.x")?, columns(&folder.join("train.y"), 1)?.remove(0))
    };
    let resident = memory("VmRSS:");
    let growth = || Some(memory("VmHWM:")? - resident?);

    if let Ok(sampler) = name.parse::<Sampler>() {
        let (fit, rows) = seconds(|| sampler.apply(data, &[], 0));
        std::fs::write(folder.join("gannet.out"), bytemuck::cast_slice(&rows?.origins))?;
        println!("{}", json!({ "fit": fit, "megabytes": growth() }));
        return Ok(());
    }
    let settings = Settings::parse(pairs)?;
    let preset = settings.choice("preset", Preset::Best, &[("paper", Preset::Paper)])?;
    let (learner, seed) = (Learner::new(name, preset, &settings)?, settings.number("seed", 0, 0..=u64::MAX)?);
    let singly = settings.number("singly", 2000, 0..=usize::MAX)?;
    settings.finish()?;
    let (fit, model) = seconds(|| learner.fit(&data, seed));
    let (model, megabytes) = (model?, growth());
    let (first, probabilities) = seconds(|| model.probabilities(&test));
    let predict = (0..2).map(|_| seconds(|| black_box(model.probabilities(&test))).0).fold(first, f64::min);
    let rows: Vec<Vec<f32>> = (0..test.rows().min(singly)).map(|row| test.row(row)).collect();
    let (singly, ()) = seconds(|| {
        rows.iter().for_each(|row| {
            drop(black_box(gannet_learn::probabilities(&model.row_margins(row), model.outputs())))
        })
    });
    std::fs::write(folder.join("gannet.out"), bytemuck::cast_slice(&probabilities))?;
    println!(
        "{}",
        json!({ "fit": fit, "megabytes": megabytes, "first": first, "predict": predict, "row": singly / rows.len() as f64, "model": model.describe() })
    );
    Ok(())
}
