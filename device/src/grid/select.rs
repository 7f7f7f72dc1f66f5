//! Device-wide selection and partition, in order and in one pass.

use bytemuck::{Pod, Zeroable};

pub use super::scan::{Reach, THREADS};
use super::{Report, counted, lookback, tile};
use crate::{Block, Global, GlobalSlot, Indices, Predicate, Shared, Sum, WARP_SIZE, Warp};

/// The rows that a warp reads before it packs any, and before it writes any out.
const MAX_BATCH: usize = 6;
const STORES: usize = 6;

/// 48 bits, which the look-back publishes as one word.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Count([u16; 3]);

impl Count {
    #[inline(always)]
    fn new(count: usize) -> Self {
        Self([count as u16, (count >> 16) as u16, (count >> 32) as u16])
    }

    #[inline(always)]
    fn get(self) -> usize {
        usize::from(self.0[0]) | usize::from(self.0[1]) << 16 | usize::from(self.0[2]) << 32
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self::new(self.get() + other.get())
    }
}

/// The most items that a thread has. Four tiles of this size fill an H100's multiprocessor.
const fn most_rows<T>() -> usize {
    tile::fitting(216, size_of::<T>(), 54)
}

const fn batch<T>() -> usize {
    if most_rows::<T>() < MAX_BATCH { 1 } else { MAX_BATCH }
}

/// The length of a tile: at least `wanted` if that fits, and whole batches.
pub fn tile_len<T>(wanted: usize) -> usize {
    let step = THREADS * batch::<T>();
    step * wanted.div_ceil(step).clamp(1, most_rows::<T>() / batch::<T>())
}

/// The longest tile within so many bytes, or the shortest if none fits.
pub fn longest_tile<T>(bytes: usize) -> usize {
    let step = THREADS * batch::<T>();
    tile_len::<T>(bytes / size_of::<T>() / step * step)
}

pub const fn state_len(tiles: usize) -> usize {
    lookback::state_len::<Count>(tiles)
}

/// `rejected` and `rejected_count` are empty for a selection. `staged` is as long as a tile.
#[inline(always)]
pub fn run<T: Pod, P: Predicate<T>>(
    block: &mut Block,
    predicate: P,
    input: &[T],
    count: &[usize],
    reach: Reach,
    selected: Global<T>,
    selected_count: GlobalSlot<usize>,
    rejected: Global<T>,
    rejected_count: Global<usize>,
    staged: Shared<T>,
    state: Global<u64>,
    status: Report,
) {
    let (index, counted) = (tile::claim(block, state, 0), counted(input, count, status));
    let (start, items) = (index * staged.len(), tile::part(counted, index, staged.len()));
    if items.is_empty() && index > 0 {
        return;
    }
    tile::stage(block, staged, items, tile::part(counted, index + reach.ahead(), staged.len()));

    // Each warp packs its own share of the tile, in place, and later writes it out in whole lines.
    let share = staged.len() / block.warp_count();
    let (first, own) = (block.warp_index() * share, staged.row(block.warp_index(), share));
    let own_len = (items.len() as u32).saturating_sub(first as u32).min(share as u32) as usize;
    let kept = pack(&block.warp(), own, own_len, |item| predicate.test(item));

    let scanned = block.scan_first(if block.lane() == 0 { kept } else { 0 }, THREADS, &Sum);
    let total = Count::new(scanned.total as usize);
    let earlier =
        lookback::earlier(block, state, reach, index, total, &Count::plus).map_or(0, Count::get);
    if block.is_leader() && start + items.len() == counted.len() {
        let total = earlier + scanned.total as usize;
        selected_count.set(total);
        rejected_count.try_at(0).inspect(|slot| slot.set(counted.len() - total));
    }
    let (warp, before) = (block.warp(), earlier + (scanned.inclusive - kept) as usize);
    write(&warp, selected, before, own.slice(..kept as usize));

    if !rejected.is_empty() && own_len > 0 {
        let items = &input[start + first..][..own_len];
        warp.sync();
        Indices::new(warp.lane(), WARP_SIZE, own_len).for_each(|at| own.set(at, items[at]));
        let failed = pack(&warp, own, own_len, |item| !predicate.test(item));
        write(&warp, rejected, start + first - before, own.slice(..failed as usize));
    }
}

/// Moves those of the first `len` items that pass to the front, and counts them.
#[inline(always)]
fn pack<T: Pod>(warp: &Warp, items: Shared<T>, len: usize, passes: impl Fn(T) -> bool) -> u32 {
    let (batch, mut kept) = (batch::<T>(), 0);
    // A few rows at a time: unrolled whole, the loop would hold every item in a register.
    tile::rolled(0, batch * WARP_SIZE, len, |start| {
        let (rows, left) = (
            items.slice(start..start + batch * WARP_SIZE),
            (len - start) as i32 - warp.lane() as i32,
        );
        let mut held = [T::zeroed(); MAX_BATCH];
        for row in 0..batch {
            held[row] = rows.at(row * WARP_SIZE + warp.lane()).get_ignorable();
        }
        warp.sync();
        for row in 0..batch {
            let is_kept = ((row * WARP_SIZE) as i32) < left && passes(held[row]);
            let lanes = warp.ballot(is_kept);
            let at = (kept + (lanes & warp.lanes_below()).count_ones()).min(items.len() as u32 - 1);
            if is_kept {
                items.set(at as usize, held[row]);
            }
            kept += lanes.count_ones();
        }
    });
    warp.sync();
    kept
}

/// Copies `items` to `output` from `at` on. After a short first row, each store fills aligned lines.
#[inline(always)]
fn write<T: Pod>(warp: &Warp, output: Global<T>, at: usize, items: Shared<T>) {
    let output = output.slice(at.min(output.len())..);
    let len = items.len().min(output.len());
    let (output, items) = (output.slice(..len), items.slice(..len));
    let head = at.wrapping_neg() % WARP_SIZE;
    if warp.lane() < head.min(len) {
        output.set(warp.lane(), items.get(warp.lane()));
    }
    tile::rolled((head + warp.lane()) as u32, STORES * WARP_SIZE, len, |first| {
        let (output, items) = (output.slice(first..), items.slice(first..));
        let mut held = [T::zeroed(); STORES];
        for row in 0..STORES {
            held[row] = items.try_at(row * WARP_SIZE).map_or(held[row], |slot| slot.get());
        }
        for row in 0..STORES {
            output.try_at(row * WARP_SIZE).inspect(|slot| slot.set(held[row]));
        }
    });
}
