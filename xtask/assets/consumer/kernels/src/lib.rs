#![no_std]
#![forbid(unsafe_code)]

use cuprim_device::prelude::*;

#[kernel(block = 128)]
pub fn closest(block: &mut Block, values: &[f64], target: f64, best: &Best<f64, f64>) {
    for i in block.grid_indices(values.len()) {
        best.offer(block, (values[i] - target).abs(), i as u64, values[i]);
    }
}
