//! Loom's twin of the library's `sync`.

use std::sync::atomic::Ordering::{Acquire, Release};

use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicBool;
pub use loom::sync::atomic::AtomicUsize;
pub use loom::sync::{Mutex, MutexGuard};
pub use loom::thread::yield_now;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

pub fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    mutex.try_lock().ok()
}

/// Loom has none. This gives only what the standard one promises: one initializer runs, and whoever
/// sees the value sees what came before it.
pub struct OnceLock<T> {
    ready: AtomicBool,
    initializing: Mutex<()>,
    value: UnsafeCell<Option<T>>,
}

// SAFETY: the value is written once, before any other thread can reach it.
unsafe impl<T: Send + Sync> Sync for OnceLock<T> {}

impl<T> OnceLock<T> {
    pub fn new() -> Self {
        Self { ready: AtomicBool::new(false), initializing: Mutex::new(()), value: None.into() }
    }

    pub fn get(&self) -> Option<&T> {
        // SAFETY: the value never changes once it is ready, which loom checks.
        self.ready.load(Acquire).then(|| self.value.with(|value| unsafe { (*value).as_ref() }))?
    }

    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| {
            let _alone = lock(&self.initializing);
            if self.get().is_none() {
                // SAFETY: no other thread reads it before it is ready, or writes it under the lock.
                self.value.with_mut(|value| unsafe { *value = Some(make()) });
                self.ready.store(true, Release);
            }
            self.get().unwrap()
        })
    }
}
