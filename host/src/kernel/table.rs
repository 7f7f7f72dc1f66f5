//! A table of things that are each loaded once.

use crate::Result;
use crate::sync::{Mutex, OnceLock, lock};

struct Entry<T> {
    loaded: OnceLock<T>,
    loading: Mutex<()>,
}

/// Indexed by numbers from 1 up. Row `r` has 2^r entries and never moves, so a hit takes no lock
/// and writes nothing.
pub(crate) struct Table<T> {
    rows: [OnceLock<Box<[Entry<T>]>>; 32],
}

impl<T> Table<T> {
    pub(crate) fn new() -> Self {
        Self { rows: std::array::from_fn(|_| OnceLock::new()) }
    }

    /// Threads that want the same number wait for one load. A failure is not remembered.
    #[inline]
    pub(crate) fn get(&self, number: usize, load: impl FnOnce() -> Result<T>) -> Result<&T> {
        let row = (number | 1).ilog2() as usize;
        let vacant = |_| Entry { loaded: OnceLock::new(), loading: Mutex::new(()) };
        let entries = self.rows[row].get_or_init(|| (0..1 << row).map(vacant).collect());
        let entry = &entries[number - (1 << row)];
        entry.loaded.get().map_or_else(|| entry.load(load), Ok)
    }
}

impl<T> Entry<T> {
    #[cold]
    fn load(&self, load: impl FnOnce() -> Result<T>) -> Result<&T> {
        let _alone = lock(&self.loading);
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let loaded = load()?;
        Ok(self.loaded.get_or_init(|| loaded))
    }
}
