//! Keeps a [`Retry`](super::Retry)'s handler from waiting for the request that called it.
//!
//! A limit or a pool makes some requests wait for one that is upstream. A handler that runs beneath
//! either holds such a request up, so it may not wait in turn.

use std::cell::Cell;
use std::thread::LocalKey;

thread_local! {
    /// Whether this thread has a request upstream of a limit or a pool.
    static AWAITED: Cell<bool> = const { Cell::new(false) };
    /// While this thread runs a handler, whether that may wait.
    static HANDLER: Cell<Option<bool>> = const { Cell::new(None) };
}

#[inline]
fn with_value<V: Copy, T>(
    key: &'static LocalKey<Cell<V>>,
    value: V,
    work: impl FnOnce() -> T,
) -> T {
    struct Restore<'a, V: Copy>(&'a Cell<V>, V);
    impl<V: Copy> Drop for Restore<'_, V> {
        #[inline]
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }
    key.with(|cell| {
        let _restore = Restore(cell, cell.replace(value));
        work()
    })
}

/// Makes an upstream request that other requests may be waiting for.
#[inline]
pub(super) fn awaited<T>(request: impl FnOnce() -> T) -> T {
    with_value(&AWAITED, true, request)
}

/// Whether `handler` says to ask again. It is not run for a request that a handler made.
pub(super) fn handle(handler: impl FnOnce() -> bool) -> bool {
    HANDLER.get().is_none() && with_value(&HANDLER, Some(!AWAITED.get()), handler)
}

pub(super) fn may_wait() -> bool {
    HANDLER.get() != Some(false)
}
