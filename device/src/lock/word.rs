//! The atomic word inside each lock type.

use core::cell::UnsafeCell;
use core::marker::PhantomData;

use super::LockSpace;
use crate::{Atomic, AtomicValue, arch};

#[derive(Debug)]
#[repr(transparent)]
pub(super) struct Word<S>(UnsafeCell<u64>, PhantomData<S>);

impl<S: LockSpace> Word<S> {
    /// # Safety
    /// The word is not used until it has been moved into `S`.
    pub(super) unsafe fn new(value: u64) -> Self {
        Self(UnsafeCell::new(value), PhantomData)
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
        // SAFETY: the word is in `S`, as promised to `new`, and is only accessed atomically.
        unsafe { Atomic::new(S::MEMORY, S::SCOPE, self.address()) }
    }
}
