//! Stable radix sort, a byte a pass, after Onesweep (Adinets and Merrill, 2022).
//!
//! One launch counts every pass's digits. In each pass a tile orders its keys in shared memory,
//! learns from the tiles before it where each digit's run goes, and writes the runs out. Keys move
//! unchanged; their digits come from [`Key`]'s order.

use bytemuck::{Pod, Zeroable};

use super::{Report, counted, tile};
use crate::{Block, Global, Indices, Key, Layout, Shared, Sum, WARP_SIZE, Warp, arch};

/// One thread looks after each digit.
pub const THREADS: usize = DIGITS;
const DIGITS: usize = 256;
const WARPS: usize = THREADS / WARP_SIZE;
const MAX_ITEMS: usize = 28;
const BATCH: usize = 4;

/// The state is a tile counter for each pass, then each pass's digit counts, then a word for each
/// tile and digit. That word has a stamp above a count.
const COUNTERS: usize = 16;
const STAMP_SHIFT: u32 = 56;
/// The earlier tiles that a thread asks about at once.
const LOOK_AHEAD: usize = 6;

pub const fn passes<K: Key>() -> usize {
    K::BITS.div_ceil(8) as usize
}

const fn items<K>(value_size: usize) -> usize {
    // As many as fit the 64 KiB of the smallest card; wide keys are held to what fits in registers.
    tile::fitting(
        if size_of::<K>() <= 4 { 208 } else { 192 },
        size_of::<K>() + value_size,
        MAX_ITEMS,
    )
}

/// The blocks that share a multiprocessor, given the registers that a thread's items take.
pub const fn resident<K>(value_size: usize) -> usize {
    if value_size == 0 && size_of::<K>() <= 4 { 4 } else { 3 }
}

pub const fn tile_len<K>(value_size: usize) -> usize {
    THREADS * items::<K>(value_size)
}

pub const fn state_len<K: Key>(tiles: usize) -> usize {
    COUNTERS + (passes::<K>() + tiles) * DIGITS
}

pub const fn histogram_len<K: Key>() -> usize {
    passes::<K>() * DIGITS
}

#[derive(Debug, Layout)]
pub struct Staging<'a, K: Pod, V: Pod> {
    /// For each warp and digit, where its next key goes in the tile.
    cursors: Shared<'a, u32>,
    /// For each digit, what turns a place in the tile into one in the output.
    shifts: Shared<'a, usize>,
    keys: Shared<'a, K>,
    values: Shared<'a, V>,
}

