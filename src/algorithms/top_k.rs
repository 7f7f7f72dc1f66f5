//! Top-k, per row and over one array.

use cuprim_device::WARP_SIZE;
use cuprim_device::grid::top_k::{
    MAX_K, NARROW, PART_STEP, Plan, WARP_KERNEL_THREADS, WIDE, parts, scratch_len,
};

use super::{HasStatus, Items, Order, require_32_bit_indices};
use crate::{AsView, Buffer, Error, Grid, Result, SharedLen, Sortable, Stream, View};

/// A row up to this long takes one block less time than a second launch would.
const WHOLE_ROW: usize = 32_768;
const SHORTEST_PART: usize = 4096;
/// Enough wide blocks to keep memory busy. More would only leave more winners to finish.
const BLOCKS_PER_MULTIPROCESSOR: usize = 3;
/// Past this, too few narrow blocks fit in shared memory.
const NARROW_K: usize = 256;

/// The first `k` keys in `order`, sorted, and their indices. Ties go to the lowest index.
///
/// `k` is at most 1,024 and at most the length, which is below 2^32. A count that turns out to be
/// less than `k` is an error at the next wait.
pub fn top_k<K: Sortable<Home>, Home>(
    stream: &Stream,
    keys: impl Items<Item = K>,
    k: usize,
    order: Order,
) -> Result<(Buffer<K>, Buffer<u32>)> {
    let (keys, count) = keys.parts();
    check(keys.len(), k)?;
    by_blocks(stream, (keys, View::default(), count), 1, k, order)
}

/// [`top_k`] of each row of a row-major matrix. The results have `k` to a row, and the indices are
/// columns.
///
/// ```
/// use cuprim::{Device, Order};
///
/// let stream = Device::emulated().stream()?;
/// let distances = stream.upload(&[5.0f32, 1.0, 3.0, 2.0, 9.0, 2.0])?;
/// let (nearest, columns) = cuprim::top_k_rows(&stream, &distances, 3, 2, Order::Ascending)?;
/// assert_eq!(stream.download(&nearest)?, [1.0, 3.0, 2.0, 2.0]);
/// assert_eq!(stream.download(&columns)?, [1, 2, 0, 2]);
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn top_k_rows<K: Sortable<Home>, Home>(
    stream: &Stream,
    keys: impl AsView<Item = K>,
    row_len: usize,
    k: usize,
    order: Order,
) -> Result<(Buffer<K>, Buffer<u32>)> {
    let keys = keys.as_view();
    if !keys.len().is_multiple_of(row_len) {
        return Err(Error::RaggedRows { len: keys.len(), row_len });
    }
    check(row_len, k)?;
    let rows = keys.len() / row_len.max(1);
    if (1..=WARP_SIZE).contains(&k) && suits_lone_warps(stream, rows, row_len) {
        return by_warps(stream, keys, row_len, k, order);
    }
    by_blocks(stream, (keys, View::default(), View::default()), rows, k, order)
}

fn check(row_len: usize, k: usize) -> Result<()> {
    let limit = row_len.min(MAX_K);
    if k > limit {
        return Err(Error::TopK { k, limit });
    }
    require_32_bit_indices("a row of top-k", row_len)
}

/// Whether there are enough rows for a warp on each to keep the device busy. Long rows need more,
/// since they are bound by the loads in flight.
fn suits_lone_warps(stream: &Stream, rows: usize, row_len: usize) -> bool {
    let warps = if row_len <= WHOLE_ROW { 8 } else { 32 };
    rows >= warps * stream.device().limits().multiprocessors
}

fn part_len(stream: &Stream, rows: usize, row_len: usize, k: usize) -> usize {
    let filling = BLOCKS_PER_MULTIPROCESSOR * stream.device().limits().multiprocessors / rows;
    // With more parts than this, their winners would be longer than a part.
    let most = (row_len / k).isqrt().min(row_len / SHORTEST_PART.max(8 * k));
    let parts = if row_len <= WHOLE_ROW { 1 } else { filling.min(most).max(1) };
    row_len.div_ceil(parts).next_multiple_of(PART_STEP)
}

/// Splits rows if there are too few to fill the device, and then runs again on the parts' winners.
/// `k` may pass [`MAX_K`] for a short row that is sorted whole.
pub(super) fn by_blocks<K: Sortable<Home>, Home>(
    stream: &Stream,
    (keys, sources, count): (View<K>, View<u32>, View<usize>),
    rows: usize,
    k: usize,
    order: Order,
) -> Result<(Buffer<K>, Buffer<u32>)> {
    if rows == 0 || k == 0 {
        return Ok((stream.alloc(0)?, stream.alloc(0)?));
    }
    let row_len = keys.len() / rows;
    let part_len = part_len(stream, rows, row_len, k);
    let is_narrow = k <= NARROW_K && suits_lone_warps(stream, rows, row_len);
    let threads = if is_narrow { NARROW } else { WIDE };
    // A short part is not worth a second selection.
    let sample = if part_len <= 8 * threads { part_len } else { 4 * k.max(threads) };
    let plan = Plan {
        row_len,
        part_len,
        parts: parts(row_len, part_len, k),
        sample: sample.next_multiple_of(PART_STEP),
        k: k as u32,
        descending: order.descending(),
    };

    let kernel = K::block_top_k_kernel(threads);
    let scratch = scratch_len::<K>(plan, threads, stream.device().max_shared_bytes(kernel)?);

    let tasks = rows * plan.parts;
    let (mut best, mut indices) = (stream.alloc(tasks * k)?, stream.alloc(tasks * k)?);
    let mut next_count = stream.alloc(if plan.parts > 1 { count.len() } else { 0 })?;
    let arguments = (
        plan,
        keys,
        sources,
        count,
        &mut best,
        &mut indices,
        &mut next_count,
        SharedLen(scratch),
        stream.status_word()?,
    );
    stream.launch(kernel, Grid(tasks), arguments)?;
    if plan.parts == 1 {
        return Ok((best, indices));
    }
    by_blocks(stream, (best.as_view(), indices.as_view(), next_count.as_view()), rows, k, order)
}

fn by_warps<K: Sortable<Home>, Home>(
    stream: &Stream,
    keys: View<K>,
    row_len: usize,
    k: usize,
    order: Order,
) -> Result<(Buffer<K>, Buffer<u32>)> {
    let rows = keys.len() / row_len;
    let (mut best, mut indices) = (stream.alloc(rows * k)?, stream.alloc(rows * k)?);
    let blocks = Grid(rows.div_ceil(WARP_KERNEL_THREADS / WARP_SIZE));
    let arguments = (keys, row_len, k as u32, order.descending(), &mut best, &mut indices);
    stream.launch(K::warp_top_k_kernel(), blocks, arguments)?;
    Ok((best, indices))
}
