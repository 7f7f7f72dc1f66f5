//! Scoped atomic operations and fences.

use core::marker::PhantomData;
use core::sync::atomic::Ordering;

use crate::Number;
use crate::arch::{self, Memory, Order, Scope, Target, Update, traced};

/// A 32- or 64-bit integer or float.
pub trait AtomicValue: Number {
    #[doc(hidden)]
    const ADD: Update;
    /// The instructions for min and max, where the hardware has them.
    #[doc(hidden)]
    const MIN_MAX: Option<(Update, Update)>;
    #[doc(hidden)]
    fn to_word(self) -> u64;
    #[doc(hidden)]
    fn from_word(word: u64) -> Self;
    #[doc(hidden)]
    fn negated(self) -> Self;
}

/// A 32- or 64-bit integer.
pub trait AtomicInteger: AtomicValue {}

macro_rules! atomic_value {
    ($type:ty, $bits:ty, $add:ident, $min_max:expr, $negated:expr) => {
        impl AtomicValue for $type {
            const ADD: Update = Update::$add;
            const MIN_MAX: Option<(Update, Update)> = $min_max;

            #[inline(always)]
            fn to_word(self) -> u64 {
                crate::bits::cast::<Self, $bits>(self) as u64
            }

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                crate::bits::cast(word as $bits)
            }

            #[inline(always)]
            fn negated(self) -> Self {
                $negated(self)
            }
        }
    };
}

macro_rules! atomic_integers {
    ($min:ident, $max:ident, $($type:ty: $bits:ty),*) => {$(
        atomic_value!($type, $bits, Add, Some((Update::$min, Update::$max)), <$type>::wrapping_neg);
        impl AtomicInteger for $type {}
    )*};
}

atomic_integers!(MinUnsigned, MaxUnsigned, u32: u32, u64: u64, usize: usize);
atomic_integers!(MinSigned, MaxSigned, i32: u32, i64: u64, isize: usize);
atomic_value!(f32, u32, AddFloat, None, core::ops::Neg::neg);
atomic_value!(f64, u64, AddFloat, None, core::ops::Neg::neg);

/// Atomic access to one element of a span or slot.
///
/// Operations are relaxed unless [`ordered`](Self::ordered) says otherwise, as in CUDA C++. The
/// scope is the device for global memory and the block for a block's own memory, unless
/// [`scoped`](Self::scoped) says otherwise. Each `fetch_` method returns the value it replaced.
///
/// ```
/// # use cuprim_device::prelude::*;
/// use core::sync::atomic::Ordering;
///
/// #[kernel]
/// fn publish(block: &mut Block, results: Global<f32>, finished: GlobalSlot<u32>) {
///     results.set(block.grid_rank(), 1.0);
///     finished.atomic().ordered(Ordering::Release).fetch_add(1);
/// }
///
/// let stream = cuprim::Device::emulated().stream()?;
/// let (mut results, mut finished) = (stream.alloc(64)?, stream.scalar(0)?);
/// stream.launch(publish, cuprim::Grid(2).block(32), (&mut results, &mut finished))?;
/// assert_eq!(stream.get(&finished)?, 64);
/// # Ok::<(), cuprim::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Atomic<'a, T> {
    target: Target,
    ordering: Ordering,
    marker: PhantomData<(&'a (), *mut T)>,
}

