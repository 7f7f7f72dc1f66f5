//! Device-wide reduction, in order and without an identity.
//!
//! A lane takes 64 consecutive bytes, a warp consecutive tiles, and a block consecutive warps. A
//! second launch of one block combines the blocks' results. The grouping depends only on the length.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::reductions::Reduction;
use super::tile::{self, MAX_HELD};
use super::{Report, counted};
use crate::bits::{set_word, word};
use crate::{Block, Combine, Global, GlobalSlot, WARP_SIZE, Warp};

pub const THREADS: usize = 512;
const WARPS: usize = THREADS / WARP_SIZE;
const BATCH: usize = 4;
const MAX_BLOCKS: usize = 8192;
/// Up to this many tiles a warp, one block is quicker than two launches.
const LONE_BLOCK_TILES: usize = 4;

const fn per_lane<T>() -> usize {
    tile::fitting(64, size_of::<T>(), MAX_HELD)
}

/// The blocks that share a multiprocessor: as many as run without spilling registers.
pub const fn resident<T, R: Reduction<T>>() -> usize {
    if R::PAIRED || size_of::<R::Partial>() > 8 { 2 } else { 3 }
}

/// The items of each warp, and the blocks that have any.
#[inline(always)]
fn split(len: usize, per_lane: usize) -> (usize, usize) {
    let tile = WARP_SIZE * per_lane;
    let rounds = len.div_ceil(WARPS * tile);
    let tiles = if rounds <= LONE_BLOCK_TILES {
        rounds.max(1)
    } else {
        rounds.div_ceil(MAX_BLOCKS).next_power_of_two()
    };
    (
        tiles * tile,
        if rounds <= LONE_BLOCK_TILES { 1 } else { (rounds + tiles - 1) >> tiles.ilog2() },
    )
}

/// Enough blocks for any length up to `capacity`.
pub fn blocks<T>(capacity: usize) -> usize {
    match capacity.div_ceil(THREADS * per_lane::<T>()) {
        ..=LONE_BLOCK_TILES => 1,
        rounds => rounds.min(MAX_BLOCKS),
    }
}

/// The words of scratch between the two launches.
pub const fn partials_len<P>(blocks: usize) -> usize {
    if blocks == 1 { 0 } else { blocks * size_of::<P>().div_ceil(4) }
}

/// With `finishing` set this is the second launch.
#[inline(always)]
pub fn run<T: Pod, R: Reduction<T>>(
    block: &mut Block,
    reduction: R,
    input: &[T],
    paired: &[T],
    count: &[usize],
    finishing: u32,
    partials: Global<u32>,
    output: GlobalSlot<R::Output>,
    status: Report,
) {
    let input = counted(input, count, status);
    let paired = if R::PAIRED { &paired[..input.len()] } else { input };
    let op = |left, right| reduction.combine(left, right);
    let (share, blocks) = split(input.len(), per_lane::<T>());
    let words = size_of::<R::Partial>().div_ceil(4);
    let total = if finishing == 0 {
        let range = block.index() * WARPS * share..input.len();
        reduce_shares(block, range, share, &op, |warp, own| {
            reduce_items(warp, reduction, input, paired, own)
        })
    } else {
        let partial = |index| {
            let (stored, mut partial) = (partials.row(index, words), R::Partial::zeroed());
            (0..words).for_each(|at| set_word(&mut partial, at, stored.get(at)));
            partial
        };
        let blocks = if input.is_empty() { 0 } else { blocks };
        reduce_shares(block, 0..blocks, MAX_BLOCKS / WARPS, &op, |warp, own| {
            reduce_range(warp, own, 8, partial, &op)
        })
    };
    if !block.is_leader() {
    } else if block.count() == 1 {
        output.set(reduction.finish(total));
    } else if let Some(total) = total {
        (0..words).for_each(|at| partials.set(block.index() * words + at, word(&total, at)));
    }
}

