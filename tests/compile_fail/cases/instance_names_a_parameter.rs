//! The host would pass bytes for `A`, and the entry code would read words.
use cuprim_device::prelude::*;

type B = u8;

#[kernel(for(A = [B], B = [u64]))]
fn confused<A: cuprim_device::Pod, B>(_: &mut Block, _input: &[A]) {}

fn main() {}
