//! The native part of the Python package. The classes that users see are in `python/gannet`.

mod columns;
mod detector;
mod flows;
mod learn;
mod rows;
mod work;

use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("LEARNERS", gannet_core::Learner::NAMES)?;
    module.add("SAMPLERS", gannet_core::Sampler::names().collect::<Vec<_>>())?;
    module.add_class::<detector::Detector>()?;
    module.add_class::<detector::Rules>()?;
    module.add_function(wrap_pyfunction!(flows::flows, module)?)?;
    module.add_function(wrap_pyfunction!(learn::fit, module)?)?;
    module.add_function(wrap_pyfunction!(learn::resample, module)?)?;
    module.add_function(wrap_pyfunction!(learn::train, module)?)
}
