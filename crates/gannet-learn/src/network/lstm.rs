//! A long short-term memory that reads a row's features one a step, and gives its last state.

use serde::{Deserialize, Serialize};

use super::dense::weight_positions;
use super::kernels::{
    LANES, Lanes, add_outer_products, flat, flat_mut, multiply, multiply_transposed, sigmoid, tanh,
};
use super::layer::{Backward, Forward, padded};

/// Steps whose weight gradients are summed in one product, while they are still in cache.
const STEPS_TOGETHER: usize = 4;
/// Gradients that fade below this become zero, as subnormal numbers are very slow.
const FADED: f32 = 1e-25;

/// A step keeps these, `units` lanes each: the input, forget, candidate and output gates, then the
/// cell, its tanh, and the state.
const KEPT: usize = 7;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Lstm {
    pub steps: usize,
    /// A multiple of sixteen.
    pub units: usize,
    pub bidirectional: bool,
}

#[inline(always)]
fn parts<const N: usize>(lanes: &mut [Lanes], units: usize) -> [&mut [f32]; N] {
    let mut chunks = lanes.chunks_exact_mut(units);
    std::array::from_fn(|_| &mut flat_mut(chunks.next().unwrap_or_default())[..units * LANES])
}

impl Lstm {
    fn directions(self) -> usize {
        1 + usize::from(self.bidirectional)
    }

    fn gates(self) -> usize {
        4 * self.units
    }

    /// A direction stores its recurrent weights, then its input weights, then its biases.
    fn recurrent(self) -> usize {
        self.units / LANES * self.gates()
    }

    fn per_direction(self) -> usize {
        self.recurrent() + 2 * self.gates() / LANES
    }

    pub fn outputs(self) -> usize {
        self.directions() * self.units
    }

    pub fn stored(self) -> usize {
        self.directions() * self.per_direction()
    }

    /// A step of zeros goes before the first, as the starting state.
    fn trace(self) -> usize {
        (self.steps + 1) * KEPT * self.units
    }

    pub fn memory(self) -> usize {
        self.directions() * self.trace()
    }

    pub fn positions(self) -> impl Iterator<Item = usize> {
        let (inputs, gates) = (self.recurrent() * LANES, self.gates());
        let within = move || {
            (inputs..inputs + gates)
                .chain(weight_positions(self.units, gates, gates))
                .chain(inputs + gates..inputs + 2 * gates)
        };
        (0..self.directions()).flat_map(move |direction| {
            within().map(move |position| direction * self.per_direction() * LANES + position)
        })
    }

    #[inline(always)]
    fn input(self, x: &[Lanes], run: usize, step: usize) -> Lanes {
        let (tile, is_reversed) = (run / self.directions(), run % self.directions() == 1);
        x[tile * padded(self.steps) + if is_reversed { self.steps - 1 - step } else { step }]
    }

    #[inline(always)]
    pub fn forward(self, Forward { parameters, x, y, memory, training }: Forward) {
        let (units, kept) = (self.units, KEPT * self.units);
        // Without a backward pass to follow, two steps of memory are used in turn.
        let trace = if training.is_some() { self.trace() } else { 2 * kept };
        memory.resize(y.len() / units * trace, Lanes::default());
        for (run, (y, memory)) in y.chunks_exact_mut(units).zip(memory.chunks_exact_mut(trace)).enumerate() {
            let (recurrent, rest) =
                parameters[run % self.directions() * self.per_direction()..].split_at(self.recurrent());
            let (input_weights, biases) = flat(rest).split_at(self.gates());
            let mut slots = memory.chunks_exact_mut(kept);
            let mut before = slots.next().unwrap_or_default();
            let mut spare = None;
            before.fill(Lanes::default());
            for step in 0..self.steps {
                let (now, input) =
                    (slots.next().or(spare.take()).unwrap_or_default(), self.input(x, run, step));
                for ((gate, weight), bias) in now.iter_mut().zip(input_weights).zip(biases) {
                    *gate = Lanes::each(|lane| bias + weight * input.0[lane]);
                }
                multiply(recurrent, &before[6 * units..], &mut now[..self.gates()], self.gates());
                advance(parts(now, units), flat(&before[4 * units..5 * units]));
                spare = Some(std::mem::replace(&mut before, now));
            }
            y.copy_from_slice(&before[6 * units..]);
        }
    }

