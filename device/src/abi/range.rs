//! What a range means, to a span in a kernel and to a view on the host.

use core::ops::{Bound, Range, RangeBounds};

/// The start and the end that `range` names among `len` elements. The caller checks them.
#[inline(always)]
pub fn resolve_range(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    start..end
}
