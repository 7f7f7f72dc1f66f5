//! A queue of work on a device.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::backend::{Backend, RawStream};
use crate::memory::{MemoryInfo, MemoryResource};
use crate::status::{Status, StatusWord};
use crate::{Device, Event, Result};

/// Unlike a driver handle, never reused.
pub(crate) type StreamId = u64;

struct Inner {
    id: StreamId,
    device: Device,
    raw: RawStream,
    memory: Box<dyn MemoryResource>,
    status: Arc<Status>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.status.is_in_use() {
            // The word may go to another stream next, so nothing queued here may still write it.
            let _ = self.device.backend().stream_done(self.raw, true);
        }
        // SAFETY: this was the last handle. The driver lets queued work finish.
        unsafe { self.device.backend().destroy_stream(self.raw) }
    }
}

/// Work that runs in the order it was queued, with the memory resource that its buffers come from.
///
/// Clones are cheap and name the same queue, and any thread may use one. A buffer may be used on
/// any stream of its device: the library orders conflicting uses with events, and lets reads
/// overlap.
#[derive(Clone)]
pub struct Stream(Arc<Inner>);

impl Stream {
    pub(crate) fn new(device: Device, memory: Box<dyn MemoryResource>) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let raw = device.backend().create_stream()?;
        let status = Status::new(&device);
        Ok(Self(Arc::new(Inner {
            status,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            device,
            raw,
            memory,
        })))
    }

    /// The device it runs on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The resource that its buffers and scratch come from.
    #[inline]
    pub fn memory(&self) -> &dyn MemoryResource {
        &*self.0.memory
    }

    /// How much its resource has used, and how much is left.
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        MemoryInfo::of(self.memory())
    }

    /// Waits for everything queued so far, and reports any fault or bad data in it.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().stream_done(self.raw(), true)?;
        self.status().take()
    }

    /// Whether everything queued so far has finished.
    pub fn is_idle(&self) -> Result<bool> {
        self.backend().stream_done(self.raw(), false)
    }

    /// Marks the present end of the queue.
    pub fn record(&self) -> Result<Event> {
        Event::record(self, true)
    }

    /// Holds back later work on this stream until `event` has happened. The host does not wait.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.device().require_same(event.device(), "event")?;
        self.backend().stream_wait(self.raw(), event.raw())
    }

    /// The word through which algorithms report bad data, as a kernel argument.
    #[doc(hidden)]
    #[inline]
    pub fn status_word(&self) -> Result<StatusWord<'_>> {
        self.status().word()
    }

    #[inline]
    pub(crate) fn status(&self) -> &Arc<Status> {
        &self.0.status
    }

    pub(crate) fn id(&self) -> StreamId {
        self.0.id
    }

    #[inline]
    pub(crate) fn raw(&self) -> RawStream {
        self.0.raw
    }

    #[inline]
    pub(crate) fn backend(&self) -> &dyn Backend {
        self.device().backend()
    }
}

impl PartialEq for Stream {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Stream").field("device", self.device()).finish_non_exhaustive()
    }
}
