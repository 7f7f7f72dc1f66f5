//! Arithmetic sequences.

use cuprim_device::Number;
use cuprim_device::abi::Listed;

use crate::{AsViewMut, Grid, Result, Stream};

/// Writes `first`, `first + step` and so on, for 32- and 64-bit integers and floats.
pub fn sequence<T: Number>(
    stream: &Stream,
    mut output: impl AsViewMut<Item = T>,
    first: T,
    step: T,
) -> Result<()>
where
    cuprim_kernels::__sequence<T>: Listed,
{
    let output = output.as_view_mut();
    let blocks = output.len().div_ceil(1024).min(1 << 20);
    stream.launch(cuprim_kernels::sequence::<T>, Grid(blocks), (output, first, step))
}
