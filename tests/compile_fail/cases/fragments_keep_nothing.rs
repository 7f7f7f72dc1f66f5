//! A fragment cannot keep what it is lent, and a hook cannot return a span.
use cuprim_device::prelude::*;

#[fragment]
fn keeps_slice(_input: &'static [u32]) {}

#[fragment]
fn takes_mutable_slice(_output: &mut [u32]) {}

#[kernel]
fn conjures(_: &mut Block, _make: impl Fn() -> Global<'static, u32>) {}

fn main() {}
