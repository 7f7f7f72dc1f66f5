//! Host memory that the device can copy to and from by itself.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ptr::with_exposed_provenance_mut;

use bytemuck::Pod;

use super::transfer::{HOST_COPY, Transfer};
use super::{AsView, AsViewMut, assert_storable, extent, require_len};
use crate::memory::DevicePtr;
use crate::sync::{Mutex, lock};
use crate::{Device, Event, Result, Stream};

/// An array in page-locked host memory, for copies that do not wait.
///
/// It knows which copies of it are in flight, and waits for them when the host comes to use or drop
/// it. Making and dropping one are slow and may wait for the device, so keep it for reuse. It is not
/// charged to any memory resource.
///
/// ```
/// # use cuprim_host::Device;
/// let device = Device::emulated();
/// let (stream, mut staging) = (device.stream()?, device.pinned::<u32>(3)?);
/// let mut values = stream.alloc(3)?;
/// staging.as_mut_slice()?.copy_from_slice(&[1, 2, 3]);
/// stream.write_async(&mut values, &staging)?;
/// stream.zero(values.slice_mut(..1)?)?;
/// stream.read_async(&mut staging, &values)?;
/// // The host is free until here.
/// assert_eq!(staging.as_slice()?, [0, 2, 3]);
/// # Ok::<(), cuprim_host::Error>(())
/// ```
pub struct Pinned<T> {
    device: Device,
    address: usize,
    bytes: Option<NonZeroUsize>,
    len: usize,
    /// The end of the last copy into it.
    written: Option<Event>,
    /// The ends of the copies out of it since then.
    reads: Mutex<Vec<Event>>,
    marker: PhantomData<T>,
}

impl Device {
    /// Pinned host memory, filled with zeros.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        const { assert_storable::<T>() };
        self.require_no_fault()?;
        let bytes = extent(len, size_of::<T>())?;
        let allocate = |bytes: NonZeroUsize| self.backend().allocate_pinned(bytes.get());
        let address = bytes.map_or(Ok(DevicePtr::DANGLING.0), allocate)?;
        let (device, reads) = (self.clone(), Mutex::default());
        Ok(Pinned { device, address, bytes, len, written: None, reads, marker: PhantomData })
    }
}

impl<T: Pod> Pinned<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements, once any copy into them is done. It waits for that copy only, and reports any
    /// fault or bad data on its stream.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.device.require_no_fault()?;
        self.written.iter().try_for_each(Event::synchronize)?;
        // SAFETY: the memory is aligned and initialized, and another copy into it needs `&mut self`.
        Ok(unsafe { std::slice::from_raw_parts(self.pointer(), self.len) })
    }

    /// Like [`as_slice`](Self::as_slice), but also waits for the copies out of them.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.as_slice()?;
        let mut reads = lock(&self.reads);
        reads.iter().try_for_each(Event::synchronize)?;
        reads.clear();
        self.written = None;
        // SAFETY: as in `as_slice`, and no copy is in flight or can start during the borrow.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.pointer(), self.len) })
    }

    fn pointer(&self) -> *mut T {
        with_exposed_provenance_mut(self.address)
    }

    /// Checks a copy of `len` elements, and orders it after the last one into this memory.
    fn prepare(&self, stream: &Stream, len: usize) -> Result<()> {
        stream.require_running(HOST_COPY)?;
        stream.device().require_same(&self.device, "pinned memory")?;
        require_len(self.len, len)?;
        self.written.iter().try_for_each(|written| stream.wait(written))
    }
}

impl Stream {
    /// Queues a copy from pinned memory into equally long device memory. It does not wait.
    pub fn write_async<T: Pod>(
        &self,
        mut to: impl AsViewMut<Item = T>,
        from: &Pinned<T>,
    ) -> Result<()> {
        let (to, used) = to.as_view_mut().writing();
        from.prepare(self, to.len())?;
        let upload = Transfer::Upload { to: to.as_ptr().0, from: from.pointer().cast() };
        // SAFETY: both sides are this long, and the event keeps the host's unchanged until then.
        unsafe { self.transfer(upload, to, &[used]) }?;
        let done = self.mark_or_wait()?;
        let mut reads = lock(&from.reads);
        reads.retain(|read| read.is_done() != Ok(true));
        reads.push(done);
        Ok(())
    }

    /// Queues a copy from device memory into equally long pinned memory. It does not wait.
    pub fn read_async<T: Pod>(
        &self,
        to: &mut Pinned<T>,
        from: impl AsView<Item = T>,
    ) -> Result<()> {
        let from = from.as_view();
        to.prepare(self, from.len())?;
        lock(&to.reads).iter().try_for_each(|read| self.wait(read))?;
        let download = Transfer::Download { to: to.pointer().cast(), from: from.as_ptr().0 };
        // SAFETY: both sides are this long, and the event keeps the host away until then.
        unsafe { self.transfer(download, from, &[from.reading()]) }?;
        to.written = Some(self.mark_or_wait()?);
        lock(&to.reads).clear();
        Ok(())
    }

    /// Without its event, only a wait keeps a copy ahead of the host.
    fn mark_or_wait(&self) -> Result<Event> {
        Event::record(self, false)
            .inspect_err(|_| drop(self.backend().stream_done(self.raw(), true)))
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        let backend = self.device.backend();
        for copy in self.written.iter().chain(lock(&self.reads).iter()) {
            // An error means the device is lost, and then nothing is running.
            let _ = backend.event_done(copy.raw(), true);
        }
        if let Some(bytes) = self.bytes {
            // SAFETY: this was the only owner, and no copy is in flight.
            unsafe { backend.free_pinned(self.address, bytes.get()) }
        }
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Pinned<{}>[{}]", std::any::type_name::<T>(), self.len)
    }
}
