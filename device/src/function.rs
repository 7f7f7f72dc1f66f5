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

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

/// The ready-made predicate: a comparison with one number, as Rust's operators make it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Compare<T> {
    value: T,
    /// The outcomes that pass.
    accepted: u8,
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident = $accepted:expr;)*) => {
        impl<T: Number> Compare<T> {$(
            $(#[$doc])*
            pub fn $name(value: T) -> Self {
                Self { value, accepted: $accepted }
            }
        )*}
    };
}

comparisons! {
    /// `item < value`
    less = LESS;
    /// `item <= value`
    at_most = LESS | EQUAL;
    /// `item > value`
    greater = GREATER;
    /// `item >= value`
    at_least = GREATER | EQUAL;
    /// `item == value`
    equal = EQUAL;
    /// `item != value`, which a NaN passes.
    not_equal = LESS | GREATER | UNORDERED;
}

impl<T: Number> Predicate<T> for Compare<T> {
    #[inline(always)]
    fn test(&self, item: T) -> bool {
        let Self { value, accepted } = *self;
        let accepts = |outcome| accepted & outcome != 0;
        // Only `not_equal` accepts a NaN, and it is the complement of `equal`.
        let negated = accepts(UNORDERED);
        let (less, equal, greater) =
            (accepts(LESS) ^ negated, accepts(EQUAL) ^ negated, accepts(GREATER) ^ negated);
        ((less & (item < value)) | (equal & (item == value)) | (greater & (item > value))) ^ negated
    }
}

impl<T: Copy + core::fmt::Debug> core::fmt::Debug for Compare<T> {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        let Self { value, accepted } = *self;
        formatter
            .debug_struct("Compare")
            .field("value", &value)
            .field("accepted", &accepted)
            .finish()
    }
}
