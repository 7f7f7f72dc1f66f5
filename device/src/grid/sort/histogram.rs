//! Counting every pass's digits in one read of the keys.

use super::{COUNTERS, DIGITS, THREADS, digit, histogram_len, load_rows, passes};
use crate::grid::{Report, counted, tile};
use crate::{Block, Global, Indices, Key, Shared};

/// Needs enough blocks that none has 2^32 keys.
#[inline(always)]
pub fn count_digits<K: Key>(
    block: &mut Block,
    keys: &[K],
    count: &[usize],
    descending: u32,
    bins: Shared<u32>,
    state: Global<u64>,
    status: Report,
) {
    const IN_FLIGHT: usize = 8;
    let (keys, bins) = (counted(keys, count, status), bins.slice(..histogram_len::<K>()));
    block.fill(bins, 0);
    for index in
        Indices::new(block.index(), block.count(), keys.len().div_ceil(THREADS * IN_FLIGHT))
    {
        let keys = tile::part(keys, index, THREADS * IN_FLIGHT);
        let held: [K; IN_FLIGHT] = load_rows(keys, block.rank(), THREADS, IN_FLIGHT);
        for row in 0..IN_FLIGHT {
            if block.rank() + row * THREADS < keys.len() {
                for pass in 0..passes::<K>() {
                    let digit = digit(held[row], pass as u32, descending);
                    bins.atomic(pass * DIGITS + digit as usize).fetch_add(1);
                }
            }
        }
    }
    block.sync();
    for bin in block.indices(bins.len()) {
        state.atomic(COUNTERS + bin).fetch_add(bins.get(bin).into());
    }
}
