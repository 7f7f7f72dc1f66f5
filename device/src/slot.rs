//! One value that many threads may write.

use core::marker::PhantomData;

use bytemuck::Pod;

use crate::arch::traced;
use crate::space::{InGlobal, InShared, Space};
use crate::{Atomic, AtomicValue, arch};

/// One value in global memory. The host passes `&mut` a scalar.
pub type GlobalSlot<'a, T> = Slot<'a, T, InGlobal>;

/// One value in the block's shared memory. The host passes `()`. It starts with unspecified
/// contents; [`Block::init`](crate::Block::init) sets it.
pub type SharedSlot<'a, T> = Slot<'a, T, InShared>;

/// A single `T`, with the rules of a [`Span`](crate::Span).
#[derive(Clone, Copy, Debug)]
pub struct Slot<'a, T, S> {
    address: usize,
    marker: PhantomData<(&'a (), *mut T, S)>,
}

impl<'a, T: Pod, S: Space> Slot<'a, T, S> {
    /// # Safety
    /// As for a span of one element.
    #[inline(always)]
    pub(crate) unsafe fn new(address: usize) -> Self {
        Self { address, marker: PhantomData }
    }

    /// Reads the value.
    #[inline(always)]
    #[traced]
    pub fn get(self) -> T {
        // SAFETY: the promise made to `new`.
        unsafe { arch::load(S::MEMORY, self.address) }
    }

    /// Reads a value that the caller ignores unless something wrote it.
    #[inline(always)]
    #[traced]
    pub(crate) fn get_ignorable(self) -> T {
        // SAFETY: the promise made to `new`.
        unsafe { arch::load_ignorable(S::MEMORY, self.address) }
    }

    /// Writes the value.
    #[inline(always)]
    #[traced]
    pub fn set(self, value: T) {
        // SAFETY: the promise made to `new`.
        unsafe { arch::store(S::MEMORY, self.address, value) }
    }

    /// Atomic operations on the value, at the widest scope that can reach it within the device.
    #[inline(always)]
    pub fn atomic(self) -> Atomic<'a, T>
    where
        T: AtomicValue,
    {
        // SAFETY: the promise made to `new`.
        unsafe { Atomic::new(S::MEMORY, S::SCOPE, self.address) }
    }
}
