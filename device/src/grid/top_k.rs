//! Device-wide top-k: a warp streams over a row, or a part of one, and keeps the best so far.
//!
//! Each lane offers the later keys of a tile first, so the bar drops quickly on a row that keeps
//! improving. Up to 32 winners stay in registers; more go in shared memory. Rows that are split are
//! finished by launching again on the parts' winners.

use bytemuck::{Pod, Zeroable};

use super::tile::{self, MAX_HELD};
use super::{DataError, Report, counted, report};
use crate::{Block, Global, Indices, Key, Shared, WARP_SIZE, Warp, arch};

pub const MAX_K: usize = 1024;
/// The threads of a block when the winners are in registers, and when they are in shared memory.
pub const FEW_THREADS: usize = 64;
pub const MANY_THREADS: usize = WARP_SIZE;
/// A multiple of every type's tile.
pub const PART_STEP: usize = WARP_SIZE * MAX_HELD;

/// With more newcomers than this, sorting them is quicker than inserting each.
const MOST_INSERTIONS: u32 = 6;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Plan {
    pub rows: usize,
    pub row_len: usize,
    pub part_len: usize,
    pub parts: usize,
    pub k: u32,
    pub descending: u32,
}

/// How many parts a row has. The last takes in what would be too short to have `k` winners.
#[inline(always)]
pub fn parts(row_len: usize, part_len: usize, k: usize) -> usize {
    row_len.saturating_sub(k) / part_len + 1
}

/// The words of shared memory for a `k` that is over 32.
pub const fn scratch_len<K: Key>(k: usize) -> usize {
    2 * k.next_power_of_two() * if K::BITS <= 32 { 1 } else { 2 }
}

/// A key's place in the order above its position in the row, so that no two tie.
trait Entry: Pod + Ord {
    const WORST: Self;
    fn new(place: u64, position: u32) -> Self;
    fn position(self) -> u32;
}

macro_rules! entries {
    ($($type:ty),*) => {$(
        impl Entry for $type {
            const WORST: Self = Self::MAX;

            #[inline(always)]
            fn new(place: u64, position: u32) -> Self {
                Self::from(place) << 32 | Self::from(position)
            }

            #[inline(always)]
            fn position(self) -> u32 {
                self as u32
            }
        }
    )*};
}

entries!(u64, u128);

/// The best entries so far. Every method is a collective of the warp.
trait Winners<E> {
    /// Whether one entry from each lane is enough to set a bar.
    const BAR_FROM_ONE_OFFER: bool;

    /// Takes the entries of `lanes`, and gives the bar that later ones must be below.
    fn take(&mut self, warp: &Warp, entry: E, lanes: u32) -> E;
    fn finish(self, warp: &Warp, write: impl Fn(usize, E));
}

struct InLanes<E> {
    own: E,
    k: usize,
}

impl<E: Entry> Winners<E> for InLanes<E> {
    const BAR_FROM_ONE_OFFER: bool = true;

    #[inline(always)]
    fn take(&mut self, warp: &Warp, entry: E, mut lanes: u32) -> E {
        if lanes.count_ones() > MOST_INSERTIONS {
            let falling = warp.sort_distinct(entry, |a, b| a > b);
            self.own = warp.merge_bitonic(self.own.min(falling), WARP_SIZE.ilog2(), |a, b| a < b);
        } else {
            while lanes != 0 {
                let new = warp.shuffle(entry, lanes.trailing_zeros() as usize);
                self.own = warp.shift_in(self.own, new, new < self.own);
                lanes &= lanes - 1;
            }
        }
        warp.shuffle(self.own, self.k - 1)
    }

    #[inline(always)]
    fn finish(self, warp: &Warp, write: impl Fn(usize, E)) {
        if warp.lane() < self.k {
            write(warp.lane(), self.own);
        }
    }
}

/// Sorted winners, and as many newcomers waiting to be merged in. Their number is a power of two.
struct InShared<'a, E> {
    best: Shared<'a, E>,
    waiting: Shared<'a, E>,
    count: u32,
    k: usize,
    bar: E,
}

impl<'a, E: Entry> InShared<'a, E> {
    #[inline(always)]
    fn new(warp: &Warp, scratch: Shared<'a, u64>, k: usize) -> Self {
        let entries = scratch.cast::<E>().expect("the scratch is whole entries");
        let (best, waiting) = entries.split_at(entries.len() / 2);
        Indices::new(warp.lane(), WARP_SIZE, best.len()).for_each(|at| best.set(at, E::WORST));
        Self { best, waiting, count: 0, k, bar: E::WORST }
    }

