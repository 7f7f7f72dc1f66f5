//! Which kernels exist for which types.
//!
//! Each trait is implemented for an item type by the macro that compiles the kernels. `Home` is a
//! type of the crate that did so. It lets any crate do this for any types without breaking the
//! orphan rule, and the host's calls infer it.

use bytemuck::Pod;

use super::IndexFormat;
use super::reductions::{Fold, Greatest, Identity, Least, Reduction, Tally};
use super::scan::Reach;
use super::sort::{Pass, StagingLens};
use super::top_k::Plan;
use crate::param::{Lengths, Mut, Slice, SliceMut, Status, Value};
use crate::{Combine, Kernel, Key, Predicate, Transform};

type Count = Slice<usize>;
type Staged = Lengths<usize>;
type State = SliceMut<u64>;

pub type ReduceKernel<T, R> = Kernel<(
    Value<R>,
    Slice<T>,
    Slice<T>,
    Count,
    Value<u32>,
    SliceMut<u32>,
    Mut<<R as Reduction<T>>::Output>,
    Status,
)>;
pub type ScanKernel<T, O> = Kernel<(
    Value<O>,
    Slice<T>,
    Count,
    Value<u32>,
    Value<T>,
    Value<Reach>,
    SliceMut<T>,
    Staged,
    State,
    Status,
)>;
pub type SegmentedKernel<T, O> = Kernel<(
    Value<O>,
    Slice<T>,
    Count,
    Slice<u32>,
    Value<IndexFormat>,
    Value<T>,
    Value<u32>,
    SliceMut<T>,
    SliceMut<T>,
    SliceMut<usize>,
    Staged,
    Status,
)>;
pub type SelectKernel<T, P> = Kernel<(
    Value<P>,
    Slice<T>,
    Count,
    Value<Reach>,
    SliceMut<T>,
    Mut<usize>,
    SliceMut<T>,
    SliceMut<usize>,
    Staged,
    State,
    Status,
)>;
pub type MapKernel<T, F> =
    Kernel<(Value<F>, Slice<T>, Count, SliceMut<<F as Transform<T>>::Output>, Status)>;
pub type HistogramKernel<K> = Kernel<(Slice<K>, Count, Value<u32>, Staged, State, Status)>;
pub type PassKernel<K, V> = Kernel<(
    Value<Pass>,
    Slice<K>,
    Slice<V>,
    Count,
    SliceMut<K>,
    SliceMut<V>,
    Lengths<StagingLens>,
    State,
    Status,
)>;
pub type WarpTopKKernel<K> =
    Kernel<(Slice<K>, Value<usize>, Value<u32>, Value<u32>, SliceMut<K>, SliceMut<u32>)>;
pub type BlockTopKKernel<K> = Kernel<(
    Value<Plan>,
    Slice<K>,
    Slice<u32>,
    Count,
    SliceMut<K>,
    SliceMut<u32>,
    SliceMut<usize>,
    Staged,
    Status,
)>;

/// A sort's pass for keys alone, for 4-byte values, for 8-byte values, and for the bytes of others.
#[derive(Debug)]
pub struct PassKernels<K> {
    pub keys: PassKernel<K, u32>,
    pub narrow: PassKernel<K, u32>,
    pub wide: PassKernel<K, u64>,
    pub bytes: PassKernel<K, u8>,
}

/// Items for which the reduction `R` has been compiled.
#[diagnostic::on_unimplemented(
    message = "this reduction is not compiled for `{Self}`",
    note = "compile it in a kernel crate, with `operator!`, `transform!` or `algorithms!`"
)]
pub trait Reducible<R: Reduction<Self>, Home>: Pod {
    #[doc(hidden)]
    fn reduce_kernel() -> ReduceKernel<Self, R>;
}

/// Items for which reduce, scan and segmented reduce have been compiled with the operator `O`.
#[diagnostic::on_unimplemented(
    message = "the operator `{O}` is not compiled for `{Self}`",
    note = "compile it in a kernel crate, with `operator!` or `algorithms!`"
)]
pub trait Combinable<O: Combine<Self> + Pod, Home>: Reducible<Fold<Identity, O>, Home> {
    #[doc(hidden)]
    fn scan_kernel() -> ScanKernel<Self, O>;
    #[doc(hidden)]
    fn segmented_kernel() -> SegmentedKernel<Self, O>;
}

/// Items for which count, any, all, select and partition have been compiled with the predicate `P`.
#[diagnostic::on_unimplemented(
    message = "the predicate `{P}` is not compiled for `{Self}`",
    note = "compile it in a kernel crate, with `predicate!` or `algorithms!`"
)]
pub trait Selectable<P: Predicate<Self>, Home>: Reducible<Tally<P>, Home> {
    #[doc(hidden)]
    fn select_kernel() -> SelectKernel<Self, P>;
}

/// Items for which map has been compiled with the transform `F`.
#[diagnostic::on_unimplemented(
    message = "the transform `{F}` is not compiled for `{Self}`",
    note = "compile it in a kernel crate, with `transform!` or `algorithms!`"
)]
pub trait Mappable<F: Transform<Self>, Home>: Pod {
    #[doc(hidden)]
    fn map_kernel() -> MapKernel<Self, F>;
}

/// Items for which map-reduce has been compiled with the transform `F` and the operator `O`.
#[diagnostic::on_unimplemented(
    message = "the transform `{F}` is not compiled with the operator `{O}` for `{Self}`",
    note = "compile it in a kernel crate, with `transform!(.., reduce = [..])` or `algorithms!`"
)]
pub trait MapReducible<F: Transform<Self>, O: Combine<F::Output> + Pod, Home>:
    Reducible<Fold<F, O>, Home>
{
}

impl<T, F: Transform<T>, O: Combine<F::Output> + Pod, Home> MapReducible<F, O, Home> for T where
    T: Reducible<Fold<F, O>, Home>
{
}

/// Keys for which min, max, argmin, argmax, sort and top-k have been compiled.
#[diagnostic::on_unimplemented(
    message = "the algorithms on keys are not compiled for `{Self}`",
    note = "compile them in a kernel crate, with `algorithms!(keys({Self}))`"
)]
pub trait Sortable<Home>: Key + Reducible<Least, Home> + Reducible<Greatest, Home> {
    #[doc(hidden)]
    fn histogram_kernel() -> HistogramKernel<Self>;
    #[doc(hidden)]
    fn pass_kernels() -> PassKernels<Self>;
    #[doc(hidden)]
    fn warp_top_k_kernel() -> WarpTopKKernel<Self>;
    #[doc(hidden)]
    fn block_top_k_kernel(threads: usize) -> BlockTopKKernel<Self>;
}
