//! A fixed block has 1 to 1,024 threads.
use cuprim_device::prelude::*;

#[kernel(block = [64, 32])]
fn oversized(_: &mut Block) {}

fn main() {}
