//! Owned device memory, and the order among the streams that use it.
//!
//! The owning stream is the hub. It waits for a foreign write at once, and for foreign reads only
//! before the next write or the free, so readers on many streams run side by side. An allocation
//! that stays on its own stream costs no event and no lock.

use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use super::extent;
use crate::memory::DevicePtr;
use crate::queue::StreamId;
use crate::sync::{Mutex, MutexGuard, lock};
use crate::{Event, Result, Stream};

#[derive(Debug, Default)]
struct Visitors {
    /// A point in the owning stream that comes after the last write.
    written: Option<Event>,
    /// The end of each foreign stream's last read.
    reads: Vec<(StreamId, Event)>,
}

#[derive(Debug)]
pub struct Allocation {
    stream: Stream,
    pointer: DevicePtr,
    bytes: Option<NonZeroUsize>,
    visited: AtomicBool,
    visitors: Mutex<Visitors>,
}

impl Allocation {
    pub(crate) fn new(stream: &Stream, len: usize, element_size: usize) -> Result<Self> {
        let bytes = extent(len, element_size)?;
        let allocate = |bytes| stream.memory().allocate(bytes, stream);
        let pointer = bytes.map_or(Ok(DevicePtr::DANGLING), allocate)?;
        Ok(Self {
            stream: stream.clone(),
            pointer,
            bytes,
            visited: false.into(),
            visitors: Mutex::default(),
        })
    }

    #[inline]
    pub(crate) fn stream(&self) -> &Stream {
        &self.stream
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        self.pointer.0
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes.map_or(0, NonZeroUsize::get)
    }

    fn visitors(&self) -> MutexGuard<'_, Visitors> {
        lock(&self.visitors)
    }

    fn await_readers(&self, visitors: &mut Visitors) -> Result<()> {
        visitors.reads.iter().try_for_each(|(_, read)| self.stream.wait(read))?;
        visitors.reads.clear();
        Ok(())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if *self.visited.get_mut() && self.await_readers(&mut self.visitors()).is_err() {
            let _ = self.stream.backend().synchronize();
        }
        if let Some(bytes) = self.bytes {
            // SAFETY: every use is now ordered before this point in the owning stream.
            unsafe { self.stream.memory().deallocate(self.pointer, bytes, &self.stream) }
        }
    }
}

/// One operation's claim on an allocation.
#[derive(Clone, Copy, Debug)]
pub struct Use<'a> {
    pub(crate) allocation: &'a Allocation,
    pub(crate) writes: bool,
}

impl Use<'_> {
    #[inline]
    fn needs_ordering(self, stream: &Stream) -> bool {
        *stream != self.allocation.stream || (self.writes && self.allocation.visited.load(SeqCst))
    }

    fn before(self, stream: &Stream) -> Result<()> {
        let (allocation, home) = (self.allocation, &self.allocation.stream);
        stream.device().require_same(home.device(), "buffer")?;
        allocation.visited.store(true, SeqCst);
        let mut visitors = allocation.visitors();
        if self.writes {
            allocation.await_readers(&mut visitors)?;
            visitors.written = None;
        }
        if stream != home {
            let written = visitors.written.take().map_or_else(|| Event::record(home, false), Ok)?;
            stream.wait(visitors.written.insert(written))?;
        }
        Ok(())
    }

    fn after(self, stream: &Stream) -> Result<()> {
        let (mut visitors, home) = (self.allocation.visitors(), &self.allocation.stream);
        if self.writes {
            // Not only in `before`: a reader of another part may have recorded one in between.
            visitors.written = None;
        }
        if stream == home {
            return Ok(());
        }
        let done = Event::record(stream, false)?;
        if self.writes {
            return home.wait(&done);
        }
        let superseded = |(reader, read): &(StreamId, Event)| {
            *reader == stream.id() || read.is_done() == Ok(true)
        };
        visitors.reads.retain(|earlier| !superseded(earlier));
        visitors.reads.push((stream.id(), done));
        Ok(())
    }
}

impl Stream {
    /// Runs `enqueue`, ordered after every conflicting use of these allocations on other streams,
    /// and before every later one.
    #[inline]
    pub(crate) fn ordered(
        &self,
        uses: &[Option<Use>],
        enqueue: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let pending = || uses.iter().flatten().filter(|used| used.needs_ordering(self));
        pending().try_for_each(|used| used.before(self))?;
        let enqueued = enqueue();
        // Without its event, only a wait keeps the work ahead of a later free.
        let marked = pending()
            .try_for_each(|used| used.after(self))
            .inspect_err(|_| drop(self.backend().stream_done(self.raw(), true)));
        enqueued.and(marked)
    }
}
