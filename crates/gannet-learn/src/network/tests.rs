//! Each layer against finite differences, and against PyTorch on the same weights.

use serde_json::Value;

use super::convolution::Convolution;
use super::dense::Dense;
use super::image::{Filters, Pooling};
use super::kernels::{EMULATES_512_BITS, flat, flat_mut};
use super::layer::Layer;
use super::lstm::Lstm;
use super::optimizer::Rule;
use super::supervised::log_loss;
use super::*;
use crate::random::uniform;

const INPUTS: usize = 7;
/// More than one tile, and not a whole number of them.
const ROWS: usize = 21;

/// The networks that `bench/references.py` builds.
fn network(name: &str, dropout: f32) -> Stack {
    if name == "image" {
        let filters = |side, inputs, outputs| Layer::Filters(Filters { side, inputs, outputs });
        let pooling = Layer::Pooling(Pooling { side: 5, channels: 3 });
        let first = Layer::Dense(Dense { inputs: INPUTS, outputs: 50, relu: false });
        let base = Stack::random(vec![first, filters(5, 2, 3), pooling, filters(2, 3, 9)], 3).unwrap();
        return base.followed_by(Stack::dense(36, &[], 0.0, 1, 3).unwrap());
    }
    let lstm = |bidirectional| Some(Layer::Lstm(Lstm { steps: INPUTS, units: 16, bidirectional }));
    let (body, hidden, outputs): (_, &[usize], _) = match name {
        "mlp" => (None, &[20, 9], 3),
        "cnn" => (Some(Layer::Convolution(Convolution { length: INPUTS, width: 3, filters: 5 })), &[], 1),
        "lstm" => (lstm(false), &[], 1),
        _ => (lstm(true), &[], 3),
    };
    Stack::with_body(body, INPUTS, hidden, dropout, outputs, 3).unwrap()
}

fn mean_log_loss(tile: std::ops::Range<usize>, y: &[Lanes], dy: &mut [Lanes]) -> f32 {
    log_loss(y, tile.map(|row| ((row % y.len().max(2)) as u32, 1.0 / ROWS as f32)), dy)
}

fn loss_and_gradient(stack: &Stack, inputs: &Inputs) -> (f32, Vec<Lanes>) {
    let (rows, mut gradient): (Vec<u32>, _) = ((0..ROWS as u32).collect(), stack.parameters.clone());
    (stack.gradient(inputs, &rows, 5, |tiles| tiles.each(0, mean_log_loss), &mut gradient), gradient)
}

#[test]
fn gradients_match_finite_differences() {
    let inputs =
        Inputs::of((0..ROWS * INPUTS).map(|at| uniform(1, at as u64) as f32 * 4.0 - 2.0).collect(), INPUTS);
    for (name, dropout) in [("mlp", 0.0), ("mlp", 0.4), ("cnn", 0.3), ("lstm", 0.0), ("bilstm", 0.2)] {
        let mut stack = network(name, dropout);
        flat_mut(&mut stack.parameters).iter_mut().for_each(|parameter| *parameter *= 2.0);
        let (_, gradient) = loss_and_gradient(&stack, &inputs);
        let (mut error, mut size) = (0.0, 0.0);
        for position in stack.positions() {
            let loss_at = |step: f32| {
                let mut moved = stack.clone();
                flat_mut(&mut moved.parameters)[position] += step;
                loss_and_gradient(&moved, &inputs).0
            };
            let slope = (loss_at(2e-3) - loss_at(-2e-3)) / 4e-3;
            error += (slope - flat(&gradient)[position]).powi(2);
            size += slope.powi(2);
        }
        assert!(
            size > 1e-3 && (error / size).sqrt() < 0.02,
            "{name} with dropout {dropout}: {error} against {size}"
        );
    }
}

fn numbers(value: &Value) -> Vec<f32> {
    value.as_array().unwrap().iter().map(|number| number.as_f64().unwrap() as f32).collect()
}

fn assert_close(ours: impl Iterator<Item = f32>, theirs: &Value, tolerance: f32, what: &str) {
    let (ours, theirs): (Vec<f32>, _) = (ours.collect(), numbers(theirs));
    assert_eq!(ours.len(), theirs.len(), "{what}");
    let worst = ours.iter().zip(&theirs).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
    assert!(worst < tolerance, "{what}: off by {worst}");
}

#[test]
fn outputs_gradients_and_updates_match_pytorch() {
    let reference: Value = serde_json::from_str(include_str!("../../tests/references/pytorch.json")).unwrap();
    let inputs = Inputs::of(numbers(&reference["inputs"]), INPUTS);
    let rows: Vec<u32> = (0..ROWS as u32).collect();
    for name in ["mlp", "cnn", "lstm", "bilstm", "image"] {
        let (mut stack, expected) = (network(name, 0.0), &reference[name]);
        stack.assign(numbers(&expected["weights"]));
        assert_close(stack.predict(&inputs, &rows).into_iter(), &expected["outputs"], 1e-5, name);
        let (_, gradient) = loss_and_gradient(&stack, &inputs);
        assert_close(stack.positions().map(|at| flat(&gradient)[at]), &expected["gradient"], 1e-5, name);

        for (key, rule, weight_decay, clip) in
            [("adam", Rule::Adam, 0.1, 0.05), ("rmsprop", Rule::RmsProp, 0.0, 0.0)]
        {
            let mut trainer = Trainer::new(
                stack.clone(),
                Optimizing { rule, weight_decay, clip, ..Optimizing::adam(0.003) },
                0,
            );
            (0..5).for_each(|_| trainer.step(&inputs, &rows, 0.0, mean_log_loss).unwrap());
            assert_close(
                trainer.stack.predict(&inputs, &rows).into_iter(),
                &expected[key],
                1e-3,
                &format!("{name} after {key}"),
            );
        }
    }
}

#[test]
fn the_kernels_for_512_bits_match_pytorch_too() {
    assert_eq!(<pulp::Scalar512b as pulp::Simd>::F32_LANES, 16);
    let pool = rayon::ThreadPoolBuilder::new().start_handler(|_| EMULATES_512_BITS.set(true)).build();
    pool.unwrap().install(outputs_gradients_and_updates_match_pytorch);
}