    #[inline(always)]
    fn merge(&mut self, warp: &Warp) {
        let (best, waiting, len) = (self.best, self.waiting, self.best.len());
        warp.sync();
        for at in Indices::new(warp.lane(), WARP_SIZE, len) {
            let entry = if at < self.count as usize { waiting.get(at) } else { E::WORST };
            waiting.set(at, warp.sort_distinct(entry, |a, b| a < b));
        }
        let mut run = 2 * WARP_SIZE as u32;
        while run as usize <= len {
            compare_exchange(warp, waiting, run / 2, run - 1);
            merge_bitonic(warp, waiting, run / 2);
            run *= 2;
        }
        warp.sync();
        for at in Indices::new(warp.lane(), WARP_SIZE, len) {
            best.set(at, best.get(at).min(waiting.get(len - 1 - at)));
        }
        merge_bitonic(warp, best, len as u32);
        warp.sync();
        (self.count, self.bar) = (0, best.get(self.k - 1));
    }
}

/// Orders each entry that lacks the bit `low` with the one whose index differs in `bits`.
#[inline(always)]
fn compare_exchange<E: Entry>(warp: &Warp, entries: Shared<E>, low: u32, bits: u32) {
    warp.sync();
    let mut pair = warp.lane() as u32;
    while pair < entries.len() as u32 / 2 {
        let index = pair + (pair & !(low - 1));
        let (lower, upper) = (entries.at(index as usize), entries.at((index ^ bits) as usize));
        let (a, b) = (lower.get(), upper.get());
        if b < a {
            lower.set(b);
            upper.set(a);
        }
        pair += WARP_SIZE as u32;
    }
}

/// Sorts each bitonic run of `run` entries. The last five steps are shuffles.
#[inline(always)]
fn merge_bitonic<E: Entry>(warp: &Warp, entries: Shared<E>, mut run: u32) {
    while run > WARP_SIZE as u32 {
        run /= 2;
        compare_exchange(warp, entries, run, run);
    }
    warp.sync();
    for at in Indices::new(warp.lane(), WARP_SIZE, entries.len()) {
        entries.set(at, warp.merge_bitonic(entries.get(at), WARP_SIZE.ilog2(), |a, b| a < b));
    }
}

impl<E: Entry> Winners<E> for InShared<'_, E> {
    const BAR_FROM_ONE_OFFER: bool = false;

    #[inline(always)]
    fn take(&mut self, warp: &Warp, entry: E, lanes: u32) -> E {
        if lanes >> warp.lane() & 1 != 0 {
            self.waiting
                .set((self.count + (lanes & warp.lanes_below()).count_ones()) as usize, entry);
        }
        self.count += lanes.count_ones();
        if self.count as usize + WARP_SIZE > self.waiting.len() {
            self.merge(warp);
        }
        self.bar
    }

    #[inline(always)]
    fn finish(mut self, warp: &Warp, write: impl Fn(usize, E)) {
        if self.count != 0 {
            self.merge(warp);
        }
        Indices::new(warp.lane(), WARP_SIZE, self.k)
            .for_each(|rank| write(rank, self.best.get(rank)));
    }
}

/// `sources` is empty on the first launch, and afterwards has each key's index in the original row.
/// `next_count`, if there is one, gets the number of winners written for the one row.
#[inline(always)]
pub fn run<K: Key, const MANY: bool>(
    block: &mut Block,
    plan: Plan,
    keys: &[K],
    sources: &[u32],
    count: &[usize],
    best_keys: Global<K>,
    best_indices: Global<u32>,
    next_count: Global<usize>,
    scratch: Shared<u64>,
    status: Report,
) {
    let (task, k) = (block.index() * block.warp_count() + block.warp_index(), plan.k as usize);
    let (row, part) =
        if plan.parts == 1 { (task, 0) } else { (task / plan.parts, task % plan.parts) };
    if row >= plan.rows {
        return;
    }
    let keys = counted(tile::part(keys, row, plan.row_len), count, status);
    let parts = if count.is_empty() { plan.parts } else { parts(keys.len(), plan.part_len, k) };
    if let (0, Some(slot)) = (block.grid_rank(), next_count.try_at(0)) {
        slot.set(if keys.len() < k { 0 } else { parts * k });
    }
    if keys.len() < k {
        return report(status, DataError::TooFew);
    }
    if part >= parts {
        return;
    }
    let start = part * plan.part_len;
    let keys = if part + 1 == parts { &keys[start..] } else { &keys[start..][..plan.part_len] };
    let write = |rank: usize, position: u32| {
        // Only a `Key` whose places pass its `BITS` could leave a position out of range.
        if let Some(&key) = keys.get(position as usize) {
            let index = start + position as usize;
            best_keys.set(task * k + rank, key);
            best_indices.set(
                task * k + rank,
                sources.get(row * plan.row_len + index).map_or(index as u32, |&source| source),
            );
        }
    };
    let (warp, descending) = (&block.warp(), plan.descending != 0);
    match (MANY, K::BITS <= 32) {
        (false, true) => stream(warp, keys, descending, InLanes { own: u64::WORST, k }, write),
        (false, false) => stream(warp, keys, descending, InLanes { own: u128::WORST, k }, write),
        (true, true) => {
            stream(warp, keys, descending, InShared::<u64>::new(warp, scratch, k), write)
        }
        (true, false) => {
            stream(warp, keys, descending, InShared::<u128>::new(warp, scratch, k), write)
        }
    }
}

