//! What a device-wide reduction can compute.

use bytemuck::{Pod, Zeroable};

use crate::found::encode;
use crate::math::{self, Float};
use crate::ops::Indexed;
use crate::{Combine, Key, Number, Predicate, Transform};

/// Turns items into partial results, combines those in order, and makes the output from the total.
pub trait Reduction<T>: Pod {
    type Partial: Pod;
    type Output: Pod;
    /// Whether it reads a second input.
    const PAIRED: bool = false;

    fn start(&self, index: usize, item: T, paired: T) -> Self::Partial;
    fn combine(&self, left: Self::Partial, right: Self::Partial) -> Self::Partial;
    /// `total` is `None` for an empty input.
    fn finish(&self, total: Option<Self::Partial>) -> Self::Output;
}

macro_rules! reductions {
    ($(
        impl[$($generics:tt)*] $name:ty, $(@paired $paired:literal,)? $partial:ty => $output:ty {
            |$this:pat_param, $index:pat_param, $item:pat_param, $other:pat_param| $start:expr,
            |$same:pat_param, $left:pat_param, $right:pat_param| $combine:expr,
            |$again:pat_param, $total:pat_param| $finish:expr,
        }
    )*) => {$(
        impl<$($generics)*> Reduction<T> for $name {
            type Partial = $partial;
            type Output = $output;
            $(const PAIRED: bool = $paired;)?

            #[inline(always)]
            fn start(&self, $index: usize, $item: T, $other: T) -> $partial {
                let $this = *self;
                $start
            }

            #[inline(always)]
            fn combine(&self, $left: $partial, $right: $partial) -> $partial {
                let $same = *self;
                $combine
            }

            #[inline(always)]
            fn finish(&self, $total: Option<$partial>) -> $output {
                let $again = *self;
                $finish
            }
        }
    )*};
}

macro_rules! markers {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Pod, Zeroable)]
        #[repr(C)]
        pub struct $name;
    )*};
}

markers!(Identity, Total, Least, Greatest, Dot, NormL1, NormL2, NormMax);

impl<T: Pod> Transform<T> for Identity {
    type Output = T;

    #[inline(always)]
    fn apply(&self, item: T) -> T {
        item
    }
}

/// A transform and then an operator. Its output is the bytes of an `Optional`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
#[expect(missing_debug_implementations, reason = "packed, over types that need not be `Debug`")]
pub struct Fold<F, O>(pub F, pub O);

/// How many items pass; `Any` and `All` give 1 or 0.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
#[expect(missing_debug_implementations, reason = "packed, over a type that need not be `Debug`")]
pub struct Tally<P> {
    pub predicate: P,
    pub question: u32,
}

pub const COUNT: u32 = 0;
pub const ANY: u32 = 1;
pub const ALL: u32 = 2;

/// Scales that keep a square from overflowing or vanishing (Blue, ACM TOMS 4(1), 1978).
pub trait Scales: Float {
    const SMALL: Self;
    const LARGE: Self;
    /// A power of two that brings a small value into range, and its inverse, which does so for a large one.
    const GROW: Self;
    const SHRINK: Self;

    fn magnitude(self) -> Self;
}

macro_rules! scales {
    ($($type:ty: $bias:literal << $shift:literal, $range:literal, $scale:literal;)*) => {$(
        impl Scales for $type {
            const SMALL: Self = Self::from_bits(($bias - $range) << $shift);
            const LARGE: Self = Self::from_bits(($bias + $range) << $shift);
            const GROW: Self = Self::from_bits(($bias + $scale) << $shift);
            const SHRINK: Self = Self::from_bits(($bias - $scale) << $shift);

            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
        }
    )*};
}

scales! {
    f32: 127 << 23, 42, 86;
    f64: 1023 << 52, 480, 600;
}

