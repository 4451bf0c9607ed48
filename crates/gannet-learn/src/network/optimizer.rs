//! Adam and RMSProp, as PyTorch defines them, in one pass over the parameters.

use crate::{Result, Settings};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Rule {
    Adam,
    RmsProp,
}

/// How a network is optimised.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Optimizing {
    pub rule: Rule,
    pub rate: f32,
    /// Whether the rate falls steadily to zero over the run.
    pub anneal: bool,
    /// Decoupled, as in AdamW.
    pub weight_decay: f32,
    /// The largest norm of the gradient; 0 for no limit.
    pub clip: f32,
}

impl Optimizing {
    pub fn adam(rate: f32) -> Self {
        Self { rule: Rule::Adam, rate, anneal: false, weight_decay: 0.0, clip: 0.0 }
    }

    /// These defaults, changed by `settings`.
    pub fn with(self, settings: &Settings) -> Result<Self> {
        Ok(Self {
            rule: settings.choice(
                "optimizer",
                self.rule,
                &[("adam", Rule::Adam), ("rmsprop", Rule::RmsProp)],
            )?,
            rate: settings.number("rate", self.rate, 1e-9..=f32::MAX)?,
            anneal: settings.flag("anneal", self.anneal)?,
            weight_decay: settings.number("weight_decay", self.weight_decay, 0.0..=100.0)?,
            clip: settings.number("clip", self.clip, 0.0..=1e9)?,
        })
    }

    /// The constants of update number `step`, counted from 1, at `progress` from 0 to 1 through the run.
    pub(super) fn update(&self, step: i32, progress: f32, gradient_norm: f32) -> Update {
        let rate = if self.anneal { self.rate * (1.0 - progress) } else { self.rate };
        let (momentum, smoothing, corrections) = match self.rule {
            Rule::Adam => (0.9, 0.999, [0.9f64, 0.999].map(|beta| (1.0 - beta.powi(step)) as f32)),
            Rule::RmsProp => (0.0, 0.99, [1.0; 2]),
        };
        Update {
            gradient_scale: if self.clip > 0.0 { (self.clip / (gradient_norm + 1e-6)).min(1.0) } else { 1.0 },
            step_size: rate / corrections[0] * corrections[1].sqrt(),
            epsilon: 1e-8 * corrections[1].sqrt(),
            kept: 1.0 - rate * self.weight_decay,
            momentum,
            smoothing,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Update {
    gradient_scale: f32,
    step_size: f32,
    epsilon: f32,
    kept: f32,
    momentum: f32,
    smoothing: f32,
}

impl Update {
    #[inline(always)]
    pub fn apply(self, parameters: &mut [f32], gradient: &[f32], means: &mut [f32], squares: &mut [f32]) {
        for (((parameter, gradient), mean), square) in
            parameters.iter_mut().zip(gradient).zip(means).zip(squares)
        {
            let gradient = gradient * self.gradient_scale;
            // The moments of a dead unit would otherwise decay into subnormal numbers, which are slow.
            let faded = mean.abs() < 1e-25;
            *mean = if faded { 0.0 } else { *mean * self.momentum } + gradient * (1.0 - self.momentum);
            *square = *square * self.smoothing + gradient * gradient * (1.0 - self.smoothing) + 1e-32;
            *parameter = *parameter * self.kept - self.step_size * *mean / (square.sqrt() + self.epsilon);
        }
    }
}
