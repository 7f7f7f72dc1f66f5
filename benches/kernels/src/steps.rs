//! Small kernels, whose cost is all in their launch.

use cuprim_device::prelude::*;

/// Changes each value in a way that shows the order of the turns.
#[kernel(block = 256)]
pub fn advance(_: &mut Block, mut values: Out<u32>, turn: u32) {
    if let Some(value) = values.first_mut() {
        *value = value.wrapping_mul(3).wrapping_add(turn);
    }
}
