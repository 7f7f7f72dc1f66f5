//! The atomic word inside each lock type.

use core::cell::UnsafeCell;
use core::marker::PhantomData;

use super::LockSpace;
use crate::{Atomic, AtomicValue, arch};

/// It has no constructor, so a kernel only ever sees one that is in `S`.
#[derive(Debug)]
#[repr(transparent)]
pub(super) struct Word<S>(UnsafeCell<u64>, PhantomData<S>);

impl<S: LockSpace> Word<S> {
    pub(super) fn set(&mut self, value: u64) {
        *self.0.get_mut() = value;
    }

    pub(super) fn into_inner(self) -> u64 {
        self.0.into_inner()
    }

    #[inline(always)]
    pub(super) fn address(&self) -> usize {
        arch::to_address(S::MEMORY, self.0.get().cast())
    }

    /// The word, or its low half. A word is only ever used at one width.
    #[inline(always)]
    pub(super) fn atomic<T: AtomicValue>(&self) -> Atomic<'_, T> {
        // SAFETY: the word is in `S`, and a kernel only accesses it atomically.
        unsafe { Atomic::new(S::MEMORY, S::SCOPE, self.address()) }
    }
}