    #[inline(always)]
    pub fn backward(self, Backward { parameters, x, memory, dy, gradient, .. }: Backward) {
        let (units, kept, gates) = (self.units, KEPT * self.units, self.gates());
        for (run, (d_state, memory)) in
            dy.chunks_exact_mut(units).zip(memory.chunks_exact_mut(self.trace())).enumerate()
        {
            let start = run % self.directions() * self.per_direction();
            let (d_recurrent, d_rest) =
                gradient[start..][..self.per_direction()].split_at_mut(self.recurrent());
            let mut d_cell = vec![Lanes::default(); units];
            let mut d_inputs = vec![[Lanes::default(); 2]; gates];
            for step in (0..self.steps).rev() {
                let (before, now) = memory[step * kept..].split_at_mut(kept);
                retreat(
                    parts(now, units),
                    flat(&before[4 * units..5 * units]),
                    flat(d_state),
                    flat_mut(&mut d_cell),
                );
                let input = self.input(x, run, step);
                for ([d_weight, d_bias], d_gate) in d_inputs.iter_mut().zip(&*now) {
                    *d_weight = Lanes::each(|lane| d_weight.0[lane] + d_gate.0[lane] * input.0[lane]);
                    *d_bias = Lanes::each(|lane| d_bias.0[lane] + d_gate.0[lane]);
                }
                multiply_transposed(&parameters[start..], &now[..gates], d_state);
                if step.is_multiple_of(STEPS_TOGETHER) {
                    let (states, d_gates) =
                        (&memory[step * kept + 6 * units..], &memory[(step + 1) * kept..]);
                    add_outer_products(
                        STEPS_TOGETHER.min(self.steps - step),
                        (states, kept),
                        (d_gates, kept),
                        d_recurrent,
                        gates,
                    );
                }
            }
            for (index, total) in flat_mut(d_rest).iter_mut().enumerate() {
                *total += d_inputs[index % gates][index / gates].sum();
            }
        }
    }
}

/// Opens the gates and moves the cell and the state on.
#[inline(always)]
fn advance(
    [input, forget, candidate, output, cell, squashed, state]: [&mut [f32]; KEPT],
    cell_before: &[f32],
) {
    for gate in [&mut *input, &mut *forget, &mut *output] {
        for value in gate {
            *value = sigmoid(*value);
        }
    }
    for value in candidate.iter_mut() {
        *value = tanh(*value);
    }
    for (at, before) in cell_before[..cell.len()].iter().enumerate() {
        cell[at] = forget[at] * before + input[at] * candidate[at];
    }
    for (((squashed, state), cell), output) in squashed.iter_mut().zip(state).zip(cell).zip(output) {
        *squashed = tanh(*cell);
        *state = *output * *squashed;
    }
}

/// Replaces each gate with the gradient at its input, and moves the cell's gradient a step back.
#[inline(always)]
fn retreat(
    [input, forget, candidate, output, _, squashed, _]: [&mut [f32]; KEPT],
    cell_before: &[f32],
    d_state: &[f32],
    d_cell: &mut [f32],
) {
    let unfaded = |value: f32| if value.abs() < FADED { 0.0 } else { value };
    let gates = input.iter_mut().zip(forget).zip(candidate).zip(output);
    let cells = d_cell.iter_mut().zip(d_state).zip(&*squashed).zip(cell_before);
    for ((((i, f), g), o), (((d_cell, &d_state), &squashed), &before)) in gates.zip(cells) {
        let d_state = unfaded(d_state);
        let d = unfaded(*d_cell + d_state * *o * (1.0 - squashed * squashed));
        *d_cell = d * *f;
        (*i, *g) = (d * *g * *i * (1.0 - *i), d * *i * (1.0 - *g * *g));
        (*f, *o) = (d * before * *f * (1.0 - *f), d_state * squashed * *o * (1.0 - *o));
    }
}