/// Gives each warp `share` items from the start of `range`. Only the leader gets the result.
#[inline(always)]
fn reduce_shares<P: Pod>(
    block: &mut Block,
    range: Range<usize>,
    share: usize,
    op: &impl Combine<P>,
    reduce_share: impl FnOnce(&Warp, Range<usize>) -> P,
) -> Option<P> {
    if range.is_empty() {
        return None;
    }
    let start = range.start + block.warp_index() * share;
    let own = start..range.end.min(start + share);
    let partial = if own.is_empty() { P::zeroed() } else { reduce_share(&block.warp(), own) };
    let busy = range.start + block.lane() * share < range.end && block.lane() < WARPS;
    let warps = block.warp().ballot(busy).count_ones() as usize;
    Some(block.reduce_warps(partial, warps, op))
}

/// Like [`reduce_range`] and with its grouping, but with 16-byte loads for whole, aligned tiles.
#[inline(always)]
fn reduce_items<T: Pod, R: Reduction<T>>(
    warp: &Warp,
    reduction: R,
    input: &[T],
    paired: &[T],
    range: Range<usize>,
) -> R::Partial {
    let (count, width) = (per_lane::<T>(), tile::per_access::<T>());
    let op = |left, right| reduction.combine(left, right);
    let (input, paired) = (&input[..range.end], &paired[..range.end]);
    let aligned = tile::is_aligned(input) && tile::is_aligned(paired);
    fold_tiles(range, WARP_SIZE * count, &op, |tile| {
        if !aligned || tile.len() < WARP_SIZE * count {
            // SAFETY: `reduce_tile` keeps to the range, which both slices cover.
            let item = |index| unsafe {
                reduction.start(index, *input.get_unchecked(index), *paired.get_unchecked(index))
            };
            return reduce_tile(warp, tile, count, item, &op);
        }
        let first = tile.start + warp.lane() * count;
        let items = tile::load(&input[first..], count, width);
        let others = if R::PAIRED { tile::load(&paired[first..], count, width) } else { items };
        let mut partial = reduction.start(first, items[0], others[0]);
        for index in 1..count {
            partial = op(partial, reduction.start(first + index, items[index], others[index]));
        }
        warp.reduce_first(partial, WARP_SIZE, &op)
    })
}

/// Combines what `item` gives for a range that is not empty. Only lane 0 gets the result.
#[inline(always)]
pub(super) fn reduce_range<P: Pod>(
    warp: &Warp,
    range: Range<usize>,
    per_lane: usize,
    item: impl Fn(usize) -> P,
    op: &impl Combine<P>,
) -> P {
    fold_tiles(range, WARP_SIZE * per_lane, op, |tile| reduce_tile(warp, tile, per_lane, &item, op))
}

#[inline(always)]
fn fold_tiles<P: Pod>(
    range: Range<usize>,
    len: usize,
    op: &impl Combine<P>,
    reduce_tile: impl Fn(Range<usize>) -> P,
) -> P {
    let (mut start, mut total) = (range.start, P::zeroed());
    while start < range.end {
        let partial = reduce_tile(start..range.end.min(start + len));
        total = if start == range.start { partial } else { op.combine(total, partial) };
        start += len;
    }
    total
}

#[inline(always)]
fn reduce_tile<P: Pod>(
    warp: &Warp,
    tile: Range<usize>,
    per_lane: usize,
    item: impl Fn(usize) -> P,
    op: &impl Combine<P>,
) -> P {
    let (first, last) = ((warp.lane() * per_lane) as u32, (tile.len() - 1) as u32);
    // Reading the last item again in place of those past it lets the loads overlap.
    let item = |index: usize| item(tile.start + (first + index as u32).min(last) as usize);
    let mut partial = item(0);
    // Unrolled whole, this rare path would set the register count for the common one.
    tile::rolled(1, BATCH, per_lane, |batch| {
        let items: [P; BATCH] = core::array::from_fn(|index| item(batch + index));
        for index in 0..BATCH {
            if ((batch + index) as u32) < per_lane as u32 && first + (batch + index) as u32 <= last
            {
                partial = op.combine(partial, items[index]);
            }
        }
    });
    warp.reduce_first(partial, (last / per_lane as u32 + 1) as usize, op)
}
