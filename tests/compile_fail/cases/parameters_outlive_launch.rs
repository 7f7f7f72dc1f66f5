//! A kernel cannot keep its parameters after the launch.
use cuprim_device::prelude::*;

#[kernel]
fn keeps_slice(_: &mut Block, _input: &'static [u32]) {}

#[kernel]
fn keeps_span(_: &mut Block, _span: Shared<'static, u32>) {}

fn main() {}