#[inline(always)]
fn stream<K: Key, E: Entry, W: Winners<E>>(
    warp: &Warp,
    keys: &[K],
    descending: bool,
    mut winners: W,
    write: impl Fn(usize, u32),
) {
    let (count, width) = (tile::fitting(64, size_of::<K>(), MAX_HELD), tile::per_access::<K>());
    let offset = |slot: usize| (slot / width * WARP_SIZE + warp.lane()) * width + slot % width;
    let (mut bar, mut bar_key) = (E::WORST, None);
    for start in Indices::new(0, WARP_SIZE * count, keys.len()) {
        let tile = tile::part(&keys[start..], 0, WARP_SIZE * count);
        // A bit for each of this lane's keys that may beat the bar. One that ties cannot, being later.
        let mut hopeful = (1u32 << count) - 1;
        let mut held = [K::zeroed(); MAX_HELD];
        if tile::is_aligned(keys) && tile.len() == WARP_SIZE * count {
            held = tile::load(&tile[offset(0)..], count, WARP_SIZE * width);
        } else {
            let (first, last) = (arch::opaque(offset(0) as u32), tile.len() as u32 - 1);
            for slot in 0..count {
                let at = first + (offset(slot) - offset(0)) as u32;
                held[slot] = tile.get(at as usize).copied().unwrap_or(K::zeroed());
                hopeful &= !(u32::from(at > last) << slot);
            }
        }
        let before = bar;
        if W::BAR_FROM_ONE_OFFER && start == 0 {
            // The lanes' best keys set a bar that few of the others pass.
            let (slot, key) = if descending {
                likely_best(&held, count, hopeful, true)
            } else {
                likely_best(&held, count, hopeful, false)
            };
            let entry = E::new(key.place(descending), offset(slot) as u32);
            bar = winners.take(warp, if hopeful == 0 { E::WORST } else { entry }, warp.mask());
            hopeful &= !(1 << slot);
            // Within the bar's own tile, a key that ties with it may be the earlier.
            if let Some(&bar_key) = keys.get(bar.position() as usize) {
                hopeful &= !if descending {
                    marked(&held, count, |key| bar_key.is_greater(key))
                } else {
                    marked(&held, count, |key| bar_key.is_less(key))
                };
            }
        } else if let Some(bar_key) = bar_key {
            hopeful &= if descending {
                marked(&held, count, |key| key.may_precede(bar_key, true))
            } else {
                marked(&held, count, |key| key.may_precede(bar_key, false))
            };
        }
        while warp.any(hopeful != 0) {
            // Reading a key again costs less than picking it out of the registers.
            let mut entry = E::WORST;
            if let Some(slot) = hopeful.checked_ilog2() {
                let at = offset(slot as usize) as u32;
                entry = E::new(tile[at as usize].place(descending), start as u32 + at);
                hopeful ^= 1 << slot;
            }
            let lanes = warp.ballot(entry < bar);
            if lanes != 0 {
                bar = winners.take(warp, entry, lanes);
            }
        }
        if bar != before {
            bar_key = keys.get(bar.position() as usize).copied();
        }
    }
    winners.finish(warp, |rank, entry| write(rank, entry.position()));
}

/// A bit for each of the first `count` keys that passes `test`.
#[inline(always)]
fn marked<K: Key>(held: &[K; MAX_HELD], count: usize, test: impl Fn(K) -> bool) -> u32 {
    let mut marks = 0;
    for slot in 0..count {
        marks = arch::opaque(marks | if test(held[slot]) { 1 << slot } else { 0 });
    }
    marks
}

/// The best of the keys that have a bit in `exist`, and its slot. A NaN can mislead it.
#[inline(always)]
fn likely_best<K: Key>(
    held: &[K; MAX_HELD],
    count: usize,
    exist: u32,
    descending: bool,
) -> (usize, K) {
    let (mut best, mut key) = (0, held[0]);
    for slot in 1..count {
        if (exist >> slot & 1 != 0) & held[slot].may_precede(key, descending) {
            (best, key) = (slot as u32, held[slot]);
        }
    }
    (best as usize, key)
}
