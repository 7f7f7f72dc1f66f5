//! Segmented reduction.

use cuprim_device::Combine;
use cuprim_device::grid::segmented::{WARPS, tile_len, tiles};

use super::items::index_words;
use super::{HasStatus, Index, Items, require_len, tile_bytes};
use crate::{AsView, AsViewMut, Combinable, Grid, Pod, Result, SharedLen, Stream};

/// Sets `output[s]` to the elements `offsets[s]..offsets[s + 1]` of `input`, combined in order, or
/// to `empty` if there are none.
///
/// There is one more offset than outputs. Offsets that fall or pass the end of `input` are an error
/// at the next wait. The time depends on the numbers of elements and segments, not on how they are
/// spread.
///
/// ```
/// let stream = cuprim::Device::emulated().stream()?;
/// let (demands, routes) = (stream.upload(&[1, 2, 4])?, stream.upload(&[0u32, 2, 2, 3])?);
/// let mut loads = stream.alloc(3)?;
/// cuprim::segmented_reduce(&stream, &mut loads, &demands, &routes, 0, cuprim::Sum)?;
/// assert_eq!(stream.download(&loads)?, [3, 0, 4]);
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn segmented_reduce<T: Combinable<O, Home>, O: Combine<T> + Pod, Home>(
    stream: &Stream,
    mut output: impl AsViewMut<Item = T>,
    input: impl Items<Item = T>,
    offsets: impl AsView<Item: Index>,
    empty: T,
    op: O,
) -> Result<()> {
    let (mut output, (input, count), offsets) =
        (output.as_view_mut(), input.parts(), offsets.as_view());
    require_len(output.len() + 1, offsets.len())?;
    let tile = tile_len::<T>(tile_bytes(stream));
    let (tiles, (offsets, format), status) =
        (tiles(input.len(), output.len(), tile), index_words(offsets), stream.status_word()?);
    let carries = if tiles == 1 { 0 } else { tiles };
    let (mut heads, mut unfinished) = (stream.alloc(carries)?, stream.alloc(carries)?);
    let mut launch = |blocks, finishing: u32| {
        let (output, staged) = (&mut output, SharedLen(tile));
        let arguments = (
            op,
            input,
            count,
            offsets,
            format,
            empty,
            finishing,
            output,
            &mut heads,
            &mut unfinished,
            staged,
            status,
        );
        stream.launch(T::segmented_kernel(), Grid(blocks), arguments)
    };
    launch(tiles, 0)?;
    launch(carries.div_ceil(WARPS), 1)
}
