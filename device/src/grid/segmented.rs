//! Segmented reduction over CSR offsets, balanced along the merge path.
//!
//! Picture each segment as a marker followed by its items, and cut that sequence into equal tiles:
//! no tile then has more than its share of items or of segments. A segment belongs to the tile that
//! holds its marker. If it runs on, each later tile reduces its piece, and a second launch adds those.

use core::ops::Range;

use bytemuck::Pod;

use super::reduce::reduce_range;
pub use super::scan::{THREADS, tile_len};
use super::{DataError, IndexFormat, Report, counted, report};
use crate::search::partition_point;
use crate::{Block, Combine, Global, Shared, WARP_SIZE, Warp};

pub const WARPS: usize = THREADS / WARP_SIZE;

/// A longer piece is reduced by a warp rather than by a thread.
const LONGEST_FOR_A_THREAD: u32 = 96;
const HEADS_PER_LANE: usize = 9;
const NO_SEGMENT: usize = usize::MAX;

/// The offsets end with one more marker.
pub const fn tiles(items: usize, segments: usize, tile_len: usize) -> usize {
    (items + segments + 1).div_ceil(tile_len)
}

/// With `finishing` set this is the second launch, of a warp for each tile. Between the two, `heads`
/// has each tile's piece of a segment from before, and `unfinished` its segment that runs on.
/// `staged` is as long as a tile in both launches.
#[inline(always)]
pub fn run<T: Pod, O: Combine<T>>(
    block: &mut Block,
    op: O,
    input: &[T],
    count: &[usize],
    offsets: &[u32],
    format: IndexFormat,
    empty: T,
    finishing: u32,
    output: Global<T>,
    heads: Global<T>,
    unfinished: Global<usize>,
    staged: Shared<T>,
    status: Report,
) {
    let (input, segments) = (counted(input, count, status), output.len());
    let offset = |segment: usize| format.read(offsets, segment);
    if finishing != 0 {
        let tile = block.index() * WARPS + block.warp_index();
        let segment = unfinished.try_at(tile).map_or(NO_SEGMENT, |slot| slot.get());
        if segment < segments {
            finish(
                &block.warp(),
                &op,
                (tile, staged.len()),
                segment,
                offset(segment)..offset(segment + 1),
                heads,
                output,
            );
        }
        return;
    }

    // Even over offsets that fall, a later position never finds an earlier segment.
    let (tile, len) = (block.index(), staged.len());
    let edge = tile + block.lane() % 2;
    let found = match block.warp_index() {
        0 if edge < block.count() => {
            partition_point(0..segments + 1, |at| offset(at).saturating_add(at) < edge * len)
        }
        _ => segments + 1,
    };
    let next = block.warp().shuffle(found, 1);
    let [first, end] = block.broadcast([found, next], 0);
    let stop = ((tile + 1) * len).saturating_sub(end).min(input.len());
    let begin = (tile * len).saturating_sub(first).min(stop);
    let staged = staged.slice(..stop - begin);
    block.copy(staged, &input[begin..stop]);

    if block.is_leader() {
        let runs_on = first < end && end <= segments && offset(end) > stop;
        unfinished
            .try_at(tile)
            .inspect(|slot| slot.set(if runs_on { end - 1 } else { NO_SEGMENT }));
    }
    if tile == 0 && offset(0) > input.len() {
        report(status, DataError::Offsets);
    }
    // Piece 0 is the head, and piece `n` the tile's `n`th own segment. When there are few they are
    // dealt across the warps, since they may be long.
    let pieces = 1 + end.min(segments).saturating_sub(first);
    let turn =
        if pieces < THREADS / 2 { block.lane() * WARPS + block.warp_index() } else { block.rank() };
    let mut piece = turn;
    while piece - turn < pieces {
        let (start, limit) = match piece {
            0 if (1..=segments).contains(&first) => (begin, offset(first)),
            1.. if piece < pieces => (offset(first + piece - 1), offset(first + piece)),
            _ => (0, 0),
        };
        if piece > 0 && (start > limit || limit > input.len()) {
            report(status, DataError::Offsets);
        }
        let local = |at: usize| at.min(stop).saturating_sub(begin) as u32;
        let value =
            reduce_pieces(&block.warp(), &op, staged, local(start), local(limit)).unwrap_or(empty);
        if piece == 0 {
            heads.try_at(tile).inspect(|slot| slot.set(value));
        } else if piece < pieces {
            output.set(first + piece - 1, value);
        }
        piece += THREADS;
    }
}

/// Reduces each lane's own range of the tile.
#[inline(always)]
fn reduce_pieces<T: Pod>(
    warp: &Warp,
    op: &impl Combine<T>,
    staged: Shared<T>,
    start: u32,
    end: u32,
) -> Option<T> {
    let fold = |start: u32, end: u32| {
        let items = staged.slice(start.min(end) as usize..end as usize);
        let first = items.try_at(0)?.get();
        Some(items.slice(1..).iter().fold(first, |total, item| op.combine(total, item)))
    };
    let is_long = end.saturating_sub(start) > LONGEST_FOR_A_THREAD;
    let mut value = if is_long { None } else { fold(start, end) };
    let mut long = warp.ballot(is_long);
    while long != 0 {
        let lane = long.trailing_zeros() as usize;
        let [start, end] = warp.shuffle([start, end], lane);
        // An odd share puts the lanes in different banks.
        let share = (end - start).div_ceil(WARP_SIZE as u32) | 1;
        let first = start + warp.lane() as u32 * share;
        let partial = fold(first, end.min(first + share)).unwrap_or(T::zeroed());
        let total = warp.reduce_first(partial, warp.ballot(first < end).count_ones() as usize, op);
        let total = warp.shuffle(total, 0);
        if warp.lane() == lane {
            value = Some(total);
        }
        long &= long - 1;
    }
    value
}

#[inline(always)]
fn finish<T: Pod>(
    warp: &Warp,
    op: &impl Combine<T>,
    (tile, tile_len): (usize, usize),
    segment: usize,
    items: Range<usize>,
    heads: Global<T>,
    output: Global<T>,
) {
    let tile_of = |item: usize| item.saturating_add(segment + 1) / tile_len;
    let later = tile + 1..heads.len().min(tile_of(items.end.saturating_sub(1)) + 1);
    if !later.is_empty() {
        let rest = reduce_range(warp, later, HEADS_PER_LANE, |at| heads.get(at), op);
        if warp.lane() == 0 {
            let started = tile_of(items.start) == tile;
            output.set(segment, if started { op.combine(output.get(segment), rest) } else { rest });
        }
    }
}
