//! Device-wide selection and partition, in order and in one pass.

use bytemuck::Pod;

pub use super::scan::{THREADS, tile_len};
use super::{Report, counted, lookback, tile};
use crate::arch::{self, Memory};
use crate::{Block, Global, GlobalSlot, Predicate, Shared, Sum, WARP_SIZE};

const MAX_BATCH: usize = 6;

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
    block.batch(|batch| {
        let (used, spare) = staged.split_at(items.len());
        batch.copy(used, items);
        // With real items everywhere, the predicate needs no guard.
        items
            .first()
            .filter(|_| !spare.is_empty())
            .inspect(|&&item| batch.generate(spare, |_| item));
    });

    // A warp has consecutive rows of 32 items, and a lane one bit for its item of each row.
    let rows = tile::per_thread::<T>();
    let first = block.warp_index() * rows * WARP_SIZE;
    let place = first + block.lane();
    let own_rows = (items.len() as u32).saturating_sub(place as u32).div_ceil(WARP_SIZE as u32);
    let (own, existing) = (staged.slice(place..), (1 << own_rows.min(rows as u32)) - 1);
    let mut halves = [0u32; 2];
    if !items.is_empty() {
        for row in 0..rows {
            let bit = if predicate.test(staged.get(place + row * WARP_SIZE)) {
                1 << (row % 32)
            } else {
                0
            };
            halves[row / 32] = arch::opaque(halves[row / 32] | bit);
        }
    }
    let passed = (u64::from(halves[0]) | u64::from(halves[1]) << 32) & existing;
    let scanned = block.scan_first(passed.count_ones(), THREADS, &Sum);
    let within = block.warp().shuffle(scanned.inclusive - passed.count_ones(), 0) as usize;
    let earlier = lookback::earlier(block, state, index, scanned.total as usize, &Sum).unwrap_or(0);
    if block.is_leader() && start + items.len() == input.len() {
        let total = earlier + scanned.total as usize;
        selected_count.set(total);
        rejected_count.try_at(0).inspect(|slot| slot.set(input.len() - total));
    }

    let warp = block.warp();
    let write = |output: Global<T>, before: usize, mut flags: u64| {
        let output = output.slice(before.min(output.len())..);
        let (room, mut written) = (output.len().min(rows * WARP_SIZE) as u32, 0);
        // A few rows at a time: unrolled whole, the loop would hold every item in a register.
        let batch = if rows.is_multiple_of(MAX_BATCH) { MAX_BATCH } else { 1 };
        tile::rolled(0, batch * WARP_SIZE, rows * WARP_SIZE, |start| {
            let own = own.slice(start..start + (batch - 1) * WARP_SIZE + 1);
            let items: [T; MAX_BATCH] = core::array::from_fn(|row| {
                if row < batch { own.get(row * WARP_SIZE) } else { T::zeroed() }
            });
            for row in 0..batch {
                let is_mine = arch::spread_bit(flags as u32, 1 << row) != 0;
                let lanes = warp.ballot(is_mine);
                let at = written + (lanes & warp.lanes_below()).count_ones();
                if is_mine & (at < room) {
                    // SAFETY: `room` is within the span.
                    unsafe { arch::store(Memory::Global, output.address(at as usize), items[row]) };
                }
                written += lanes.count_ones();
            }
            flags >>= batch;
        });
    };
    write(selected, earlier + within, passed);
    if !rejected.is_empty() {
        write(rejected, start + first - (earlier + within), !passed & existing);
    }
}
