//! How each type in the signature of a hook or a fragment crosses the call.

use bytemuck::Pod;

use super::{Access, ReadMany, Type};
use crate::{Global, Shared};

/// A slice or a span, laid out as the C++ prelude's.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Extent {
    pub address: usize,
    pub len: usize,
}

/// Stands for `bool`, which coherence rules out beside every `Pod`.
#[derive(Debug)]
pub enum Boolean {}

/// # Safety
/// `TYPE` describes `Raw`, and `from_raw` reaches only what `into_raw` lent.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a hook or a fragment",
    note = "a parameter is a `Pod` value, `bool`, `&[T]`, `Global<T>` or `Shared<T>`"
)]
pub unsafe trait Passed {
    type Raw: Copy;
    /// `Self`, with the call's lifetime.
    type Bound<'a>;
    const TYPE: Type;

    fn into_raw(value: Self::Bound<'_>) -> Self::Raw;

    /// # Safety
    /// `raw` came from `into_raw` or is as good, and stays so while `call` is borrowed.
    unsafe fn from_raw(raw: Self::Raw, call: &()) -> Self::Bound<'_>;
}

/// What a hook or a fragment can return, and a constant can be: a type that borrows nothing.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a constant or be returned: it is neither `Pod` nor `bool`"
)]
pub trait Returned: Passed {}

impl<T: Pod> Returned for T {}
impl Returned for Boolean {}

// SAFETY: any bytes are a valid `Pod`.
unsafe impl<T: Pod> Passed for T {
    type Raw = T;
    type Bound<'a> = T;
    const TYPE: Type = {
        assert!(size_of::<T>() > 0, "a zero-sized value cannot be passed; leave it out");
        assert!(align_of::<T>() <= 8, "a value that is passed is aligned to at most 8 bytes");
        Type::of::<T>(Access::Value)
    };

    #[inline(always)]
    fn into_raw(value: T) -> T {
        value
    }

    #[inline(always)]
    unsafe fn from_raw(raw: T, _: &()) -> T {
        raw
    }
}

// SAFETY: any byte gives a valid `bool`.
unsafe impl Passed for Boolean {
    type Raw = u8;
    type Bound<'a> = bool;
    const TYPE: Type = Type::of::<bool>(Access::Value);

    #[inline(always)]
    fn into_raw(value: bool) -> u8 {
        value.into()
    }

    #[inline(always)]
    unsafe fn from_raw(raw: u8, _: &()) -> bool {
        raw != 0
    }
}

// SAFETY: the same slice comes out as went in.
unsafe impl<T: Pod> Passed for ReadMany<T> {
    type Raw = Extent;
    type Bound<'a> = &'a [T];
    const TYPE: Type = Type::of::<T>(Access::Slice);

    #[inline(always)]
    fn into_raw(slice: &[T]) -> Extent {
        Extent { address: slice.as_ptr().expose_provenance(), len: slice.len() }
    }

    #[inline(always)]
    unsafe fn from_raw(raw: Extent, _: &()) -> &[T] {
        let start = core::ptr::with_exposed_provenance(raw.address);
        // SAFETY: the caller's promise.
        unsafe { core::slice::from_raw_parts(start, raw.len) }
    }
}

macro_rules! spans {
    ($($span:ident),*) => {$(
        // SAFETY: the same span comes out as went in.
        unsafe impl<T: Pod> Passed for $span<'_, T> {
            type Raw = Extent;
            type Bound<'a> = $span<'a, T>;
            const TYPE: Type = Type::of::<T>(Access::$span);

            #[inline(always)]
            fn into_raw(span: $span<T>) -> Extent {
                Extent { address: span.address(0), len: span.len() }
            }

            #[inline(always)]
            unsafe fn from_raw(raw: Extent, _: &()) -> $span<'_, T> {
                // SAFETY: the caller's promise.
                unsafe { $span::new(raw.address, raw.len) }
            }
        }
    )*};
}

spans!(Global, Shared);
