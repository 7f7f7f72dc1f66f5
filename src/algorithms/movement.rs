//! Element-wise algorithms. All but `map` and `sequence` work for any `Pod` as it is.

use bytemuck::Zeroable;
use cuprim_device::Transform;
use cuprim_device::grid::IndexFormat;
use cuprim_device::grid::map::TILE;
use cuprim_kernels::PatternPiece;

use super::items::index_words;
use super::{HasStatus, Index, Items, ItemsMut, require_len};
use crate::{
    AsView, AsViewMut, Buffer, Grid, Mappable, Numeric, Pod, Result, Stream, View, ViewMut,
};

/// Blocks stride over any more tiles than this.
const MAX_BLOCKS: usize = 1 << 24;

fn grid(len: usize) -> Grid {
    Grid(len.div_ceil(TILE).clamp(1, MAX_BLOCKS))
}

/// Runs `body` with `U` as the widest unit that divides `bits`, which joins a size and addresses.
macro_rules! with_unit {
    ($bits:expr, $unit:ident => $body:expr) => {
        with_unit!(@match $bits, $unit => $body; 0 u8, 1 u16, 2 u32, 3 u64, _ u128)
    };
    (@match $bits:expr, $unit:ident => $body:expr; $($zeros:tt $type:ty),*) => {
        match usize::trailing_zeros($bits) {
            $($zeros => {
                type $unit = $type;
                $body
            })*
        }
    };
}

const DIVIDES: &str = "the unit divides the size and the address";

/// Sets every element to `value`.
///
/// ```
/// let stream = cuprim::Device::emulated().stream()?;
/// let mut edges = stream.zeroed::<[u16; 3]>(2)?;
/// cuprim::fill(&stream, edges.slice_mut(1..)?, [7, 8, 9])?;
/// assert_eq!(stream.download(&edges)?, [[0, 0, 0], [7, 8, 9]]);
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn fill<T: Pod>(stream: &Stream, mut output: impl ItemsMut<Item = T>, value: T) -> Result<()> {
    let ((output, count), status) = (output.parts_mut(), stream.status_word()?);
    let bytes = bytemuck::bytes_of(&value);
    with_unit!(size_of::<T>() | output.as_view().as_ptr().0, U => {
        let (output, kernel) = (output.cast::<U>().expect(DIVIDES), cuprim_kernels::fill::<U>);
        if bytes.len() == size_of::<U>() {
            let unit: U = bytemuck::pod_read_unaligned(bytes);
            return stream.launch(kernel, grid(output.len()), (output, count, unit, View::<U>::default(), status));
        }
        let pattern = send_pattern(stream, bytes)?;
        let pattern = pattern.as_view().cast::<U>().expect(DIVIDES).slice(..bytes.len() / size_of::<U>())?;
        stream.launch(kernel, grid(output.len()), (output, count, U::zeroed(), pattern, status))
    })
}

/// An upload would wait for the stream, so the bytes go to the device as kernel arguments.
fn send_pattern(stream: &Stream, bytes: &[u8]) -> Result<Buffer<PatternPiece>> {
    let pieces = bytes.chunks(size_of::<PatternPiece>());
    let mut pattern = stream.alloc(pieces.len())?;
    for (index, bytes) in pieces.enumerate() {
        let mut piece = PatternPiece::zeroed();
        bytemuck::bytes_of_mut(&mut piece)[..bytes.len()].copy_from_slice(bytes);
        stream.launch(
            cuprim_kernels::store_piece,
            Grid(1),
            (piece, pattern.slice_mut(index..)?),
        )?;
    }
    Ok(pattern)
}

/// Writes `first + i * step` at each index `i`. Integers wrap.
pub fn sequence<T: Numeric>(
    stream: &Stream,
    mut output: impl ItemsMut<Item = T>,
    first: T,
    step: T,
) -> Result<()> {
    let (output, count) = output.parts_mut();
    stream.launch(
        T::sequence_kernel(),
        grid(output.len()),
        (output, count, first, step, stream.status_word()?),
    )
}

