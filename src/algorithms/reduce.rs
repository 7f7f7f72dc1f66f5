//! Reductions. Each leaves its result on the device, where [`Stream::get`] or a kernel reads it.

use cuprim_device::grid::instances::Reducible;
use cuprim_device::grid::reduce::{blocks, partials_len};
use cuprim_device::grid::reductions::*;
use cuprim_device::{Combine, Predicate, Transform};

use super::{HasStatus, Items, require_len, unwritten_scalar};
use crate::{
    AsView, Builtin, Combinable, Element, Flag, Grid, Located, MapReducible, Numeric, Optional,
    Pod, Real, Result, Scalar, Selectable, Sortable, Stream, View,
};

fn run<T: Reducible<R, Home>, R: Reduction<T>, Home>(
    stream: &Stream,
    reduction: R,
    (input, count): (View<T>, View<usize>),
    paired: View<T>,
) -> Result<Scalar<R::Output>> {
    let (blocks, status) = (blocks::<T>(input.len()), stream.status_word()?);
    let (mut output, mut partials) =
        (unwritten_scalar(stream)?, stream.alloc(partials_len::<R::Partial>(blocks))?);
    let mut launch = |blocks, finishing: u32| {
        let arguments =
            (reduction, input, paired, count, finishing, &mut partials, &mut output, status);
        stream.launch(T::reduce_kernel(), Grid(blocks), arguments)
    };
    launch(blocks, 0)?;
    if blocks > 1 {
        launch(1, 1)?;
    }
    Ok(output)
}

/// For a reduction whose output is the bytes of `Seen`, which is `Optional`, `Located` or `Flag`.
fn run_as<Seen: Element, T: Reducible<R, Home>, R: Reduction<T>, Home>(
    stream: &Stream,
    reduction: R,
    input: impl Items<Item = T>,
) -> Result<Scalar<Seen>> {
    // SAFETY: any bytes are valid for those types.
    run(stream, reduction, input.parts(), View::default()).map(|output| unsafe { output.retype() })
}

/// The sum, or zero for no elements. Integers wrap.
///
/// ```
/// let stream = cuprim::Device::emulated().stream()?;
/// let total = cuprim::sum(&stream, &stream.upload(&[1.5, 2.0])?)?;
/// assert_eq!(stream.get(&total)?, 3.5);
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn sum<T: Numeric>(stream: &Stream, input: impl Items<Item = T>) -> Result<Scalar<T>> {
    run::<T, _, Builtin>(stream, Total, input.parts(), View::default())
}

/// The sum of the products of two equally long inputs. A count on the first applies to both.
pub fn dot<T: Numeric>(
    stream: &Stream,
    left: impl Items<Item = T>,
    right: impl AsView<Item = T>,
) -> Result<Scalar<T>> {
    let ((left, count), right) = (left.parts(), right.as_view());
    require_len(left.len(), right.len())?;
    run::<T, _, Builtin>(stream, Dot, (left, count), right)
}

/// The sum of the magnitudes.
pub fn norm_l1<T: Real>(stream: &Stream, input: impl Items<Item = T>) -> Result<Scalar<T>> {
    run::<T, _, Builtin>(stream, NormL1, input.parts(), View::default())
}

/// The Euclidean norm. Squares are scaled, so they neither overflow nor vanish.
pub fn norm_l2<T: Real>(stream: &Stream, input: impl Items<Item = T>) -> Result<Scalar<T>> {
    run::<T, _, Builtin>(stream, NormL2, input.parts(), View::default())
}

/// The greatest magnitude. Like the other norms, it is NaN if any element is.
pub fn norm_max<T: Real>(stream: &Stream, input: impl Items<Item = T>) -> Result<Scalar<T>> {
    run::<T, _, Builtin>(stream, NormMax, input.parts(), View::default())
}

/// The least element in [`Key`](crate::Key)'s order, or `None` for no elements.
pub fn min<T: Sortable<Home>, Home>(
    stream: &Stream,
    input: impl Items<Item = T>,
) -> Result<Scalar<Optional<T>>> {
    run_as::<_, T, _, Home>(stream, Least, input)
}

