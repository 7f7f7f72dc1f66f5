//! The entry points behind `cuprim`'s ready-made algorithms. Use them through `cuprim`.
#![no_std]
#![forbid(unsafe_code)]

pub mod operators;

use cuprim_device::grid::instances::{Combinable, Reducible, Selectable, Sortable};
use cuprim_device::grid::reductions::{Dot, NormL1, NormL2, NormMax, Scales, Total};
use cuprim_device::grid::{IndexFormat, Report, map};
use cuprim_device::param::{Slice, SliceMut, Status, Value};
use cuprim_device::prelude::*;
use cuprim_device::{__instantiate, Compare, Kernel, Number, Pod};

/// The `Home` of the ready-made algorithms, for bounds such as `T: Sortable<Builtin>`.
#[derive(Debug)]
pub enum Builtin {}

/// A number for which every algorithm comes ready: `i32`, `u32`, `i64`, `u64`, `f32` or `f64`.
pub trait Numeric:
    Number
    + Sortable<Builtin>
    + Selectable<Compare<Self>, Builtin>
    + Combinable<Sum, Builtin>
    + Combinable<Min, Builtin>
    + Combinable<Max, Builtin>
    + Reducible<Total, Builtin>
    + Reducible<Dot, Builtin>
{
    #[doc(hidden)]
    fn sequence_kernel() -> SequenceKernel<Self>;
}

/// `f32` or `f64`, which also have the norms.
pub trait Real:
    Numeric
    + Scales
    + Reducible<NormL1, Builtin>
    + Reducible<NormL2, Builtin>
    + Reducible<NormMax, Builtin>
{
}

type SequenceKernel<T> = Kernel<(SliceMut<T>, Slice<usize>, Value<T>, Value<T>, Status)>;

macro_rules! ordered {
    ($type:ty) => {
        __instantiate!(Builtin, keys($type));
        __instantiate!(Builtin, predicate($type, Compare<$type>));
    };
}

macro_rules! numeric {
    ($type:ty) => {
        ordered!($type);
        __instantiate!(Builtin, operator($type, Sum));
        __instantiate!(Builtin, operator($type, Min));
        __instantiate!(Builtin, operator($type, Max));
        __instantiate!(Builtin, reduction($type, Total));
        __instantiate!(Builtin, reduction($type, Dot));

        impl Numeric for $type {
            #[inline]
            fn sequence_kernel() -> SequenceKernel<Self> {
                Kernel::of(sequence::<$type>)
            }
        }
    };
}

macro_rules! real {
    ($type:ty) => {
        numeric!($type);
        __instantiate!(Builtin, reduction($type, NormL1));
        __instantiate!(Builtin, reduction($type, NormL2));
        __instantiate!(Builtin, reduction($type, NormMax));

        impl Real for $type {}
    };
}

/// Each type's instances have a module of their own, because rustc optimizes modules in parallel.
macro_rules! modules {
    ($($module:ident: $instances:ident($type:ty)),*) => {$(
        mod $module {
            use super::*;

            $instances!($type);
        }
    )*};
}

modules!(
    for_u8: ordered(u8),
    for_i32: numeric(i32),
    for_u32: numeric(u32),
    for_i64: numeric(i64),
    for_u64: numeric(u64),
    for_f32: real(f32),
    for_f64: real(f64)
);

#[kernel(block = map::THREADS, for(T = [i32, u32, i64, u64, f32, f64]))]
fn sequence<T: Number>(
    block: &mut Block,
    output: Global<T>,
    count: &[usize],
    first: T,
    step: T,
    status: Report,
) {
    map::sequence(block, output, count, first, step, status);
}

/// Fills memory of any type, in units of `U`.
#[kernel(block = map::THREADS, for(U = [u8, u16, u32, u64, u128]))]
pub fn fill<U: Pod>(
    block: &mut Block,
    output: Global<U>,
    count: &[usize],
    value: U,
    pattern: &[U],
    status: Report,
) {
    map::fill(block, output, count, value, pattern, status);
}

/// As much of a fill's pattern as one launch carries in its arguments.
pub type PatternPiece = [u128; 32];

/// Stores a piece of a fill's pattern.
#[kernel(block = 1)]
pub fn store_piece(_: &mut Block, piece: PatternPiece, output: Global<PatternPiece>) {
    output.set(0, piece);
}

/// Copies, gathers or scatters memory of any type, in units of `U`.
#[kernel(block = map::THREADS, for(U = [u8, u16, u32, u64, u128]))]
pub fn permute<U: Pod>(
    block: &mut Block,
    output: Global<U>,
    input: &[U],
    width: usize,
    indices: &[u32],
    format: IndexFormat,
    scatters: u32,
    count: &[usize],
    bound: &[usize],
    status: Report,
) {
    map::permute(block, output, input, width, indices, format, scatters, count, bound, status);
}