pub const fn staging<K>(value_size: usize) -> StagingLens {
    let keys = tile_len::<K>(value_size);
    StagingLens {
        cursors: WARPS * DIGITS,
        shifts: DIGITS,
        keys,
        values: if value_size == 0 { 0 } else { keys },
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Pass {
    pub index: u32,
    pub descending: u32,
}

impl Pass {
    #[inline(always)]
    fn digit<K: Key>(self, key: K) -> u32 {
        let (place, shift) = (key.place(self.descending != 0), 8 * self.index);
        (if K::BITS <= 32 {
            (place as u32).wrapping_shr(shift)
        } else {
            place.wrapping_shr(shift) as u32
        }) & 0xFF
    }
}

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
                    let digit = Pass { index: pass as u32, descending }.digit(held[row]);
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

/// How many of `first`, `first + step` and so on are below `len`, which is at most a tile.
#[inline(always)]
fn rows_within(len: usize, first: usize, step: usize) -> u32 {
    (len as u32).saturating_sub(first as u32).div_ceil(step as u32)
}

/// Those of a tile's items, as far as there are any.
#[inline(always)]
fn load_rows<T: Pod, const N: usize>(
    items: &[T],
    first: usize,
    step: usize,
    rows: usize,
) -> [T; N] {
    let (mut held, exists) = ([T::zeroed(); N], rows_within(items.len(), first, step));
    for row in 0..rows {
        if (row as u32) < exists {
            // SAFETY: `rows_within` has counted this index among those below the length.
            held[row] = unsafe { *items.as_ptr().add(first).add(row * step) };
        }
    }
    held
}

/// Without `PAIRS` the values are empty and ignored.
#[inline(always)]
pub fn pass<K: Key, V: Pod, const PAIRS: bool>(
    block: &mut Block,
    pass: Pass,
    keys: &[K],
    values: &[V],
    count: &[usize],
    sorted_keys: Global<K>,
    sorted_values: Global<V>,
    staging: Staging<K, V>,
    state: Global<u64>,
    status: Report,
) {
    let rows = items::<K>(if PAIRS { size_of::<V>() } else { 0 });
    let (index, len) = (tile::claim(block, state, pass.index as usize), THREADS * rows);
    let keys = tile::part(counted(keys, count, status), index, len);
    if keys.is_empty() {
        return;
    }
    let (cursors, shifts) =
        (staging.cursors.slice(..WARPS * DIGITS), staging.shifts.slice(..DIGITS));
    let (staged_keys, staged_values) =
        (staging.keys.slice(..len), staging.values.slice(..if PAIRS { len } else { 0 }));

    // A warp has consecutive rows of 32 keys. Places past the end take the last digit, which keeps
    // them behind every key, and only the last tile has any.
    let first = block.warp_index() * rows * WARP_SIZE + block.lane();
    let held_keys: [K; MAX_ITEMS] = load_rows(keys, first, WARP_SIZE, rows);
    // Where it can, a value goes straight from global memory to its place, and takes no register.
    const { assert!(matches!((size_of::<V>(), align_of::<V>()), (4, 4) | (8, 8))) };
    let values = if PAIRS { &values[index * len..][..keys.len()] } else { &[] };
    assert!(values.is_empty() || arch::is_global(values.as_ptr().cast()));
    let held_values: [V; MAX_ITEMS] =
        load_rows(values, first, WARP_SIZE, if PAIRS && !arch::ASYNC_COPY { rows } else { 0 });
    let own_cursors = cursors.row(block.warp_index(), DIGITS);
    for row in 0..DIGITS / WARP_SIZE {
        own_cursors.set(row * WARP_SIZE + block.lane(), 0);
    }
    block.warp().sync();
    let exists = arch::opaque(rows_within(keys.len(), first, WARP_SIZE));
    let mut digits = [0; MAX_ITEMS / 4];
    for row in 0..rows {
        let digit = pass.digit(held_keys[row]) | if (row as u32) < exists { 0 } else { 0xFF };
        own_cursors.atomic(digit as usize).fetch_add(1);
        digits[row / 4] = arch::opaque(digits[row / 4] | digit << (8 * (row % 4)));
    }
    block.sync();

    let chain =
        Chain { words: state.slice(COUNTERS + histogram_len::<K>()..), digit: block.rank(), pass };
    let (run_start, run_len) = place_runs(block, cursors);
    let mut before = 0;
    if index == 0 {
        let everywhere = state.get(COUNTERS + pass.index as usize * DIGITS + block.rank());
        before = block.exclusive_scan(everywhere, 0, Sum);
    }
    chain.publish(index, before + u64::from(run_len), index == 0);
    block.sync();

    let warp = block.warp();
    for row in 0..rows {
        let digit = digits[row / 4] >> (8 * (row % 4)) & 0xFF;
        let at = next_place(&warp, own_cursors, digit).min(len as u32 - 1) as usize;
        staged_keys.set(at, held_keys[row]);
        if PAIRS && !arch::ASYNC_COPY {
            staged_values.set(at, held_values[row]);
        } else if PAIRS && (row as u32) < exists {
            let from = arch::to_address(arch::Memory::Global, values.as_ptr().cast())
                + (first + row * WARP_SIZE) * size_of::<V>();
            // SAFETY: `at` is within the tile, `exists` has counted this value, and it is in global memory.
            unsafe { arch::copy_async::<V>(staged_values.address(at), from) };
        }
    }
    if index > 0 {
        before = chain.count_before(index);
        chain.publish(index, before + u64::from(run_len), true);
    }
    shifts.set(block.rank(), (before as usize).wrapping_sub(run_start as usize));
    arch::wait_async();
    block.sync();

    let capacity =
        if PAIRS { sorted_keys.len().min(sorted_values.len()) } else { sorted_keys.len() };
    let (sorted_keys, sorted_values) =
        (sorted_keys.slice(..capacity), sorted_values.slice(..if PAIRS { capacity } else { 0 }));
    let exists = arch::opaque(rows_within(keys.len(), block.rank(), THREADS));
    for batch in 0..rows.div_ceil(BATCH) {
        // Reading a batch before writing any of it overlaps the two trips to shared memory.
        let (first, count) = (batch * BATCH, BATCH.min(rows - batch * BATCH));
        let at = |slot: usize| (first + slot) * THREADS + block.rank();
        let (mut keys, mut values, mut places) =
            ([K::zeroed(); BATCH], [V::zeroed(); BATCH], [0; BATCH]);
        for slot in 0..BATCH {
            if slot < count {
                keys[slot] = staged_keys.get(at(slot));
                values[slot] = if PAIRS { staged_values.get(at(slot)) } else { V::zeroed() };
            }
        }
        for slot in 0..BATCH {
            if slot < count {
                places[slot] = shifts.get(pass.digit(keys[slot]) as usize).wrapping_add(at(slot));
            }
        }
        for slot in 0..BATCH {
            if (slot < count) & (((first + slot) as u32) < exists) & (places[slot] < capacity) {
                sorted_keys.set(places[slot], keys[slot]);
                if PAIRS {
                    sorted_values.set(places[slot], values[slot]);
                }
            }
        }
    }
}

/// Turns the warps' counts into cursors, and gives the start and length of this thread's digit's run.
#[inline(always)]
fn place_runs(block: &mut Block, cursors: Shared<u32>) -> (u32, u32) {
    let (mut earlier, mut len) = ([0; WARPS], 0);
    for warp in 0..WARPS {
        earlier[warp] = len;
        len += cursors.get(warp * DIGITS + block.rank());
    }
    let start = block.inclusive_scan(len, Sum) - len;
    for warp in 0..WARPS {
        cursors.set(warp * DIGITS + block.rank(), start + earlier[warp]);
    }
    (start, len)
}

/// Each lane's place for its key, in lane order among those with the same digit.
#[inline(always)]
fn next_place(warp: &Warp, cursors: Shared<u32>, digit: u32) -> u32 {
    let cursor = cursors.at(digit as usize);
    let start = cursor.get();
    // Eight votes are quicker than `match.any`, whose time grows with the number of distinct values.
    let mut differing = 0;
    for bit in 0..8 {
        let spread = arch::spread_bit(digit, 1 << bit);
        differing |= warp.ballot(spread != 0) ^ spread;
    }
    let ahead = (!differing & warp.lanes_below()).count_ones();
    warp.sync();
    if ahead == 0 {
        cursor.set(start + (!differing).count_ones());
    }
    warp.sync();
    start + ahead
}

/// One digit's counts across the tiles. Stamps rise with the pass, so the words are zeroed only once.
struct Chain<'a> {
    words: Global<'a, u64>,
    digit: usize,
    pass: Pass,
}

impl Chain<'_> {
    #[inline(always)]
    fn stamp(&self, inclusive: bool) -> u64 {
        u64::from(2 * self.pass.index + 1 + u32::from(inclusive)) << STAMP_SHIFT
    }

    /// An inclusive count is the place in the output after this tile's run.
    #[inline(always)]
    fn publish(&self, tile: usize, count: u64, inclusive: bool) {
        self.words.atomic(tile * DIGITS + self.digit).store(self.stamp(inclusive) | count);
    }

    #[inline(always)]
    fn count_before(&self, mut tile: usize) -> u64 {
        let (mut sum, words) = (0, self.words.slice(..tile * DIGITS));
        loop {
            let mut seen = [0; LOOK_AHEAD];
            for back in 0..LOOK_AHEAD {
                // The first tile's count is inclusive, so nothing before it is looked at.
                let word =
                    words.try_at((tile * DIGITS + self.digit).wrapping_sub((1 + back) * DIGITS));
                seen[back] = word.map_or(0, |word| word.atomic().load());
            }
            for back in 0..LOOK_AHEAD {
                if seen[back] < self.stamp(false) {
                    arch::sleep(200);
                    break;
                }
                sum += seen[back] & ((1 << STAMP_SHIFT) - 1);
                if seen[back] >= self.stamp(true) {
                    return sum;
                }
                tile -= 1;
            }
        }
    }
}
