//! The attribute's own `unsafe` does not cover the body.
use cuprim_device::prelude::*;

#[kernel]
fn dereferences(_: &mut Block, address: usize) {
    *(address as *mut u32) = 1;
}

fn main() {}