/// The greatest element in [`Key`](crate::Key)'s order, or `None` for no elements.
pub fn max<T: Sortable<Home>, Home>(
    stream: &Stream,
    input: impl Items<Item = T>,
) -> Result<Scalar<Optional<T>>> {
    run_as::<_, T, _, Home>(stream, Greatest, input)
}

/// The index and value of the first least element, or `None` for no elements.
///
/// ```
/// let stream = cuprim::Device::emulated().stream()?;
/// let least = cuprim::argmin(&stream, &stream.upload(&[f32::NAN, 2.0, 1.0, 1.0])?)?;
/// assert_eq!(stream.get(&least)?, Some((2, 1.0)));
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn argmin<T: Sortable<Home>, Home>(
    stream: &Stream,
    input: impl Items<Item = T>,
) -> Result<Scalar<Located<T>>> {
    run_as::<_, T, _, Home>(stream, Least, input)
}

/// The index and value of the first greatest element, or `None` for no elements.
pub fn argmax<T: Sortable<Home>, Home>(
    stream: &Stream,
    input: impl Items<Item = T>,
) -> Result<Scalar<Located<T>>> {
    run_as::<_, T, _, Home>(stream, Greatest, input)
}

/// The elements combined in order, or `None` for no elements. `op` must be associative, but need
/// not be commutative or have an identity.
///
/// ```
/// cuprim_device::operator!(Capped { ceiling: u16 } = |a: u16, b| (a + b).min(ceiling));
///
/// let stream = cuprim::Device::emulated().stream()?;
/// let load = cuprim::reduce(&stream, &stream.upload(&[40u16, 50, 30])?, Capped { ceiling: 100 })?;
/// assert_eq!(stream.get(&load)?, Some(100));
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn reduce<T: Combinable<O, Home>, O: Combine<T> + Pod, Home>(
    stream: &Stream,
    input: impl Items<Item = T>,
    op: O,
) -> Result<Scalar<Optional<T>>> {
    map_reduce::<T, _, _, Home>(stream, input, Identity, op)
}

/// Like [`reduce`], on `function` of each element.
///
/// ```
/// use cuprim::Sum;
///
/// cuprim_device::transform!(
///     Excess { capacity: f32 } = |load: f32| -> f32 { (load - capacity).max(0.0) },
///     reduce = [Sum]
/// );
///
/// let stream = cuprim::Device::emulated().stream()?;
/// let loads = stream.upload(&[12.0f32, 7.0, 10.5])?;
/// let excess = cuprim::map_reduce(&stream, &loads, Excess { capacity: 10.0 }, Sum)?;
/// assert_eq!(stream.get(&excess)?, Some(2.5));
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn map_reduce<
    T: MapReducible<F, O, Home>,
    F: Transform<T>,
    O: Combine<F::Output> + Pod,
    Home,
>(
    stream: &Stream,
    input: impl Items<Item = T>,
    function: F,
    op: O,
) -> Result<Scalar<Optional<F::Output>>> {
    run_as(stream, Fold(function, op), input)
}

/// How many elements pass.
///
/// ```
/// let stream = cuprim::Device::emulated().stream()?;
/// let slack = stream.upload(&[2.0, -1.0, -3.0])?;
/// let violated = cuprim::count(&stream, &slack, cuprim::Compare::less(0.0))?;
/// assert_eq!(stream.get(&violated)?, 2);
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn count<T: Selectable<P, Home>, P: Predicate<T>, Home>(
    stream: &Stream,
    input: impl Items<Item = T>,
    predicate: P,
) -> Result<Scalar<usize>> {
    run(stream, Tally { predicate, question: COUNT }, input.parts(), View::default())
}

/// Whether some element passes.
pub fn any<T: Selectable<P, Home>, P: Predicate<T>, Home>(
    stream: &Stream,
    input: impl Items<Item = T>,
    predicate: P,
) -> Result<Scalar<Flag>> {
    run_as(stream, Tally { predicate, question: ANY }, input)
}

/// Whether no element fails.
pub fn all<T: Selectable<P, Home>, P: Predicate<T>, Home>(
    stream: &Stream,
    input: impl Items<Item = T>,
    predicate: P,
) -> Result<Scalar<Flag>> {
    run_as(stream, Tally { predicate, question: ALL }, input)
}
