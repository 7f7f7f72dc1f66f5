//! The combined totals of all earlier tiles, in one pass and with a fixed grouping.
//!
//! Tiles form groups of 32. Within a group a warp scan combines the tiles' totals. Across groups
//! the running total is a left fold of the groups' totals, which gives the same bits from whichever
//! published running total it is resumed. Each word is published beside its own flag, so values of
//! any size need no fence.
//!
//! In a long input a tile totals the nearest groups itself. Waiting for their last tiles to do so
//! would add a trip to memory, while it is at its busiest.

use bytemuck::{Pod, Zeroable};

use crate::bits::{set_word, word};
use crate::{Block, Combine, Global, WARP_SIZE, Warp, arch};

const PRESENT: u64 = 1 << 63;
const POLL_NANOSECONDS: u32 = 50;

/// A group's records: each tile's total, then the group's, then the running total through it.
const GROUP_TOTAL: usize = WARP_SIZE;
const RUNNING_TOTAL: usize = WARP_SIZE + 1;
const RECORDS: usize = WARP_SIZE + 2;

/// All the warps of a block but two.
const MOST_GROUPS: u32 = (super::scan::THREADS / WARP_SIZE - 2) as u32;

/// The tile counter comes first, away from the records that are polled.
const HEADER: usize = 16;

/// How far a tile reaches, in both directions. The results do not depend on it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Reach {
    /// The tile that is this much later is prefetched.
    ahead: u32,
    /// The nearest groups, which a tile totals by itself.
    groups: u32,
}

impl Reach {
    /// For `tiles` of `bytes` each, on a device with this much L2 cache.
    pub fn new(tiles: usize, bytes: usize, cache: usize) -> Self {
        // A short input's tiles all start at once, and would crowd round the same few records.
        if tiles * bytes <= cache {
            return Self { ahead: tiles as u32, groups: 0 };
        }
        // Much further ahead, and the cache would drop a tile before its use.
        Self { ahead: (cache / 9).div_ceil(bytes) as u32, groups: MOST_GROUPS }
    }

    #[inline(always)]
    pub(super) fn ahead(self) -> usize {
        self.ahead as usize
    }
}

/// The words of a record. Each has a flag, and 32 bits of a value or all of one that fits.
const fn words<T>() -> usize {
    if size_of::<T>() < 8 { 1 } else { size_of::<T>().div_ceil(4) }
}

/// The zeroed words that a launch of `tiles` tiles needs.
pub const fn state_len<T>(tiles: usize) -> usize {
    if tiles <= 1 { 0 } else { HEADER + tiles.div_ceil(WARP_SIZE) * RECORDS * words::<T>() }
}

#[inline(always)]
fn record<T>(state: Global<u64>, group: usize, index: usize) -> Global<u64> {
    state.slice(HEADER..).row(group * RECORDS + index, words::<T>())
}

#[inline(always)]
fn publish<T: Pod>(state: Global<u64>, group: usize, index: usize, value: T) {
    let record = record::<T>(state, group, index);
    for at in 0..words::<T>() {
        let high = if words::<T>() == 1 { word(&value, 1) } else { 0 };
        let bits = u64::from(high) << 32 | u64::from(word(&value, at));
        record.atomic(at).store(PRESENT | bits);
    }
}

/// A record's value, and whether all of it was there.
#[inline(always)]
fn peek<T: Pod>(state: Global<u64>, group: usize, index: usize) -> (T, bool) {
    let (record, mut value, mut present) = (record::<T>(state, group, index), T::zeroed(), true);
    for at in 0..words::<T>() {
        let seen = record.atomic(at).load();
        set_word(&mut value, at, seen as u32);
        if words::<T>() == 1 {
            set_word(&mut value, 1, (seen >> 32) as u32);
        }
        present &= seen >= PRESENT;
    }
    (value, present)
}

/// Publishes this tile's total, and gives every thread that of the tiles before, if there are any.
///
/// The first warp finds a running total, the next ones each total one of the groups since then, and
/// the last of those that take part combines the earlier tiles of this group.
#[inline(always)]
pub(super) fn earlier<T: Pod>(
    block: &mut Block,
    state: Global<u64>,
    reach: Reach,
    tile: usize,
    total: T,
    op: &impl Combine<T>,
) -> Option<T> {
    if block.count() == 1 {
        return None;
    }
    let (group, place, lane) = (tile / WARP_SIZE, tile % WARP_SIZE, block.lane());
    let (own, last) = (block.warp_index(), reach.groups.min(MOST_GROUPS) as usize + 1);
    let (first, is_last_thread) =
        (last.saturating_sub(group), own == last && lane == WARP_SIZE - 1);
    let closes_group = is_last_thread && place == WARP_SIZE - 1;
    if is_last_thread {
        publish(state, group, place, total);
    }

    let (warp, mut found, mut through) = (&block.warp(), total, total);
    if (first.max(1)..=last).contains(&own) {
        let tiles = if own == last { place } else { WARP_SIZE };
        let totals = tile_totals(warp, state, group + own - last, tiles, total);
        through = warp.scan_first(totals, tiles + 1, op);
        found = warp.shuffle(through, tiles.wrapping_sub(1));
        if closes_group {
            publish(state, group, if group == 0 { RUNNING_TOTAL } else { GROUP_TOTAL }, through);
        }
    } else if own == first {
        found = earlier_groups(warp, state, group + 1 - last, op);
    }

    let found = block.exchange(found, (lane == 0).then_some(own), lane.min(last));
    let warp = block.warp();
    let within = warp.shuffle(found, last);
    if group == 0 {
        return (place > 0).then_some(within);
    }
    let mut before = warp.shuffle(found, first);
    for next in first + 1..last {
        before = op.combine(before, warp.shuffle(found, next));
    }
    if closes_group {
        publish(state, group, RUNNING_TOTAL, op.combine(before, through));
    }
    Some(if place == 0 { before } else { op.combine(before, within) })
}

/// Waits for the totals of a group's first `tiles`, one to a lane. The other lanes get `rest`.
#[inline(always)]
fn tile_totals<T: Pod>(warp: &Warp, state: Global<u64>, group: usize, tiles: usize, rest: T) -> T {
    let (mut value, mut present) = (rest, warp.lane() >= tiles);
    loop {
        if !present {
            (value, present) = peek(state, group, warp.lane());
        }
        if warp.all(present) {
            return value;
        }
        arch::sleep(POLL_NANOSECONDS);
    }
}

/// The running total of the groups before `group`, which is not the first.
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
        arch::sleep(POLL_NANOSECONDS);
    }
}
