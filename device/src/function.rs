//! The functions that device-wide algorithms take. Each is a `Pod` value, so it can carry
//! parameters from the host.

use bytemuck::{Pod, Zeroable};

use crate::Number;

/// A test of one item. [`predicate!`](crate::predicate) writes one.
pub trait Predicate<T>: Pod {
    /// Whether `item` passes.
    fn test(&self, item: T) -> bool;
}

/// A function of one item. [`transform!`](crate::transform) writes one.
pub trait Transform<T>: Pod {
    /// What it gives.
    type Output: Pod;

    /// The result for `item`.
    fn apply(&self, item: T) -> Self::Output;
}

/// The ready-made predicate: a comparison with one number, as Rust's operators make it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Compare<T> {
    /// Every comparison is a closed range or its complement, which takes two instructions to test.
    low: T,
    high: T,
    outside: u8,
}

impl<T: Number> Compare<T> {
    const NEVER: Self = Self::within(T::ENDS[1], T::ENDS[0]);

    /// `low <= item && item <= high`
    pub const fn within(low: T, high: T) -> Self {
        Self { low, high, outside: 0 }
    }

    /// `item < value`
    pub fn less(value: T) -> Self {
        if value == T::ENDS[0] { Self::NEVER } else { Self::at_most(value.neighbours()[0]) }
    }

    /// `item <= value`
    pub fn at_most(value: T) -> Self {
        Self::within(T::ENDS[0], value)
    }

    /// `item > value`
    pub fn greater(value: T) -> Self {
        if value == T::ENDS[1] { Self::NEVER } else { Self::at_least(value.neighbours()[1]) }
    }

    /// `item >= value`
    pub fn at_least(value: T) -> Self {
        Self::within(value, T::ENDS[1])
    }

    /// `item == value`
    pub fn equal(value: T) -> Self {
        Self::within(value, value)
    }

    /// `item != value`, which a NaN passes.
    pub fn not_equal(value: T) -> Self {
        Self { outside: 1, ..Self::equal(value) }
    }
}

impl<T: Number> Predicate<T> for Compare<T> {
    #[inline(always)]
    fn test(&self, item: T) -> bool {
        let Self { low, high, outside } = *self;
        ((low <= item) & (item <= high)) ^ (outside != 0)
    }
}
