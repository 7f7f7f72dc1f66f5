//! Stable radix sorts. Each takes one copy of its input as scratch, and a little more.

use cuprim_device::grid::instances::PassKernel;
use cuprim_device::grid::sort::{Pass, Shape, histogram_len, passes, state_len};

use super::items::index_words;
use super::movement::{copy_parts, permute};
use super::top_k::by_blocks;
use super::{HasStatus, Items, ItemsMut, Order, require_32_bit_indices, require_len, sequence};
use crate::{
    AsView, AsViewMut, Buffer, Grid, Pod, Result, SharedLen, Sortable, Stream, View, ViewMut,
};

/// From this size on, two 4-byte indices for each value keep the scratch within a tenth of a copy.
const LARGE_VALUE: usize = 96;

/// Up to this many keys, one block's top-k of them all is quicker than the passes.
const FEW_KEYS: usize = 2048;

/// Sorts keys in place. Keys that tie, such as the two zeros, keep their order, and no key's bits change.
pub fn sort<K: Sortable<Home>, Home>(
    stream: &Stream,
    mut keys: impl ItemsMut<Item = K>,
    order: Order,
) -> Result<()> {
    let (keys, count) = keys.parts_mut();
    if are_few(keys.as_view(), count) {
        return sort_with_sources(stream, (keys, count), order).map(drop);
    }
    run(stream, K::pass_kernels().keys, (keys, count), None, order)
}

/// Like [`sort`], with an equally long array of any `Pod` that moves with the keys.
///
/// Values of 4 or 8 bytes, aligned to that, are the quickest. Those of 96 bytes or more are moved
/// once at the end, by 32-bit indices.
///
/// ```
/// let stream = cuprim::Device::emulated().stream()?;
/// let (mut costs, mut moves) = (stream.upload(&[2.5, 0.5, 2.5])?, stream.upload(b"abc")?);
/// cuprim::sort_pairs(&stream, &mut costs, &mut moves, cuprim::Order::Ascending)?;
/// assert_eq!(stream.download(&moves)?, b"bac");
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn sort_pairs<K: Sortable<Home>, V: Pod, Home>(
    stream: &Stream,
    mut keys: impl ItemsMut<Item = K>,
    mut values: impl AsViewMut<Item = V>,
    order: Order,
) -> Result<()> {
    let ((keys, count), mut values, kernels) =
        (keys.parts_mut(), values.as_view_mut(), K::pass_kernels());
    require_len(keys.len(), values.len())?;
    if size_of::<V>() < LARGE_VALUE && !are_few(keys.as_view(), count) {
        if let (4, Some(values)) = (size_of::<V>(), values.as_view_mut().cast()) {
            return run(stream, kernels.narrow, (keys, count), Some(values), order);
        }
        if let (8, Some(values)) = (size_of::<V>(), values.as_view_mut().cast()) {
            return run(stream, kernels.wide, (keys, count), Some(values), order);
        }
        let bytes = values.cast().expect("any `Pod` is bytes");
        return run(stream, kernels.bytes, (keys, count), Some(bytes), order);
    }
    require_32_bit_indices("sort_pairs with values of this size", keys.len())?;
    let mut moved = stream.alloc::<V>(values.len())?;
    let sources = sort_with_sources(stream, (keys, count), order)?;
    permute(
        stream,
        moved.as_view_mut(),
        values.as_view(),
        index_words(sources.as_view()),
        false,
        [count, View::default()],
    )?;
    copy_parts(stream, values, (moved.as_view(), count))
}

/// The indices that would sort the keys, with ties in index order. It takes up to 2^32 - 1 keys.
///
/// Past the count of [`counted`](crate::counted) keys, each index is its own position.
pub fn argsort<K: Sortable<Home>, Home>(
    stream: &Stream,
    keys: impl Items<Item = K>,
    order: Order,
) -> Result<Buffer<u32>> {
    let (keys, count) = keys.parts();
    require_32_bit_indices("argsort", keys.len())?;
    let mut copy = stream.alloc(keys.len())?;
    stream.copy(&mut copy, keys)?;
    sort_with_sources(stream, (copy.as_view_mut(), count), order)
}

/// Top-k's `k` must be known on the host, so counted keys are never few.
fn are_few<K: Pod>(keys: View<K>, count: View<usize>) -> bool {
    count.is_empty() && keys.len() <= FEW_KEYS
}

fn sort_with_sources<K: Sortable<Home>, Home>(
    stream: &Stream,
    (keys, count): (ViewMut<K>, View<usize>),
    order: Order,
) -> Result<Buffer<u32>> {
    if are_few(keys.as_view(), count) {
        let row = (keys.as_view(), View::default(), count);
        let (sorted, sources) = by_blocks(stream, row, 1, keys.len(), order)?;
        return stream.copy(keys, &sorted).map(|()| sources);
    }
    let mut sources = stream.alloc(keys.len())?;
    sequence(stream, &mut sources, 0u32, 1)?;
    run(stream, K::pass_kernels().narrow, (keys, count), Some(sources.as_view_mut()), order)
        .map(|()| sources)
}

fn run<K: Sortable<Home>, V: Pod, Home>(
    stream: &Stream,
    kernel: PassKernel<K, V>,
    (keys, count): (ViewMut<K>, View<usize>),
    values: Option<ViewMut<V>>,
    order: Order,
) -> Result<()> {
    let (shape, values) = (Shape::of::<K, V>(values.is_some()), values.unwrap_or_default());
    let tiles = keys.len().div_ceil(shape.tile_len()).max(1);
    let value_size = (values.len() * size_of::<V>() / keys.len().max(1)) as u32;
    let (mut spare_keys, mut spare_values) =
        (stream.alloc::<K>(keys.len())?, stream.alloc::<V>(values.len())?);
    let (mut state, status, descending) =
        (stream.zeroed(state_len::<K>(tiles))?, stream.status_word()?, order.descending());

    let counters =
        (4 * tiles).min(8 * stream.device().limits().multiprocessors).max(keys.len() >> 31);
    let bins = SharedLen(histogram_len::<K>());
    stream.launch(
        K::histogram_kernel(),
        Grid(counters),
        (&keys, count, descending, bins, &mut state, status),
    )?;

    let (mut from, mut to) =
        ((keys, values), (spare_keys.as_view_mut(), spare_values.as_view_mut()));
    // The last pass must write the caller's memory.
    if passes::<K>() % 2 == 1 {
        stream.copy(&mut to.0, &from.0)?;
        stream.copy(&mut to.1, &from.1)?;
        (from, to) = (to, from);
    }
    for index in 0..passes::<K>() as u32 {
        let (pass, staging) = (Pass { index, descending, value_size }, shape.staging);
        stream.launch(
            kernel,
            Grid(tiles),
            (pass, &from.0, &from.1, count, &mut to.0, &mut to.1, staging, &mut state, status),
        )?;
        (from, to) = (to, from);
    }
    Ok(())
}
