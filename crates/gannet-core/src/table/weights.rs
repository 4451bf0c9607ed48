//! VGG-19's trained convolutions, from a safetensors file as timm and torchvision name them.

use gannet_learn::network::TrainedBase;
use safetensors::{Dtype, SafeTensors};

use crate::file::{Fault, LARGEST_FILE};
use crate::{Error, Result};

/// The places of the convolutions among the ReLUs and poolings of `features`.
const CONVOLUTIONS: [usize; 16] = [0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34];

pub(crate) fn read(file: &str) -> Result<TrainedBase> {
    convolutions(file).map_err(|cause| Error::in_file(file, cause))
}

fn convolutions(file: &str) -> std::result::Result<TrainedBase, Fault> {
    if std::fs::metadata(file)?.len() > LARGEST_FILE {
        return Err("it is larger than the limit of 2 GiB".into());
    }
    let bytes = std::fs::read(file)?;
    let tensors =
        SafeTensors::deserialize(&bytes).map_err(|cause| format!("it is not a safetensors file: {cause}"))?;
    let values = |layer: usize, part: &str| -> std::result::Result<Vec<f32>, Fault> {
        let name = format!("features.{layer}.{part}");
        let tensor =
            tensors.tensor(&name).map_err(|_| format!("it has no `{name}`, so it is not plain VGG-19"))?;
        if tensor.dtype() != Dtype::F32 {
            return Err(format!("`{name}` holds {}, and only F32 is read", tensor.dtype()).into());
        }
        Ok(tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    };
    let layer = |&layer: &usize| Ok([values(layer, "weight")?, values(layer, "bias")?].concat());
    Ok(TrainedBase::new(CONVOLUTIONS.iter().map(layer).collect::<std::result::Result<_, Fault>>()?)?)
}
