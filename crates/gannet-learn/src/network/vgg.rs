//! VGG-19 (Simonyan and Zisserman, 2015) on rows that are read as images.

use std::sync::Arc;

use super::image::{Filters, Pooling};
use super::layer::Layer;
use super::{Inputs, Stack};
use crate::linear::Encoder;
use crate::{Error, Matrix, Result, Settings};

/// The convolutions of each block, and their filters as a multiple of the first block's.
const BLOCKS: [(usize, usize); 5] = [(2, 1), (2, 2), (4, 4), (4, 8), (4, 8)];
const FULL_WIDTH: usize = 64;
pub(super) const CHANNELS: usize = 3;

/// The sixteen convolutions of a trained VGG-19: each one's weights in PyTorch's order, then its biases.
#[derive(Clone)]
pub struct TrainedBase(Arc<[Vec<f32>]>);

#[derive(Debug, Clone)]
pub(crate) struct Vgg {
    /// The filters of the first block. Unless set, it is that of `trained`, or else narrow.
    width: Option<usize>,
    side: usize,
    /// Unless set, a trained base is frozen.
    is_frozen: Option<bool>,
    pub trained: Option<TrainedBase>,
    /// Whether a row is a payload's bytes, ended by NaN, and not a table's columns.
    pub reads_bytes: bool,
}

impl std::fmt::Debug for TrainedBase {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "TrainedBase(width {})", self.width())
    }
}

impl TrainedBase {
    /// Takes the convolutions in order, and checks that they have VGG-19's shapes at some width.
    pub fn new(convolutions: Vec<Vec<f32>>) -> Result<Self> {
        let base = Self(convolutions.into());
        let sizes = layers(base.width(), 32).into_iter().filter_map(|layer| match layer {
            Layer::Filters(own) => Some((9 * own.inputs + 1) * own.outputs),
            _ => None,
        });
        let fits =
            sizes.eq(base.0.iter().map(Vec::len)) && base.0.iter().flatten().all(|weight| weight.is_finite());
        match fits && base.width() > 0 {
            true => Ok(base),
            false => Err(Error::Setting("the weights are not those of VGG-19's sixteen convolutions".into())),
        }
    }

    fn width(&self) -> usize {
        self.0.first().map_or(0, |first| first.len() / (9 * CHANNELS + 1))
    }
}

fn layers(width: usize, mut side: usize) -> Vec<Layer> {
    let (mut layers, mut channels) = (Vec::new(), CHANNELS);
    for (convolutions, multiple) in BLOCKS {
        for _ in 0..convolutions {
            let inputs = std::mem::replace(&mut channels, width * multiple);
            layers.push(Layer::Filters(Filters { side, inputs, outputs: channels }));
        }
        layers.push(Layer::Pooling(Pooling { side, channels }));
        side /= 2;
    }
    layers
}

impl Vgg {
    pub fn new(is_paper: bool, settings: &Settings) -> Result<Self> {
        let width = settings.number("width", if is_paper { FULL_WIDTH } else { 0 }, 1..=FULL_WIDTH)?;
        Ok(Self {
            width: (width > 0).then_some(width),
            side: settings.number("side", 50, 32..=224)?,
            is_frozen: settings.choice("base", None, &[("frozen", Some(true)), ("trained", Some(false))])?,
            trained: None,
            reads_bytes: false,
        })
    }

    pub fn is_frozen(&self) -> bool {
        self.is_frozen.unwrap_or(self.trained.is_some())
    }

    pub(super) fn base(&self, seed: u64) -> Result<Stack> {
        let width = self.width.or(self.trained.as_ref().map(TrainedBase::width)).unwrap_or(8);
        let mut base = Stack::random(layers(width, self.side), seed)?;
        match &self.trained {
            Some(trained) if trained.width() != width => {
                return Err(Error::Setting(format!(
                    "`width={width}`: the weights have a width of {}",
                    trained.width()
                )));
            }
            Some(trained) => base.assign(trained.0.iter().flatten().copied()),
            None => {}
        }
        Ok(base)
    }
}

/// Each row's values from 0 to 1, to be repeated until they fill an image of `size` values. An
/// encoder without columns stands for bytes.
pub(super) fn images(encoder: &Encoder, features: &Matrix, size: usize) -> Inputs {
    if encoder.width() > 0 {
        let encoded = encoder.encode_all(features);
        return Inputs::images(
            encoded.chunks(encoder.width()).map(|row| row.iter().map(|value| value.clamp(-9.0, 9.0))),
            size,
        );
    }
    let bytes = |row: usize| {
        features.columns().iter().map(move |column| column[row]).take_while(|byte| !byte.is_nan())
    };
    Inputs::images(
        (0..features.rows()).map(|row| bytes(row).map(|byte| byte.clamp(0.0, 255.0) / 255.0)),
        size,
    )
}

/// Repeats `values` into `image`, scaled as ImageNet's weights expect. No values give a black image.
pub(super) fn paint(values: &[f32], image: &mut [f32]) {
    const MEANS: [f32; CHANNELS] = [0.485, 0.456, 0.406];
    const SPREADS: [f32; CHANNELS] = [0.229, 0.224, 0.225];
    let values = if values.is_empty() { &[0.0; 64] } else { values };
    image.chunks_mut(values.len()).for_each(|part| part.copy_from_slice(&values[..part.len()]));
    for pixel in image.as_chunks_mut::<CHANNELS>().0 {
        *pixel = std::array::from_fn(|channel| (pixel[channel] - MEANS[channel]) * (1.0 / SPREADS[channel]));
    }
}
