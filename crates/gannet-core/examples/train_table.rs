//! Trains on a labelled table, saves the model, and reads it back.
//!
//! `cargo run --release --example train_table -- flows.csv flows.gannet`

use std::error::Error;

use gannet_core::{Detector, Quiet, TrainOptions, train};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [table, model] = &arguments[..] else {
        return Err("give a labelled table and a model file to write".into());
    };
    let options = TrainOptions { settings: vec!["trees=100".into()], ..TrainOptions::default() };
    train(std::slice::from_ref(table), &options, &Quiet)?.detector.save(model.as_ref())?;

    let summary = Detector::load(model)?.summary();
    println!("{} for {:?}; on the rows held back: {:?}", summary.shape, summary.classes, summary.held_back);
    Ok(())
}
