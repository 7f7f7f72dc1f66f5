//! Making the device-wide algorithms' inputs, which are too large to upload quickly.

use cuprim_device::Number;
use cuprim_device::prelude::*;

/// A float that can be drawn at random.
pub trait Uniform: Number {
    /// A value in `[0, 1)`.
    fn draw(random: &mut Philox) -> Self;
}

impl Uniform for f32 {
    fn draw(random: &mut Philox) -> Self {
        random.next_f32()
    }
}

impl Uniform for f64 {
    fn draw(random: &mut Philox) -> Self {
        random.next_f64()
    }
}

/// Writes uniform values in `[0, 1)`.
#[kernel(block = 256, for(T = [f32, f64]))]
pub fn fill_uniform<T: Uniform>(block: &mut Block, seed: u64, mut output: Out<T>) {
    let mut random = Philox::new(seed, block.grid_rank() as u64);
    output.iter_mut().for_each(|(_, element)| *element = T::draw(&mut random));
}

/// Turns values in `[0, 1)` into rows that fall from greatest to least.
#[kernel(block = 256)]
pub fn make_rows_fall(_: &mut Block, row_len: usize, mut rows: Out<f32>) {
    for (index, element) in rows.iter_mut() {
        *element += (row_len - 1 - index % row_len) as f32;
    }
}
