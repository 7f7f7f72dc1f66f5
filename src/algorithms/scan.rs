//! Prefix scans.

use cuprim_device::Combine;
use cuprim_device::grid::scan::{Reach, state_len, tile_len};

use super::{HasStatus, Items, require_len, tile_bytes};
use crate::{AsViewMut, Combinable, Grid, Pod, Result, SharedLen, Stream};

/// Sets `output[i]` to the elements up to `input[i]`, combined in order. The two are equally long.
pub fn inclusive_scan<T: Combinable<O, Home>, O: Combine<T> + Pod, Home>(
    stream: &Stream,
    output: impl AsViewMut<Item = T>,
    input: impl Items<Item = T>,
    op: O,
) -> Result<()> {
    scan(stream, output, input, None, op)
}

/// Sets `output[i]` to `initial` and the elements before `input[i]`, combined in order. The two are
/// equally long.
///
/// ```
/// let stream = cuprim::Device::emulated().stream()?;
/// let (lengths, mut starts) = (stream.upload(&[2u32, 0, 3])?, stream.alloc(3)?);
/// cuprim::exclusive_scan(&stream, &mut starts, &lengths, 0, cuprim::Sum)?;
/// assert_eq!(stream.download(&starts)?, [0, 2, 2]);
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn exclusive_scan<T: Combinable<O, Home>, O: Combine<T> + Pod, Home>(
    stream: &Stream,
    output: impl AsViewMut<Item = T>,
    input: impl Items<Item = T>,
    initial: T,
    op: O,
) -> Result<()> {
    scan(stream, output, input, Some(initial), op)
}

fn scan<T: Combinable<O, Home>, O: Combine<T> + Pod, Home>(
    stream: &Stream,
    mut output: impl AsViewMut<Item = T>,
    input: impl Items<Item = T>,
    initial: Option<T>,
    op: O,
) -> Result<()> {
    let (output, (input, count)) = (output.as_view_mut(), input.parts());
    require_len(input.len(), output.len())?;
    let tile = tile_len::<T>(tile_bytes(stream));
    let (tiles, status) = (input.len().div_ceil(tile).max(1), stream.status_word()?);
    let (exclusive, initial) = (u32::from(initial.is_some()), initial.unwrap_or(T::zeroed()));
    let reach = Reach::new(tiles, tile * size_of::<T>(), stream.device().limits().l2_cache);
    let state = stream.zeroed(state_len::<T>(tiles))?;
    let arguments =
        (op, input, count, exclusive, initial, reach, output, SharedLen(tile), state, status);
    stream.launch(T::scan_kernel(), Grid(tiles), arguments)
}
