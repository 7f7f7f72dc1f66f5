//! Counting the bytes in use.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::reentry;
use crate::sync::{AtomicUsize, yield_now};
use crate::{Error, Result};

/// A request reserves its bytes before it goes upstream, so the limit is never passed. They count
/// as used only once it has succeeded, and only used bytes can cause a refusal.
#[derive(Debug, Default)]
pub(super) struct Meter {
    /// The used bytes, and those of the requests that are upstream now.
    reserved: AtomicUsize,
    used: AtomicUsize,
    peak: AtomicUsize,
}

/// Bytes that are given back if the upstream fails or panics.
struct Reservation<'a>(&'a AtomicUsize, usize);

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, AcqRel);
    }
}

impl Meter {
    /// Runs `allocate` with the bytes reserved. A request that would pass `limit` gets what
    /// `refusal` makes of the bytes in use.
    #[inline]
    pub(super) fn charge<T>(
        &self,
        bytes: usize,
        limit: usize,
        refusal: impl FnOnce(usize) -> Error,
        allocate: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let added_to = |total: usize| total.checked_add(bytes).filter(|&sum| sum <= limit);
        #[allow(deprecated, reason = "loom's atomics have no `try_update`")]
        while self.reserved.fetch_update(AcqRel, Acquire, added_to).is_err() {
            let used = self.used();
            if added_to(used).is_none() {
                return Err(refusal(used));
            }
            // Only requests that may yet fail are in the way.
            if !reentry::may_wait() {
                return Err(Error::RetryNotOutermost);
            }
            yield_now();
        }
        let reservation = Reservation(&self.reserved, bytes);
        let allocated = allocate()?;
        std::mem::forget(reservation);
        let used = self.used.fetch_add(bytes, AcqRel) + bytes;
        if used > self.peak() {
            self.peak.fetch_max(used, Relaxed);
        }
        Ok(allocated)
    }

    #[inline]
    pub(super) fn refund(&self, bytes: usize) {
        self.used.fetch_sub(bytes, AcqRel);
        self.reserved.fetch_sub(bytes, AcqRel);
    }

    pub(super) fn used(&self) -> usize {
        self.used.load(Acquire)
    }

    pub(super) fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }
}
