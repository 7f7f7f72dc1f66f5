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

    #[inline]
    pub(crate) fn get(&self, number: usize) -> Option<&T> {
        let (row, column) = place(number);
        self.rows.get(row)?.get()?.get(column)?.loaded.get()
    }

    /// Threads that want the same number wait for one load. A failure is not remembered.
    pub(crate) fn get_or_load(
        &self,
        number: usize,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<&T> {
        let (row, column) = place(number);
        let vacant = |_| Entry { loaded: OnceLock::new(), loading: Mutex::new(()) };
        let entry = &self.rows[row].get_or_init(|| (0..1 << row).map(vacant).collect())[column];
        let _alone = lock(&entry.loading);
        if let Some(loaded) = entry.loaded.get() {
            return Ok(loaded);
        }
        let loaded = load()?;
        Ok(entry.loaded.get_or_init(|| loaded))
    }
}

#[inline]
fn place(number: usize) -> (usize, usize) {
    let row = (number | 1).ilog2() as usize;
    (row, number - (1 << row))
}
