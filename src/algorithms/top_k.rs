//! Top-k, per row and over one array.

use cuprim_device::WARP_SIZE;
use cuprim_device::grid::top_k::{FEW_THREADS, MAX_K, PART_STEP, Plan, parts, scratch_len};

use super::{HasStatus, Items, Order, require_32_bit_indices};
use crate::{AsView, Buffer, Error, Grid, Result, SharedLen, Sortable, Stream, View};

/// A shorter part would spend more on finding its first winners than splitting saves.
const SHORTEST_PART: usize = 2048;
/// As many as run at once.
const WARPS_PER_MULTIPROCESSOR: usize = 32;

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
    run(stream, (keys, View::default(), count), 1, k, order)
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
    run(stream, (keys, View::default(), View::default()), keys.len() / row_len.max(1), k, order)
}

fn check(row_len: usize, k: usize) -> Result<()> {
    let limit = row_len.min(MAX_K);
    if k > limit {
        return Err(Error::TopK { k, limit });
    }
    require_32_bit_indices("a row of top-k", row_len)
}

/// Splits rows if there are too few to fill the device, and then runs again on the parts' winners.
fn run<K: Sortable<Home>, Home>(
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
    let wanted = WARPS_PER_MULTIPROCESSOR * stream.device().limits().multiprocessors / rows;
    let wanted = wanted.min(row_len / SHORTEST_PART.max(8 * k)).max(1);
    let part_len = row_len.div_ceil(wanted).next_multiple_of(PART_STEP);
    let plan = Plan {
        rows,
        row_len,
        part_len,
        parts: parts(row_len, part_len, k),
        k: k as u32,
        descending: order.descending(),
    };

    let (tasks, many) = (rows * plan.parts, k > WARP_SIZE);
    let (mut best, mut indices) = (stream.alloc(tasks * k)?, stream.alloc(tasks * k)?);
    let mut next_count = stream.alloc(if plan.parts > 1 { count.len() } else { 0 })?;
    let (blocks, scratch) = if many {
        (tasks, scratch_len::<K>(k))
    } else {
        (tasks.div_ceil(FEW_THREADS / WARP_SIZE), 0)
    };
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
    stream.launch(K::top_k_kernel(many), Grid(blocks), arguments)?;
    if plan.parts == 1 {
        return Ok((best, indices));
    }
    run(stream, (best.as_view(), indices.as_view(), next_count.as_view()), rows, k, order)
}