impl<T: AtomicValue> Atomic<'_, T> {
    /// # Safety
    /// `address` is an aligned, writable `T` in `memory`, with no references to it.
    #[inline(always)]
    pub(crate) unsafe fn new(memory: Memory, scope: Scope, address: usize) -> Self {
        let target = Target { memory, scope, address, wide: size_of::<T>() == 8 };
        Self { target, ordering: Ordering::Relaxed, marker: PhantomData }
    }

    /// Sets the threads among which operations are atomic.
    #[inline(always)]
    pub fn scoped(self, scope: Scope) -> Self {
        Self { target: Target { scope, ..self.target }, ..self }
    }

    /// Sets the memory ordering. A load takes only its acquire half, a store its release half.
    #[inline(always)]
    pub fn ordered(self, ordering: Ordering) -> Self {
        Self { ordering, ..self }
    }

    /// The instruction's ordering, after any fence that must come before it.
    #[inline(always)]
    fn begin(self) -> Order {
        match self.ordering {
            Ordering::Relaxed => Order::Relaxed,
            Ordering::Acquire => Order::Acquire,
            Ordering::Release => Order::Release,
            Ordering::AcqRel => Order::AcqRel,
            _ => {
                arch::fence(self.target.scope, true);
                Order::AcqRel
            }
        }
    }

    #[inline(always)]
    #[traced]
    fn update(self, update: Update, value: T) -> T {
        // SAFETY: the promise made to `new`.
        T::from_word(unsafe {
            arch::atomic_update(self.target, update, value.to_word(), self.begin())
        })
    }

    /// Reads the value.
    #[inline(always)]
    #[traced]
    pub fn load(self) -> T {
        let acquire = matches!(self.begin(), Order::Acquire | Order::AcqRel);
        // SAFETY: the promise made to `new`.
        T::from_word(unsafe { arch::atomic_load(self.target, acquire) })
    }

    /// Writes the value.
    #[inline(always)]
    #[traced]
    pub fn store(self, value: T) {
        let release = matches!(self.begin(), Order::Release | Order::AcqRel);
        // SAFETY: the promise made to `new`.
        unsafe { arch::atomic_store(self.target, value.to_word(), release) }
    }

    /// Writes the value and returns the old one.
    #[inline(always)]
    #[traced]
    pub fn swap(self, value: T) -> T {
        self.update(Update::Swap, value)
    }

    /// Writes `new` if the value has the bits of `expected`. Either way, returns what was there.
    #[inline(always)]
    #[traced]
    pub fn compare_exchange(self, expected: T, new: T) -> Result<T, T> {
        let expected = expected.to_word();
        // SAFETY: the promise made to `new`.
        let old =
            unsafe { arch::compare_and_swap(self.target, expected, new.to_word(), self.begin()) };
        if old == expected { Ok(T::from_word(old)) } else { Err(T::from_word(old)) }
    }

    /// Applies `change` until it takes effect or returns `None`, and returns what it was given.
    #[inline(always)]
    #[traced(within)]
    pub fn fetch_update(self, mut change: impl FnMut(T) -> Option<T>) -> Result<T, T> {
        let mut old = self.load();
        while let Some(new) = change(old) {
            match self.compare_exchange(old, new) {
                Ok(_) => return Ok(old),
                Err(seen) => old = seen,
            }
        }
        Err(old)
    }

    /// Adds. Integers wrap. On a GPU, `f32` in global memory flushes subnormals to zero.
    #[inline(always)]
    #[traced]
    pub fn fetch_add(self, value: T) -> T {
        self.update(T::ADD, value)
    }

    /// Subtracts, with the rules of [`fetch_add`](Self::fetch_add).
    #[inline(always)]
    #[traced]
    pub fn fetch_sub(self, value: T) -> T {
        self.fetch_add(value.negated())
    }

    /// Keeps the lesser in [`Key`](crate::Key)'s order: any number replaces NaN.
    #[inline(always)]
    #[traced(within)]
    pub fn fetch_min(self, value: T) -> T {
        match T::MIN_MAX {
            Some((min, _)) => self.update(min, value),
            None => self.replace_if(value, T::is_less),
        }
    }

    /// Keeps the greater in [`Key`](crate::Key)'s order: any number replaces NaN.
    #[inline(always)]
    #[traced(within)]
    pub fn fetch_max(self, value: T) -> T {
        match T::MIN_MAX {
            Some((_, max)) => self.update(max, value),
            None => self.replace_if(value, T::is_greater),
        }
    }

    #[inline(always)]
    fn replace_if(self, value: T, beats: impl Fn(T, T) -> bool) -> T {
        // A release has no effect without a write, so a loser writes back what it found.
        let must_write = !matches!(self.ordering, Ordering::Relaxed | Ordering::Acquire);
        let change = |old| if beats(value, old) { Some(value) } else { must_write.then_some(old) };
        let (Ok(old) | Err(old)) = self.fetch_update(change);
        old
    }
}

impl<T: AtomicInteger> Atomic<'_, T> {
    /// Bitwise and.
    #[inline(always)]
    #[traced]
    pub fn fetch_and(self, value: T) -> T {
        self.update(Update::And, value)
    }

    /// Bitwise or.
    #[inline(always)]
    #[traced]
    pub fn fetch_or(self, value: T) -> T {
        self.update(Update::Or, value)
    }

    /// Bitwise exclusive or.
    #[inline(always)]
    #[traced]
    pub fn fetch_xor(self, value: T) -> T {
        self.update(Update::Xor, value)
    }
}

/// Orders this thread's accesses as the threads in `scope` see them. `SeqCst` is CUDA's
/// `__threadfence`; the weaker orderings are an acquire-release fence, and `Relaxed` is nothing.
#[inline(always)]
pub fn fence(ordering: Ordering, scope: Scope) {
    if ordering != Ordering::Relaxed {
        arch::fence(scope, ordering == Ordering::SeqCst);
    }
}

/// Suspends the thread for between zero and twice `nanoseconds`, and at most about a millisecond.
#[inline(always)]
pub fn sleep(nanoseconds: u32) {
    arch::sleep(nanoseconds);
}
