//! The primitives behind the concurrent structures. `tests/models` compiles those structures'
//! files again with loom's in their place, so they take nothing else from this crate but `Error`.

pub(crate) use std::sync::atomic::AtomicUsize;
pub(crate) use std::sync::{Mutex, MutexGuard, OnceLock};
pub(crate) use std::thread::yield_now;

/// Ignores poison: no lock in this crate is held across a change that a panic could leave half made.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
