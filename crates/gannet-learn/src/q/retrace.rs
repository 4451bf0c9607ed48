//! Retrace targets (Munos et al., 2016), and the dueling form of action values (Wang et al., 2016).

use serde::{Deserialize, Serialize};

/// One step of an episode, as the target network values it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Traced {
    pub reward: f32,
    /// The value of the state under the target policy.
    pub expected: f32,
    /// The value of the action that was taken.
    pub taken: f32,
    /// The chance of that action under the target policy, over its chance when it was played.
    pub ratio: f32,
    /// Whether the next step belongs to the same episode.
    pub goes_on: bool,
}

/// The target of each step, for episodes laid end to end. No reward is positive, so no target is.
pub(crate) fn retrace(steps: &[Traced]) -> Vec<f32> {
    let (mut targets, mut future) = (vec![0.0; steps.len()], 0.0);
    for (target, step) in targets.iter_mut().zip(steps).rev() {
        *target = (step.reward + if step.goes_on { future } else { 0.0 }).min(0.0);
        future = step.expected + step.ratio.min(1.0) * (*target - step.taken);
    }
    targets
}

/// What is taken from the advantages before the state's value is added.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Dueling {
    Mean,
    Max,
}

impl Dueling {
    /// Turns a state's value, followed by the advantages, into action values in their place.
    pub fn combine(self, outputs: &mut [f32]) {
        let (value, advantages) = outputs.split_first_mut().expect("there is a value");
        let offset = *value
            - match self {
                Self::Mean => crate::simd::sum(advantages) / advantages.len() as f32,
                Self::Max => crate::simd::highest(advantages),
            };
        advantages.iter_mut().for_each(|advantage| *advantage += offset);
    }

    /// Turns the slopes at the action values, which follow the first, into those at `outputs`.
    pub fn spread(self, outputs: &[f32], slopes: &mut [f32]) {
        let (value, advantages) = slopes.split_first_mut().expect("there is a value");
        *value = crate::simd::sum(advantages);
        let share = *value / advantages.len() as f32;
        match self {
            Self::Mean => advantages.iter_mut().for_each(|slope| *slope -= share),
            Self::Max => advantages[crate::metrics::argmax(&outputs[1..])] -= *value,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(reward: f32, expected: f32, taken: f32, ratio: f32, goes_on: bool) -> Traced {
        Traced { reward, expected, taken, ratio, goes_on }
    }

    #[test]
    fn retrace_matches_episodes_worked_by_hand() {
        let episodes = [
            // -0.125 + (-0.5) + 0.5 * (-1 - (-0.75)) = -0.75 is the second target, and with a trace
            // cut from 4 to 1, -0.25 + (-0.375) + (-0.75 - (-0.5)) = -0.875 is the first.
            step(-0.25, -9.0, -9.0, 9.0, true),
            step(-0.125, -0.375, -0.5, 4.0, true),
            step(-1.0, -0.5, -0.75, 0.5, false),
            // An action that the target policy never takes cuts the trace: -0.25 + (-0.125).
            step(-0.25, -9.0, -9.0, 1.0, true),
            step(-1.0, -0.125, -0.5, 0.0, false),
            // -0.125 + (-0.25) + (0 - (-0.75)) would be above zero.
            step(-0.125, -9.0, -9.0, 1.0, true),
            step(0.0, -0.25, -0.75, 1.0, false),
        ];
        assert_eq!(retrace(&episodes), [-0.875, -0.75, -1.0, -0.375, -1.0, 0.0, 0.0]);
    }

    #[test]
    fn both_duelings_follow_their_equations_and_slopes() {
        let (outputs, slopes) = ([-1.0, 0.5, 2.0, -1.0], [0.0, 0.25, -1.0, 2.0]);
        for (dueling, expected) in [(Dueling::Mean, [-1.0, 0.5, -2.5]), (Dueling::Max, [-2.5, -1.0, -4.0])] {
            let values = |mut outputs: [f32; 4]| {
                dueling.combine(&mut outputs);
                [outputs[1], outputs[2], outputs[3]]
            };
            assert_eq!(values(outputs), expected);
            let loss =
                |outputs| values(outputs).iter().zip(&slopes[1..]).map(|(q, slope)| q * slope).sum::<f32>();
            let mut spread = slopes;
            dueling.spread(&outputs, &mut spread);
            for at in 0..4 {
                let mut moved = outputs;
                moved[at] += 0.125;
                assert!(((loss(moved) - loss(outputs)) * 8.0 - spread[at]).abs() < 1e-5, "{dueling:?} {at}");
            }
        }
    }
}
