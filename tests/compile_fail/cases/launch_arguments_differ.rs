//! A launch is checked against the signature.
use cuprim::{Grid, Result, Stream};
use cuprim_test_kernels::launch::*;

fn wrong_type(stream: &Stream) -> Result<()> {
    stream.launch(add_one, Grid(1), (&mut stream.zeroed::<f32>(1)?,))
}

fn wrong_count(stream: &Stream) -> Result<()> {
    stream.launch(nothing, Grid(1), (1u32,))
}

fn writes_through_shared_borrow(stream: &Stream) -> Result<()> {
    stream.launch(add_one, Grid(1), (&stream.zeroed::<u32>(1)?,))
}

fn instance_is_not_listed() {
    cuprim::Kernel::of(scale::<i8, 2>);
}

fn main() {}
