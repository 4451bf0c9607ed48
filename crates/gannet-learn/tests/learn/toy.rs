//! Small seeded problems.

use gannet_learn::metrics::argmax;
use gannet_learn::random::uniform;
use gannet_learn::{Dataset, Matrix, Model};

/// Classes told apart by column 0. Column 1 is noise with holes, column 2 is a category that hints
/// at the class, and column 3 is constant. Class 0 is the largest.
pub fn problem(rows: usize, classes: u32, seed: u64) -> Dataset {
    let draw = |row: usize, stream: u64| uniform(seed * 10 + stream, row as u64) as f32;
    let labels: Vec<u32> =
        (0..rows).map(|row| ((draw(row, 0) * (classes + 1) as f32) as u32).saturating_sub(1)).collect();
    let column = |value: &dyn Fn(usize) -> f32| (0..rows).map(value).collect();
    let features = Matrix::from_columns(vec![
        column(&|row| labels[row] as f32 * 2.0 - 2.0 + draw(row, 1) * 2.1),
        column(&|row| if draw(row, 2) < 0.2 { f32::NAN } else { draw(row, 3) * 1e4 }),
        column(&|row| (labels[row] as f32 + draw(row, 4) * 5.0).floor()),
        column(&|_| 7.0),
    ]);
    Dataset { categorical: vec![false, false, true, false], ..Dataset::new(features, labels) }
}

pub fn decisions(model: &Model, features: &Matrix) -> Vec<u32> {
    model.probabilities(features).chunks(model.classes()).map(|row| argmax(row) as u32).collect()
}

pub fn accuracy(model: &Model, data: &Dataset) -> f64 {
    decisions(model, &data.features).iter().zip(&data.labels).filter(|(a, b)| a == b).count() as f64
        / data.rows() as f64
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