/// Writes `function` of each element of `input` to an equally long `output`.
/// [`transform!`](cuprim_device::transform) defines one, in a kernel crate.
///
/// ```
/// cuprim_device::transform!(Halve = |load: u32| -> f32 { load as f32 / 2.0 });
///
/// let stream = cuprim::Device::emulated().stream()?;
/// let (loads, mut halves) = (stream.upload(&[3u32, 8])?, stream.alloc(2)?);
/// cuprim::map(&stream, &mut halves, &loads, Halve)?;
/// assert_eq!(stream.download(&halves)?, [1.5, 4.0]);
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn map<T: Mappable<F, Home>, F: Transform<T>, Home>(
    stream: &Stream,
    mut output: impl AsViewMut<Item = F::Output>,
    input: impl Items<Item = T>,
    function: F,
) -> Result<()> {
    let (output, (input, count)) = (output.as_view_mut(), input.parts());
    require_len(input.len(), output.len())?;
    stream.launch(
        T::map_kernel(),
        grid(input.len()),
        (function, input, count, output, stream.status_word()?),
    )
}

/// Copies `input` to an equally long `output`: [`Stream::copy`], for counted input too.
pub fn copy<T: Pod>(
    stream: &Stream,
    mut output: impl AsViewMut<Item = T>,
    input: impl Items<Item = T>,
) -> Result<()> {
    copy_parts(stream, output.as_view_mut(), input.parts())
}

pub(super) fn copy_parts<T: Pod>(
    stream: &Stream,
    output: ViewMut<T>,
    (input, count): (View<T>, View<usize>),
) -> Result<()> {
    require_len(input.len(), output.len())?;
    if count.is_empty() {
        return stream.copy(output, input);
    }
    permute(
        stream,
        output,
        input,
        (View::default(), IndexFormat::zeroed()),
        false,
        [count, View::default()],
    )
}

/// Sets `output[i]` to `input[indices[i]]`. `output` is as long as `indices`.
///
/// An index that is out of range is skipped, and is an error at the next wait.
///
/// ```
/// let stream = cuprim::Device::emulated().stream()?;
/// let (demands, route) = (stream.upload(&[1.5, 2.5, 3.5])?, stream.upload(&[2u32, 0])?);
/// let mut on_route = stream.alloc(2)?;
/// cuprim::gather(&stream, &mut on_route, &demands, &route)?;
/// assert_eq!(stream.download(&on_route)?, [3.5, 1.5]);
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn gather<T: Pod>(
    stream: &Stream,
    mut output: impl AsViewMut<Item = T>,
    input: impl Items<Item = T>,
    indices: impl Items<Item: Index>,
) -> Result<()> {
    let (output, (input, bound), (indices, count)) =
        (output.as_view_mut(), input.parts(), indices.parts());
    require_len(indices.len(), output.len())?;
    permute(stream, output, input, index_words(indices), false, [count, bound])
}

/// Sets `output[indices[i]]` to `input[i]`. `input` is as long as `indices`.
///
/// An index that is out of range is skipped, and is an error at the next wait. An element that
/// several indices name gets an unspecified mixture of their values.
pub fn scatter<T: Pod>(
    stream: &Stream,
    mut output: impl AsViewMut<Item = T>,
    input: impl AsView<Item = T>,
    indices: impl Items<Item: Index>,
) -> Result<()> {
    let (output, input, (indices, count)) =
        (output.as_view_mut(), input.as_view(), indices.parts());
    require_len(indices.len(), input.len())?;
    permute(stream, output, input, index_words(indices), true, [count, View::default()])
}

pub(super) fn permute<T: Pod>(
    stream: &Stream,
    output: ViewMut<T>,
    input: View<T>,
    (indices, format): (View<u32>, IndexFormat),
    scatters: bool,
    [count, bound]: [View<usize>; 2],
) -> Result<()> {
    const { assert!(size_of::<T>() > 0, "device memory cannot hold a zero-sized type") };
    with_unit!(size_of::<T>() | output.as_view().as_ptr().0 | input.as_ptr().0, U => {
        let (output, input) = (output.cast::<U>().expect(DIVIDES), input.cast::<U>().expect(DIVIDES));
        let (width, grid) = (size_of::<T>() / size_of::<U>(), grid(if scatters { input.len() } else { output.len() }));
        let arguments = (output, input, width, indices, format, u32::from(scatters), count, bound, stream.status_word()?);
        stream.launch(cuprim_kernels::permute::<U>, grid, arguments)
    })
}
