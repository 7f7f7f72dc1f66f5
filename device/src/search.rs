//! Binary search.

use core::ops::Range;

use bytemuck::Pod;

use crate::arch::traced;
use crate::space::Space;
use crate::{Key, Span};

/// The first index in `range` for which `is_before` is false. Whatever it answers, the result lies
/// in the range or at its end.
#[inline(always)]
pub(crate) fn partition_point(
    range: Range<usize>,
    mut is_before: impl FnMut(usize) -> bool,
) -> usize {
    let Range { mut start, mut end } = range;
    while start < end {
        let middle = start + (end - start) / 2;
        (start, end) = if is_before(middle) { (middle + 1, end) } else { (start, middle) };
    }
    start
}

/// One thread's searches of a sorted span. Slices have `core`'s.
impl<T: Pod, S: Space> Span<'_, T, S> {
    /// The number of leading elements for which `is_before` holds, given that it holds for no later one.
    #[inline(always)]
    #[traced(within)]
    pub fn partition_point(self, mut is_before: impl FnMut(T) -> bool) -> usize {
        partition_point(0..self.len(), |index| is_before(self.get(index)))
    }

    /// The first position whose element is not less than `key`.
    #[inline(always)]
    #[traced(within)]
    pub fn lower_bound(self, key: T) -> usize
    where
        T: Key,
    {
        self.partition_point(|element| element.is_less(key))
    }

    /// The first position whose element is greater than `key`.
    #[inline(always)]
    #[traced(within)]
    pub fn upper_bound(self, key: T) -> usize
    where
        T: Key,
    {
        self.partition_point(|element| !key.is_less(element))
    }

    /// The first position of `key`, or as the error the position at which it would be inserted.
    #[inline(always)]
    #[traced(within)]
    pub fn binary_search(self, key: T) -> Result<usize, usize>
    where
        T: Key,
    {
        let at = self.lower_bound(key);
        if self.try_at(at).is_some_and(|slot| !key.is_less(slot.get())) { Ok(at) } else { Err(at) }
    }
}
