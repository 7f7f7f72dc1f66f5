//! The kernels that a device has loaded.

use std::sync::{Mutex, OnceLock, PoisonError};

use cuprim_device::abi::KernelInfo;

use super::Loaded;
use crate::{Device, Result};

#[derive(Default)]
struct Entry {
    loaded: OnceLock<Loaded>,
    loading: Mutex<()>,
}

/// Indexed by kernel number. Row `r` has 2^r entries and never moves, so a hit takes no lock and
/// writes nothing.
#[derive(Default)]
pub(crate) struct KernelTable {
    rows: [OnceLock<Box<[Entry]>>; 32],
}

impl KernelTable {
    #[inline]
    pub(crate) fn get(&self, device: &Device, info: &'static KernelInfo) -> Result<&Loaded> {
        let number = info.number();
        let row = (number | 1).ilog2() as usize;
        let entries =
            self.rows[row].get_or_init(|| (0..1 << row).map(|_| Entry::default()).collect());
        let entry = &entries[number - (1 << row)];
        entry.loaded.get().map_or_else(|| entry.load(device, info), Ok)
    }
}

impl Entry {
    /// Threads that want the same kernel wait for one load. A failure is not remembered.
    #[cold]
    fn load(&self, device: &Device, info: &'static KernelInfo) -> Result<&Loaded> {
        let _alone = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let code = device.backend().load(info)?;
        Ok(self.loaded.get_or_init(|| Loaded::new(code, info.path, Some(info))))
    }
}
