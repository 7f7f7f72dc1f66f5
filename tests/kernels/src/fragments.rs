//! Functions that fill hooks, and are the stages of fusions.

use bytemuck::{Pod, Zeroable};
use cuprim_device::prelude::*;
use cuprim_device::{Combine, Number};

use crate::custom::{Affine, Compose};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Term {
    pub weight: f32,
    pub power: u32,
    pub shift: f64,
}

#[fragment(for(T = [f32, f64, u64]))]
pub fn square<T: Number>(x: T) -> T {
    x.times(x)
}

#[fragment]
pub fn increment(x: f64) -> f64 {
    x + 1.0
}

/// A loop, branches, an early return, an array in local memory and a recursive call.
pub fn winding(x: f64) -> f64 {
    fn fibonacci(n: u64) -> u64 {
        if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
    }
    let (mut n, mut seen) = (x as u64, [0u32; 7]);
    if n == 0 {
        return -1.0;
    }
    while n != 1 {
        seen[n as usize % 7] += 1;
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
    }
    f64::from(seen[x as usize % 7]) + fibonacci(x as u64 % 9) as f64
}

#[fragment]
pub fn wind(x: f64) -> f64 {
    winding(x)
}

#[fragment]
pub fn look_up(term: Term, offset: i8, flip: bool, table: &[f64]) -> Term {
    Term {
        weight: if flip { -term.weight } else { term.weight },
        power: term.power + 1,
        shift: table[term.power as usize] + f64::from(offset),
    }
}

#[fragment(block = 64)]
pub fn mirror_and_sum(block: &mut Block, scratch: Shared<u32>, out: Global<u32>) {
    let total = block.reduce(block.rank() as u32, Sum);
    out.set(block.rank(), total + scratch.get(63 - block.rank()));
}

#[fragment(block = 32)]
pub fn needs_a_warp(block: &mut Block, _: Shared<u32>, _: Global<u32>) {
    block.sync();
}

#[fragment]
pub fn never() -> bool {
    false
}

#[fragment]
pub fn subtract(a: f64, b: f64) -> f64 {
    a - b
}

#[fragment]
pub fn multiply(a: f64, b: f64) -> f64 {
    a * b
}

#[fragment]
pub fn clamp(x: f64, low: f64, high: f64) -> f64 {
    x.max(low).min(high)
}

#[fragment]
pub fn ignore_second(a: f64, _: f64) -> f64 {
    a
}

/// The element half the array away.
#[fragment]
pub fn opposite(index: usize, all: &[f64]) -> f64 {
    all[(index + all.len() / 2) % all.len()]
}

#[fragment]
pub fn scatter_reversed(index: usize, value: f64, all: Global<f64>) {
    all.set(all.len() - 1 - index, value);
}

#[fragment]
pub fn count_into(value: u8, bins: Global<u32>) {
    bins.atomic(usize::from(value) % bins.len()).fetch_add(1);
}

#[fragment]
pub fn to_pixel(byte: u8, offset: i16) -> [u8; 3] {
    [byte, (i32::from(offset) >> 12) as u8, offset as u8]
}

#[fragment]
pub fn is_bright(pixel: [u8; 3]) -> bool {
    pixel[0] > pixel[2]
}

#[fragment]
pub fn signed_if(flag: bool, offset: i16) -> i16 {
    if flag { offset.wrapping_neg() } else { offset }
}

/// Adds each element's left neighbour within its block.
#[fragment(block = 96)]
pub fn add_left(block: &mut Block, tile: Shared<f64>) -> f64 {
    let at = |index: usize| tile.try_at(index).map_or(0.0, |slot| slot.get());
    at(block.rank()) + at(block.rank().wrapping_sub(1))
}

/// Reverses each block's elements in place.
#[fragment(block = [10, 10])]
pub fn reverse_tile(block: &mut Block, tile: Shared<f64>) {
    if block.rank() < tile.len() / 2 {
        tile.swap(block.rank(), tile.len() - 1 - block.rank());
    }
}

/// For any block. A thread past the end must bring a zero.
#[fragment]
pub fn subtract_greatest(block: &mut Block, x: f64) -> f64 {
    x - block.reduce(x, Max)
}

#[fragment]
pub fn then(first: Affine, second: Affine) -> Affine {
    Compose.combine(first, second)
}
