//! The combined totals of all earlier tiles, in one pass and with a fixed grouping.
//!
//! Tiles form groups of 32. Within a group a warp scan combines the tiles' totals. Across groups
//! the running total is a left fold of the groups' totals, which gives the same bits from whichever
//! published running total it is resumed. Each 32-bit word is published beside its own flag, so
//! values of any size need no fence.

use bytemuck::Pod;

use crate::bits::{set_word, word};
use crate::{Block, Combine, Global, WARP_SIZE, Warp, arch};

const PRESENT: u64 = 1 << 32;

/// A group's records: each tile's total, then the group's, then the running total through it.
const GROUP_TOTAL: usize = WARP_SIZE;
const RUNNING_TOTAL: usize = WARP_SIZE + 1;
const RECORDS: usize = WARP_SIZE + 2;

/// The tile counter comes first, away from the records that are polled.
const HEADER: usize = 16;

/// The zeroed words that a launch of `tiles` tiles needs.
pub const fn state_len<T>(tiles: usize) -> usize {
    if tiles <= 1 {
        0
    } else {
        HEADER + tiles.div_ceil(WARP_SIZE) * RECORDS * size_of::<T>().div_ceil(4)
    }
}

#[inline(always)]
fn record<T>(state: Global<u64>, group: usize, index: usize) -> Global<u64> {
    state.slice(HEADER..).row(group * RECORDS + index, size_of::<T>().div_ceil(4))
}

#[inline(always)]
fn publish<T: Pod>(state: Global<u64>, group: usize, index: usize, value: T) {
    let record = record::<T>(state, group, index);
    for at in 0..record.len() {
        record.atomic(at).store(PRESENT | u64::from(word(&value, at)));
    }
}

/// A record's value, and whether all of it was there.
#[inline(always)]
fn peek<T: Pod>(state: Global<u64>, group: usize, index: usize) -> (T, bool) {
    let (record, mut value, mut present) = (record::<T>(state, group, index), T::zeroed(), true);
    for at in 0..record.len() {
        let seen = record.atomic(at).load();
        set_word(&mut value, at, seen as u32);
        present &= seen >= PRESENT;
    }
    (value, present)
}

/// Publishes this tile's total, and gives every thread that of the tiles before, if there are any.
#[inline(always)]
pub(super) fn earlier<T: Pod>(
    block: &mut Block,
    state: Global<u64>,
    tile: usize,
    total: T,
    op: &impl Combine<T>,
) -> Option<T> {
    if block.count() == 1 {
        return None;
    }
    let found = if block.warp_index() == 0 {
        look_back(&block.warp(), state, tile, total, op)
    } else {
        total
    };
    let found = block.broadcast(found, 0);
    (tile > 0).then_some(found)
}

#[inline(always)]
fn look_back<T: Pod>(
    warp: &Warp,
    state: Global<u64>,
    tile: usize,
    total: T,
    op: &impl Combine<T>,
) -> T {
    let (group, place, lane) = (tile / WARP_SIZE, tile % WARP_SIZE, warp.lane());
    let closes_group = place == WARP_SIZE - 1 && lane == place;
    if lane == 0 {
        publish(state, group, place, total);
    }
    let sibling = loop {
        let (value, present) = if lane < place { peek(state, group, lane) } else { (total, true) };
        if warp.all(present) {
            break value;
        }
        arch::sleep(100);
    };
    let through = warp.scan_first(sibling, place + 1, op);
    let within = warp.shuffle(through, place.wrapping_sub(1));
    if closes_group {
        publish(state, group, if group == 0 { RUNNING_TOTAL } else { GROUP_TOTAL }, through);
    }
    if group == 0 {
        return within;
    }
    let before = earlier_groups(warp, state, group, op);
    if closes_group {
        publish(state, group, RUNNING_TOTAL, op.combine(before, through));
    }
    if place == 0 { before } else { op.combine(before, within) }
}

#[inline(always)]
fn earlier_groups<T: Pod>(
    warp: &Warp,
    state: Global<u64>,
    group: usize,
    op: &impl Combine<T>,
) -> T {
    let watched = group.saturating_sub(1 + warp.lane());
    loop {
        let (running, has_running) = peek(state, watched, RUNNING_TOTAL);
        let (total, has_total) = peek(state, watched, GROUP_TOTAL);
        let mut lane = warp.ballot(has_running).trailing_zeros() as usize;
        if lane < WARP_SIZE && warp.all(has_total || warp.lane() >= lane) {
            let mut sum = warp.shuffle(running, lane);
            while lane > 0 {
                lane -= 1;
                sum = op.combine(sum, warp.shuffle(total, lane));
            }
            return sum;
        }
        arch::sleep(100);
    }
}
