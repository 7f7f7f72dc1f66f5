//! What algorithms take: memory, perhaps with a length that is on the device.

use cuprim_device::grid::IndexFormat;

use crate::{AsView, AsViewMut, Pod, Scalar, View, ViewMut};

/// An algorithm's input: a buffer or a view, or a [`counted`] one.
pub trait Items: sealed::Items {
    /// What it holds.
    type Item: Pod;

    /// The memory, and its count, which is empty if all of it counts.
    #[doc(hidden)]
    fn parts(&self) -> (View<'_, Self::Item>, View<'_, usize>);
}

/// Like [`Items`], for an algorithm that works in place.
pub trait ItemsMut: Items {
    #[doc(hidden)]
    fn parts_mut(&mut self) -> (ViewMut<'_, Self::Item>, View<'_, usize>);
}

impl<V: AsView<Item: Pod>> Items for V {
    type Item = V::Item;

    fn parts(&self) -> (View<'_, V::Item>, View<'_, usize>) {
        (self.as_view(), View::default())
    }
}

impl<V: AsViewMut<Item: Pod>> ItemsMut for V {
    fn parts_mut(&mut self) -> (ViewMut<'_, V::Item>, View<'_, usize>) {
        (self.as_view_mut(), View::default())
    }
}

/// The start of some memory, whose length only the device knows. See [`counted`].
#[derive(Clone, Copy, Debug)]
pub struct Counted<'a, V> {
    memory: V,
    count: &'a Scalar<usize>,
}

/// The first `count` elements of `memory`, with no wait for the count.
///
/// The host checks lengths against the whole of `memory`, and outputs are written only as far as the
/// count. A count past the end is an error at the next wait.
///
/// ```
/// use cuprim::{Compare, Device, counted};
///
/// let stream = Device::emulated().stream()?;
/// let (slack, mut violated) = (stream.upload(&[2.0, -1.0, 0.5, -3.0])?, stream.alloc(4)?);
/// let count = cuprim::select(&stream, &mut violated, &slack, Compare::less(0.0))?;
/// let total = cuprim::sum(&stream, counted(&violated, &count))?;
/// assert_eq!(stream.get(&total)?, -4.0);
/// # Ok::<(), cuprim::Error>(())
/// ```
pub fn counted<V: AsView>(memory: V, count: &Scalar<usize>) -> Counted<'_, V> {
    Counted { memory, count }
}

impl<V: AsView<Item: Pod>> Items for Counted<'_, V> {
    type Item = V::Item;

    fn parts(&self) -> (View<'_, V::Item>, View<'_, usize>) {
        (self.memory.as_view(), self.count.as_view())
    }
}

impl<V: AsViewMut<Item: Pod>> ItemsMut for Counted<'_, V> {
    fn parts_mut(&mut self) -> (ViewMut<'_, V::Item>, View<'_, usize>) {
        (self.memory.as_view_mut(), self.count.as_view())
    }
}

mod sealed {
    pub trait Items {}

    impl<V: crate::AsView> Items for V {}
    impl<V> Items for super::Counted<'_, V> {}

    pub trait Index {
        const SIGNED: bool;
    }
}

/// A 32- or 64-bit integer, as an index or an offset. A negative one is out of range.
pub trait Index: Pod + sealed::Index {}

macro_rules! indices {
    ($($type:ty),*) => {$(
        impl sealed::Index for $type {
            const SIGNED: bool = <$type>::MIN != 0;
        }

        impl Index for $type {}
    )*};
}

indices!(i32, u32, i64, u64, isize, usize);

pub(super) fn index_words<I: Index>(indices: View<'_, I>) -> (View<'_, u32>, IndexFormat) {
    let format = IndexFormat { words: (size_of::<I>() / 4) as u32, signed: I::SIGNED.into() };
    (indices.cast().expect("an index is whole, aligned words"), format)
}
