//! The entry points behind `cuprim`'s ready-made algorithms. Use them through `cuprim`.
#![no_std]
#![forbid(unsafe_code)]

use cuprim_device::Number;
use cuprim_device::prelude::*;

/// Writes `first`, `first + step` and so on.
#[kernel(block = 256, for(T = [i32, u32, i64, u64, f32, f64]))]
pub fn sequence<T: Number>(_: &mut Block, mut output: Out<T>, first: T, step: T) {
    for (index, element) in output.iter_mut() {
        *element = first.plus(step.times(T::from_index(index)));
    }
}
