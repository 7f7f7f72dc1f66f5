//! How an algorithm tells the host of bad data, without a trap.

use crate::abi::{Entry, Facts, Param};
use crate::param::Status;
use crate::{GlobalSlot, Scope};

/// Something wrong in device memory, which the host could not have checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataError {
    /// An index given to a gather or a scatter is out of range.
    Index = 1,
    /// Segment offsets fall, or pass the end of the input.
    Offsets,
    /// A count is greater than the length of the memory it counts.
    Count,
    /// A count is less than top-k's `k`.
    TooFew,
}

impl DataError {
    #[doc(hidden)]
    pub fn from_code(code: u32) -> Option<Self> {
        [Self::Index, Self::Offsets, Self::Count, Self::TooFew]
            .into_iter()
            .find(|&error| error as u32 == code)
    }
}

/// The stream's status word, in host memory. The host's threads use it at the same time, so it
/// allows nothing but an atomic store.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a>(GlobalSlot<'a, u32>);

#[inline(always)]
pub(super) fn report(status: Report, error: DataError) {
    status.0.atomic().scoped(Scope::System).store(error as u32);
}

// SAFETY: its kind lends one word, as a slot's does.
unsafe impl Param for Report<'_> {
    type Kind = Status;
    type Bound<'a> = Report<'a>;
    const FACTS: Facts = Facts::named("status");

    #[inline(always)]
    unsafe fn bind<'a>(pointer: *mut u32, (): (), entry: &mut Entry<'a>) -> Report<'a> {
        // SAFETY: the caller's promise.
        Report(unsafe { GlobalSlot::<u32>::bind(pointer, (), entry) })
    }
}
