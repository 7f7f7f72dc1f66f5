//! Device-wide prefix scan in one pass. A tile waits in shared memory for the tiles before it.

use bytemuck::Pod;

pub use super::lookback::{Reach, state_len};
use super::{Report, counted, lookback, tile};
use crate::{Block, Combine, Global, Shared};

pub const THREADS: usize = 256;

/// The longest tile within so many bytes, or the shortest if none fits.
pub const fn tile_len<T>(bytes: usize) -> usize {
    THREADS * tile::per_thread::<T>(bytes / THREADS)
}

/// `initial` is used only if `exclusive` is set. `staged` is as long as a tile.
#[inline(always)]
pub fn run<T: Pod, O: Combine<T>>(
    block: &mut Block,
    op: O,
    input: &[T],
    count: &[usize],
    exclusive: u32,
    initial: T,
    reach: Reach,
    output: Global<T>,
    staged: Shared<T>,
    state: Global<u64>,
    status: Report,
) {
    let (index, len) = (tile::claim(block, state, 0), staged.len() as u32 as usize);
    let input = counted(input, count, status);
    let items = tile::part(input, index, len);
    if items.is_empty() {
        return;
    }
    tile::stage(block, staged, items, tile::part(input, index + reach.ahead(), len));

    let per_thread = (len / THREADS) as u32;
    let row = staged.row(block.rank(), per_thread as usize);
    let own = (items.len() as u32).saturating_sub(block.rank() as u32 * per_thread).min(per_thread);
    let mut total = T::zeroed();
    tile::visit(row, false, |at, item| match at {
        0 => total = *item,
        _ if (at as u32) < own => total = op.combine(total, *item),
        _ => {}
    });
    let busy_threads = (items.len() as u32).div_ceil(per_thread);
    let scanned = block.scan_first(total, busy_threads as usize, &op);
    let earlier = lookback::earlier(block, state, reach, index, scanned.total, &op);

    if own > 0 {
        let join = |left: Option<T>, right: T| left.map_or(right, |left| op.combine(left, right));
        let start = (exclusive != 0).then_some(initial);
        let start = earlier.map(|earlier| join(start, earlier)).or(start);
        let start = if block.is_leader() { start } else { Some(join(start, scanned.before)) };
        let mut running = initial;
        tile::visit(row, true, |at, item| {
            if (at as u32) < own {
                let before = if at == 0 { start } else { Some(running) };
                running = join(before, *item);
                *item = before.filter(|_| exclusive != 0).unwrap_or(running);
            }
        });
    }
    block.copy(output.slice(index * len..).slice(..items.len()), staged.slice(..items.len()));
}
