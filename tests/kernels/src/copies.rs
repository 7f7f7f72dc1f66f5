use cuprim_device::Pod;
use cuprim_device::prelude::*;

use crate::launch::Wide;

pub const MAX_LEN: usize = 70;
pub const MAX_OFFSET: usize = 17;
/// Room for the longest copy at the furthest offset, with neighbours after it.
pub const ROOM: usize = 96;

pub type Triple = [u32; 3];

/// A block's length, source offset and destination offset.
pub fn case(index: usize) -> (usize, usize, usize) {
    let offsets = MAX_OFFSET + 1;
    (index / (offsets * offsets), index / offsets % offsets, index % offsets)
}

/// Makes one copy by the `route`th pair of memories, and leaves the whole destination in `out`.
#[kernel(max_threads = 64, for(T = [u8, u16, u32, u64, Triple, Wide]))]
pub fn copy_case<T: Pod>(
    block: &mut Block,
    cases: &[u32],
    route: u32,
    input: &[T],
    global: Global<T>,
    background: T,
    first: Shared<T>,
    second: Shared<T>,
    out: Global<T>,
) {
    let (len, from, to) = case(cases[block.index()] as usize);
    let out = out.row(block.index(), ROOM);
    for i in block.indices(ROOM) {
        first.set(i, input[i]);
        second.set(i, background);
        out.set(i, background);
    }
    let (shared_to, global_to) = (second.slice(to..to + len), out.slice(to..to + len));
    match route {
        0 => block.copy(shared_to, &input[from..from + len]),
        1 => block.copy(shared_to, global.slice(from..from + len)),
        2 => block.copy(shared_to, first.slice(from..from + len)),
        3 => block.copy(global_to, &input[from..from + len]),
        4 => block.copy(global_to, global.slice(from..from + len)),
        _ => block.copy(global_to, first.slice(from..from + len)),
    }
    if route < 3 {
        block.indices(ROOM).for_each(|i| out.set(i, second.get(i)));
    }
}

#[kernel(max_threads = 64, for(T = [u8, u16, u32, u64, Triple, Wide]))]
pub fn fill_case<T: Pod>(
    block: &mut Block,
    values: [T; 2],
    shared: Shared<T>,
    via_shared: Global<T>,
    direct: Global<T>,
) {
    let (len, offset) = (block.index() / (MAX_OFFSET + 1), block.index() % (MAX_OFFSET + 1));
    let direct = direct.row(block.index(), ROOM);
    block.generate(shared, |_| values[0]);
    block.generate(direct, |_| values[0]);
    block.fill(shared.slice(offset..offset + len), values[1]);
    block.fill(direct.slice(offset..offset + len), values[1]);
    block.copy(via_shared.row(block.index(), ROOM), shared);
}

#[kernel(for(T = [u8, f32]))]
pub fn through_shared<T: Pod>(block: &mut Block, input: &[T], tile: Shared<T>, output: Global<T>) {
    block.copy(tile, &input[block.index() * tile.len()..][..tile.len()]);
    block.copy(output.row(block.index(), tile.len()), tile);
}

/// The sources are in local and constant memory, where `cp.async` cannot read.
#[kernel(block = 4)]
pub fn copy_from_arrays(block: &mut Block, seed: u32, shared: Shared<u32>, out: Global<u32>) {
    static TABLE: [u32; 4] = [9, 8, 7, 6];
    let local: [u32; 40] = core::array::from_fn(|i| seed + i as u32);
    block.batch(|batch| {
        batch.copy(shared.slice(..40), &local);
        batch.copy(shared.slice(40..), &TABLE);
    });
    block.copy(out, shared);
}

#[kernel(block = 4)]
pub fn copy_within(block: &mut Block, span: Global<u32>, to: [usize; 2], from: [usize; 2]) {
    block.copy(span.slice(to[0]..to[1]), span.slice(from[0]..from[1]));
}
