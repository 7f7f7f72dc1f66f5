//! Selection and partition.

use cuprim_device::Predicate;
use cuprim_device::grid::select::{Reach, longest_tile, state_len, tile_len};

use super::{HasStatus, Items, require_len, tile_bytes, unwritten_scalar};
use crate::{AsViewMut, Grid, Result, Scalar, Selectable, SharedLen, Stream, ViewMut};

/// Copies the elements that pass to the start of `output`, in order, and counts them.
///
/// `output` is as long as `input`, and the rest of it is left alone. The count stays on the device,
/// ready for [`counted`](crate::counted).
///
/// ```
/// let stream = cuprim::Device::emulated().stream()?;
/// let (slack, mut violated) = (stream.upload(&[-1.0, 2.0, -3.0])?, stream.alloc(3)?);
/// let count = cuprim::select(&stream, &mut violated, &slack, cuprim::Compare::less(0.0))?;
/// assert_eq!(stream.download(violated.slice(..stream.get(&count)?)?)?, [-1.0, -3.0]);
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn select<T: Selectable<P, Home>, P: Predicate<T>, Home>(
    stream: &Stream,
    mut output: impl AsViewMut<Item = T>,
    input: impl Items<Item = T>,
    predicate: P,
) -> Result<Scalar<usize>> {
    run(stream, output.as_view_mut(), Default::default(), input, predicate)
}

/// Like [`select`], but also copies the elements that fail to `rejected`, and gives both counts.
pub fn partition<T: Selectable<P, Home>, P: Predicate<T>, Home>(
    stream: &Stream,
    mut selected: impl AsViewMut<Item = T>,
    mut rejected: impl AsViewMut<Item = T>,
    input: impl Items<Item = T>,
    predicate: P,
) -> Result<(Scalar<usize>, Scalar<usize>)> {
    let rejected = rejected.as_view_mut();
    require_len(input.parts().0.len(), rejected.len())?;
    let mut failed = unwritten_scalar(stream)?;
    let passed =
        run(stream, selected.as_view_mut(), (rejected, failed.as_view_mut()), input, predicate)?;
    Ok((passed, failed))
}

fn run<T: Selectable<P, Home>, P: Predicate<T>, Home>(
    stream: &Stream,
    selected: ViewMut<T>,
    (rejected, failed): (ViewMut<T>, ViewMut<usize>),
    input: impl Items<Item = T>,
    predicate: P,
) -> Result<Scalar<usize>> {
    let (input, count) = input.parts();
    require_len(input.len(), selected.len())?;
    // One tile needs no look-back. Otherwise short tiles spread a short input over the device.
    let (limits, longest) = (stream.device().limits(), longest_tile::<T>(tile_bytes(stream)));
    let sharing = if input.len() <= longest { 1 } else { limits.multiprocessors };
    let tile = tile_len::<T>(input.len() / sharing).min(longest);
    let (tiles, status) = (input.len().div_ceil(tile).max(1), stream.status_word()?);
    let (mut passed, state) = (unwritten_scalar(stream)?, stream.zeroed(state_len(tiles))?);
    let (reach, staged) =
        (Reach::new(tiles, tile * size_of::<T>(), limits.l2_cache), SharedLen(tile));
    let arguments = (
        predicate,
        input,
        count,
        reach,
        selected,
        &mut passed,
        rejected,
        failed,
        staged,
        state,
        status,
    );
    stream.launch(T::select_kernel(), Grid(tiles), arguments).map(|()| passed)
}
