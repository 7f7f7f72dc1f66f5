//! Device-wide selection and partition, in order and in one pass.

use bytemuck::Pod;

pub use super::scan::{THREADS, tile_len};
use super::{Report, counted, lookback, tile};
use crate::{Block, Global, GlobalSlot, Predicate, Shared, Sum, WARP_SIZE};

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
    let input = counted(input, count, status);
    let (start, items) = (index * tile_len::<T>(), tile::part(input, index, tile_len::<T>()));
    if items.is_empty() && index > 0 {
        return;
    }
    block.copy(staged.slice(..items.len()), items);

    // A warp has consecutive rows of 32 items, and a lane one bit for its item of each row.
    let rows = tile::per_thread::<T>();
    let first = block.warp_index() * rows * WARP_SIZE;
    let place = first + block.lane();
    let exists = |row: usize| ((place + row * WARP_SIZE) as u32) < items.len() as u32;
    let item = |row: usize| staged.get(place + row * WARP_SIZE);
    let mut passed = 0u64;
    for row in 0..rows {
        let item = item(row);
        passed |= u64::from(exists(row) && predicate.test(item)) << row;
    }
    let scanned = block.scan_first(passed.count_ones(), THREADS, &Sum);
    let within = block.warp().shuffle(scanned.inclusive - passed.count_ones(), 0) as usize;
    let earlier = lookback::earlier(block, state, index, scanned.total as usize, &Sum).unwrap_or(0);
    if block.is_leader() && start + items.len() == input.len() {
        let total = earlier + scanned.total as usize;
        selected_count.set(total);
        rejected_count.try_at(0).inspect(|slot| slot.set(input.len() - total));
    }

    let warp = block.warp();
    let write = |output: Global<T>, before: usize, flags: u64| {
        let output = output.slice(before.min(output.len())..);
        let output = output.slice(..output.len().min(rows * WARP_SIZE));
        let mut written = 0;
        for row in 0..rows {
            let (item, is_mine) = (item(row), flags >> row & 1 != 0);
            let lanes = warp.ballot(is_mine);
            let at = written + (lanes & warp.lanes_below()).count_ones();
            if is_mine & (at < output.len() as u32) {
                output.set(at as usize, item);
            }
            written += lanes.count_ones();
        }
    };
    write(selected, earlier + within, passed);
    if !rejected.is_empty() {
        let own_rows = items.len().saturating_sub(place).div_ceil(WARP_SIZE).min(rows);
        write(rejected, start + first - (earlier + within), !passed & ((1 << own_rows) - 1));
    }
}
