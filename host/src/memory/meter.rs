//! Counting the bytes in use.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use super::{ALIGNMENT, DevicePtr, Usage};
use crate::{Error, Result};

#[derive(Debug, Default)]
pub(super) struct Meter {
    used: AtomicUsize,
    peak: AtomicUsize,
}

impl Meter {
    /// Runs `allocate` with the bytes charged, and refunds them if it fails. A request that would
    /// pass `limit` is never charged at all, and gets what `refusal` makes of the bytes in use.
    pub(super) fn charge(
        &self,
        bytes: usize,
        limit: usize,
        refusal: impl FnOnce(usize) -> Error,
        allocate: impl FnOnce() -> Result<DevicePtr>,
    ) -> Result<DevicePtr> {
        let with_charge = |used: usize| {
            used.checked_add(bytes.checked_next_multiple_of(ALIGNMENT)?).filter(|&sum| sum <= limit)
        };
        let before = self.used.fetch_update(AcqRel, Acquire, with_charge).map_err(refusal)?;
        let pointer = allocate().inspect_err(|_| self.refund(bytes))?;
        self.peak.fetch_max(before + bytes.next_multiple_of(ALIGNMENT), Relaxed);
        Ok(pointer)
    }

    pub(super) fn refund(&self, bytes: usize) {
        self.used.fetch_sub(bytes.next_multiple_of(ALIGNMENT), AcqRel);
    }

    pub(super) fn usage(&self) -> Usage {
        Usage::new(self.used.load(Acquire), self.peak.load(Relaxed))
    }
}
