//! A setting that only rises.

use std::sync::atomic::Ordering::{Acquire, Release};

use crate::Result;
use crate::sync::{AtomicUsize, Mutex, lock};

/// Mirrors a limit that the back end can set but not raise.
pub(super) struct HighWater {
    level: AtomicUsize,
    /// Two setters must not cross, or the lower might come last.
    raising: Mutex<()>,
}

impl HighWater {
    pub(super) fn new(level: usize) -> Self {
        Self { level: AtomicUsize::new(level), raising: Mutex::new(()) }
    }

    /// The back end's limit is at least this, now and from now on.
    #[inline]
    pub(super) fn get(&self) -> usize {
        self.level.load(Acquire)
    }

    /// Calls `set` unless the level is already that high. A failure changes nothing.
    pub(super) fn raise(&self, level: usize, set: impl FnOnce(usize) -> Result<()>) -> Result<()> {
        let _alone = lock(&self.raising);
        if level > self.get() {
            set(level)?;
            self.level.store(level, Release);
        }
        Ok(())
    }
}
