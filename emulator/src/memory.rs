//! What an emulated thread tells the checker about memory. Each function panics outside a kernel.
//!
//! None of them makes the access. Where the access is a bug, the function does not return.

use std::ops::Range;
use std::panic::Location;

use crate::check::{Checker, Kind, Step};
use crate::finding::Checked;
use crate::site::{Site, blame};
use crate::{machine, thread};

/// An atomic operation that is about to take effect.
#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    /// False only for a store.
    pub reads: bool,
    /// False for a load and for a compare-and-swap that fails.
    pub writes: bool,
    /// Whether the word gets another value.
    pub changes: bool,
    /// Whether the read acquires.
    pub acquire: bool,
    /// Whether the write releases.
    pub release: bool,
    /// Whether its scope is only the block.
    pub block_scope: bool,
}

/// How a kernel holds a parameter's memory.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    /// The type of its elements.
    pub element: &'static str,
    /// Their size.
    pub element_bytes: usize,
    /// Whether it is a plain reference, whose reads the emulator does not see.
    pub read_only: bool,
}

/// What a thread does with a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockEvent {
    /// It is about to join the queue.
    Queued,
    /// It has the lock.
    Taken,
    /// It is about to let go.
    Released,
}

#[inline]
fn check(site: Site, check: impl FnOnce(&mut Checker, Step) -> Checked) {
    let stopped = machine::with(|machine| {
        if machine.checker.is_none() || machine.is_unwinding() {
            return false;
        }
        machine.check_step(blame(site), check);
        machine.finding.is_some()
    });
    if stopped {
        thread::yield_now();
    }
}

/// A span's read. With `ignorable`, the value is not used unless something wrote it.
#[track_caller]
pub fn load(bytes: Range<usize>, ignorable: bool) {
    thread::step();
    check(Location::caller(), |checker, step| checker.load(step, bytes, ignorable));
}

/// A span's write of `value`.
///
/// # Safety
/// The bytes at `address` can be read, unless they stray from a buffer or from shared memory.
#[track_caller]
pub unsafe fn store(address: usize, value: &[u8]) {
    thread::step();
    // SAFETY: the caller's promise.
    check(Location::caller(), |checker, step| unsafe { checker.store(step, address, value) });
}

/// Lets other threads run before an atomic operation, and checks that its word may be read.
#[track_caller]
pub fn approach(word: Range<usize>) {
    thread::yield_now();
    check(Location::caller(), |checker, step| checker.approach(step, word));
}

/// An atomic operation on the word that [`approach`] was just given.
#[track_caller]
pub fn atomic(word: Range<usize>, operation: Atomic) {
    check(Location::caller(), |checker, step| checker.atomic(step, word, operation));
}

/// An acquire-release fence.
#[track_caller]
pub fn fence(block_scope: bool) {
    thread::step();
    check(Location::caller(), |checker, step| {
        checker.fence(step, block_scope);
        Ok(())
    });
}

/// A reference is handed out. That counts as the access, since its uses cannot be seen.
#[track_caller]
pub fn borrow(bytes: Range<usize>, mutable: bool) {
    let kind = if mutable { Kind::Write } else { Kind::Read };
    check(Location::caller(), |checker, step| checker.borrow(step, bytes, kind));
}

/// The launch is going to read all of these bytes through a plain reference.
#[track_caller]
pub fn will_read(bytes: Range<usize>) {
    check(Location::caller(), |checker, step| checker.will_read(step, bytes));
}

/// A parameter is bound to these bytes.
#[track_caller]
pub fn bind(bytes: Range<usize>, parameter: Parameter) {
    check(Location::caller(), |checker, step| checker.bind(step, bytes, parameter));
}

/// A span is made from a raw pointer.
#[track_caller]
pub fn adopt(bytes: Range<usize>) {
    check(Location::caller(), |checker, step| checker.adopt(step, bytes));
}

/// A span gives out its raw pointer.
#[track_caller]
pub fn expose(bytes: Range<usize>) {
    check(Location::caller(), |checker, step| checker.expose(step, bytes));
}

/// Something happens to the lock whose word is at `address`.
#[track_caller]
pub fn lock(address: usize, event: LockEvent) {
    check(Location::caller(), |checker, step| {
        checker.lock(step, address, event);
        Ok(())
    });
}
