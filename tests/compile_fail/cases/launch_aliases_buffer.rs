//! Nothing writes what a launch reads as a slice.
use cuprim::{Grid, Result, Stream};
use cuprim_test_kernels::launch::*;

fn both(stream: &Stream) -> Result<()> {
    let mut values = stream.zeroed::<u32>(1)?;
    stream.launch(slow_copy, Grid(1), (&values, &mut values))
}

fn main() {}