/// An item's square in the sum for its range: small, medium or large.
#[inline(always)]
fn scaled_square<T: Scales>(item: T) -> [T; 3] {
    let (zero, size) = (T::zeroed(), item.magnitude());
    let (small, large) = (size < T::SMALL, size > T::LARGE);
    let scaled = size.times(if small {
        T::GROW
    } else if large {
        T::SHRINK
    } else {
        T::from_index(1)
    });
    let square = scaled.times(scaled);
    [
        if small { square } else { zero },
        if small | large { zero } else { square },
        if large { square } else { zero },
    ]
}

/// A NaN is in the medium sum, which both of the other cases add in.
#[inline(always)]
fn unscaled_root<T: Scales>([small, medium, large]: [T; 3]) -> T {
    let shrunk = |sum: T| sum.times(T::SHRINK).times(T::SHRINK);
    if large > T::zeroed() {
        math::sqrt(large.plus(shrunk(medium))).times(T::GROW)
    } else if medium == T::zeroed() {
        math::sqrt(small).times(T::SHRINK)
    } else {
        math::sqrt(medium.plus(shrunk(small)))
    }
}

#[inline(always)]
fn later_if<T: Pod>(
    left: Indexed<T>,
    right: Indexed<T>,
    beats: impl Fn(T, T) -> bool,
) -> Indexed<T> {
    let ((i, a), (j, b)) = (left.into_pair(), right.into_pair());
    let (index, value) = if beats(b, a) { (j, b) } else { (i, a) };
    Indexed::new(index, value)
}

#[inline(always)]
fn or_zero<T: Zeroable>(total: Option<T>) -> T {
    total.unwrap_or(T::zeroed())
}

reductions! {
    impl[T, F: Transform<T>, O: Combine<F::Output> + Pod] Fold<F, O>, F::Output => Indexed<F::Output> {
        |Fold(transform, _), _, item, _| transform.apply(item),
        |Fold(_, op), left, right| op.combine(left, right),
        |_, total| encode(total.map(|total| (0, total))),
    }

    impl[T: Number] Total, T => T {
        |_, _, item, _| item,
        |_, left, right| left.plus(right),
        |_, total| or_zero(total),
    }

    impl[T: Key] Least, Indexed<T> => Indexed<T> {
        |_, index, item, _| Indexed::new(index, item),
        |_, left, right| later_if(left, right, T::is_less),
        |_, total| encode(total.map(Indexed::into_pair)),
    }

    impl[T: Key] Greatest, Indexed<T> => Indexed<T> {
        |_, index, item, _| Indexed::new(index, item),
        |_, left, right| later_if(left, right, T::is_greater),
        |_, total| encode(total.map(Indexed::into_pair)),
    }

    impl[T: Number] Dot, @paired true, T => T {
        |_, _, item, other| item.times(other),
        |_, left, right| left.plus(right),
        |_, total| or_zero(total),
    }

    impl[T: Scales] NormL1, T => T {
        |_, _, item, _| item.magnitude(),
        |_, left, right| left.plus(right),
        |_, total| or_zero(total),
    }

    impl[T: Scales] NormL2, [T; 3] => T {
        |_, _, item, _| scaled_square(item),
        |_, [a, b, c], [x, y, z]| [a.plus(x), b.plus(y), c.plus(z)],
        |_, total| unscaled_root(or_zero(total)),
    }

    // In the ascending order NaN comes last, so here it wins, as a norm should have it.
    impl[T: Scales] NormMax, T => T {
        |_, _, item, _| item.magnitude(),
        |_, left, right| if left.is_less(right) { right } else { left },
        |_, total| or_zero(total),
    }

    impl[T, P: Predicate<T>] Tally<P>, usize => usize {
        |Tally { predicate, question }, _, item, _| usize::from(predicate.test(item) != (question == ALL)),
        |_, left, right| left + right,
        |Tally { question, .. }, total| match (question, or_zero(total)) {
            (COUNT, count) => count,
            (ANY, count) => usize::from(count != 0),
            (_, failures) => usize::from(failures == 0),
        },
    }
}
