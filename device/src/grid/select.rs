//! Device-wide selection and partition, in order and in one pass.

use bytemuck::Pod;

pub use super::scan::{THREADS, tile_len};
use super::{Report, counted, lookback, tile};
use crate::{Block, Global, GlobalSlot, Indices, Predicate, Shared, Sum, WARP_SIZE, Warp, arch};

/// The rows that a warp reads before it packs any, and before it writes any out.
const MAX_BATCH: usize = 6;
const STORES: usize = 3;

pub const fn state_len(tiles: usize) -> usize {
    lookback::state_len::<usize>(tiles)
}

/// `rejected` and `rejected_count` are empty for a selection.
#[inline(always)]
pub fn run<T: Pod, P: Predicate<T>>(
    block: &mut Block,
    predicate: P,
    input: &[T],
    count: &[usize],
    selected: Global<T>,
    selected_count: GlobalSlot<usize>,
    rejected: Global<T>,
    rejected_count: Global<usize>,
    staged: Shared<T>,
    state: Global<u64>,
    status: Report,
) {
    let (index, staged) = (tile::claim(block, state, 0), staged.slice(..tile_len::<T>()));
    let counted = counted(input, count, status);
    let items = tile::part(counted, index, tile_len::<T>());
    if items.is_empty() && index > 0 {
        return;
    }
    // Only these three words stay in registers while the tile waits for the ones before it.
    let is_last = index * tile_len::<T>() + items.len() == counted.len();
    let [index, len, is_last] =
        [index as u32, items.len() as u32, is_last.into()].map(arch::opaque);
    block.copy(staged.slice(..items.len()), items);

    // Each warp packs its own share of the tile, in place, and later writes it out in whole lines.
    let share = tile::per_thread::<T>() * WARP_SIZE;
    let (first, own) = (block.warp_index() * share, staged.row(block.warp_index(), share));
    let own_len = len.saturating_sub(first as u32).min(share as u32) as usize;
    let kept = pack(&block.warp(), own, own_len, |item| predicate.test(item));

    let scanned = block.scan_first(if block.lane() == 0 { kept } else { 0 }, THREADS, &Sum);
    let earlier =
        lookback::earlier(block, state, index as usize, scanned.total as usize, &Sum).unwrap_or(0);
    let start = arch::opaque(index) as usize * tile_len::<T>();
    if block.is_leader() && is_last != 0 {
        let total = earlier + scanned.total as usize;
        selected_count.set(total);
        rejected_count.try_at(0).inspect(|slot| slot.set(start + len as usize - total));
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
    let batch = if tile::per_thread::<T>().is_multiple_of(MAX_BATCH) { MAX_BATCH } else { 1 };
    let mut kept = 0;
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

/// Copies `items` to `output` from `at` on. The lanes start so that each store fills aligned lines.
#[inline(always)]
fn write<T: Pod>(warp: &Warp, output: Global<T>, at: usize, items: Shared<T>) {
    let output = output.slice(at.min(output.len())..);
    let len = items.len().min(output.len());
    let (output, items) = (output.slice(..len), items.slice(..len));
    let mut index = (warp.lane() as u32).wrapping_sub(at as u32 % WARP_SIZE as u32) as i32;
    while index < len as i32 {
        let place = |row: usize| index.wrapping_add((row * WARP_SIZE) as i32) as u32;
        let mut held = [T::zeroed(); STORES];
        for row in 0..STORES {
            held[row] = items.try_at(place(row) as usize).map_or(held[row], |slot| slot.get());
        }
        for row in 0..STORES {
            output.try_at(place(row) as usize).inspect(|slot| slot.set(held[row]));
        }
        index += (STORES * WARP_SIZE) as i32;
    }
}
