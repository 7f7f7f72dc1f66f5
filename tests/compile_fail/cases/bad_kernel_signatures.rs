//! The attribute refuses what a launch could not make safe.
use cuprim_device::prelude::*;

#[kernel]
fn aliases(_: &mut Block, everyone: &mut [u32]) {}

#[kernel]
unsafe fn has_a_precondition(_: &mut Block) {}

#[kernel]
fn has_no_block(value: u32) {}

#[kernel]
fn is_not_instantiated<T>(_: &mut Block) {}

#[kernel]
fn returns(_: &mut Block) -> u32 {}

fn main() {}
