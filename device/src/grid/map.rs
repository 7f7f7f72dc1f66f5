//! Element-wise algorithms. Those that only move data work on units of 1 to 16 bytes, so that a few
//! kernels serve every `Pod`.

use bytemuck::Pod;

use super::{DataError, IndexFormat, Report, counted, counted_len, report, tile};
use crate::{Block, Global, Indices, Number, Transform};

pub const THREADS: usize = 256;
const IN_FLIGHT: usize = 8;
/// The elements that a block takes at a time.
pub const TILE: usize = THREADS * IN_FLIGHT;

/// Makes a thread's reads for a tile before any of its writes, so that they overlap.
#[inline(always)]
fn each<T: Pod>(block: &Block, len: usize, read: impl Fn(usize) -> (usize, T), output: Global<T>) {
    let batch = tile::fitting(64, size_of::<T>(), IN_FLIGHT);
    for first in Indices::new(block.index() * TILE + block.rank(), block.count() * TILE, len) {
        for first in Indices::new(first, batch * THREADS, len.min(first + TILE)) {
            let mut held = [(usize::MAX, T::zeroed()); IN_FLIGHT];
            for slot in 0..batch {
                held[slot] = read((first + slot * THREADS).min(len - 1));
            }
            for slot in 0..batch {
                if let (true, Some(to)) =
                    (first + slot * THREADS < len, output.try_at(held[slot].0))
                {
                    to.set(held[slot].1);
                }
            }
        }
    }
}

#[inline(always)]
pub fn transform<T: Pod, F: Transform<T>>(
    block: &mut Block,
    function: F,
    input: &[T],
    count: &[usize],
    output: Global<F::Output>,
    status: Report,
) {
    let input = counted(input, count, status);
    each(block, input.len(), |index| (index, function.apply(input[index])), output);
}

#[inline(always)]
pub fn sequence<T: Number>(
    block: &mut Block,
    output: Global<T>,
    count: &[usize],
    first: T,
    step: T,
    status: Report,
) {
    let len = counted_len(output.len(), count, status);
    each(block, len, |index| (index, first.plus(step.times(T::from_index(index)))), output);
}

/// Repeats `pattern` over the elements, each of `width` units. With no pattern, `value` is the element.
#[inline(always)]
pub fn fill<U: Pod>(
    block: &mut Block,
    output: Global<U>,
    count: &[usize],
    value: U,
    pattern: &[U],
    status: Report,
) {
    let width = pattern.len().max(1);
    let len = width * counted_len(output.len() / width, count, status);
    if pattern.is_empty() {
        each(block, len, |index| (index, value), output);
    } else {
        each(block, len, |index| (index, pattern[index % width]), output);
    }
}

/// A gather reads where the indices say, and a scatter writes there. `count` is that of the indices,
/// and `bound` that of the side they point into.
#[inline(always)]
pub fn permute<U: Pod>(
    block: &mut Block,
    output: Global<U>,
    input: &[U],
    width: usize,
    indices: &[u32],
    format: IndexFormat,
    scatters: u32,
    count: &[usize],
    bound: &[usize],
    status: Report,
) {
    let (listed, indexed) =
        if scatters == 0 { (output.len(), input.len()) } else { (input.len(), output.len()) };
    let elements = |units: usize| if width == 1 { units } else { units / width };
    let (len, bound) = (
        counted_len(elements(listed), count, status),
        counted_len(elements(indexed), bound, status),
    );
    let failed = core::cell::Cell::new(false);
    let read = |at: usize, element: usize, width: usize| {
        let index = format.read(indices, element);
        let other = if index < bound { index * width + (at - element * width) } else { usize::MAX };
        failed.set(failed.get() | (index >= bound));
        let (to, from) = if scatters == 0 { (at, other) } else { (other, at) };
        input.get(from).map_or((usize::MAX, U::zeroed()), |&unit| (to, unit))
    };
    if width == 1 {
        each(block, len, |at| read(at, at, 1), output);
    } else {
        each(block, len * width, |at| read(at, at / width, width), output);
    }
    if failed.get() {
        report(status, DataError::Index);
    }
}
