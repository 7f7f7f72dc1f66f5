//! Capturing work once, and replaying it by one call.

mod recorder;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

pub(crate) use self::recorder::{Recorder, Recording};
use crate::backend::{Executable, Step};
use crate::buffer::{Allocation, Use};
use crate::{Result, Stream};

/// Launches, copies and zeroings from [`Stream::capture`], ready to be queued again and again.
///
/// It keeps alive the buffers, scratch and code that they use, so those may be dropped first, and
/// it may itself be dropped while a replay is queued.
pub struct Graph {
    // Fields drop in order: the driver's graph must go before the code that it names.
    executable: Option<Box<dyn Executable>>,
    steps: Vec<Step>,
    memory: Vec<(Allocation, bool)>,
    stream: Stream,
}

impl Stream {
    /// Records, rather than runs, what `work` queues on the stream that it is given. The result is
    /// the graph, and what `work` returned.
    ///
    /// Arguments are fixed as they are captured, so keep on the device whatever must change between
    /// replays. Buffers and scratch are allocated at once from this stream's resource, and hold
    /// nothing until a replay. A call that waits or involves the host is an
    /// [`Error::Capturing`](crate::Error::Capturing).
    ///
    /// Only the handle given to `work` records, and only until `work` returns. Every other handle
    /// on this stream goes on running work, on any thread.
    ///
    /// ```
    /// # use cuprim_host::{Device, Grid};
    /// # use cuprim_device::prelude::*;
    /// #[kernel(block = 32)]
    /// fn halve(_: &mut Block, mut values: Out<f32>) {
    ///     values.iter_mut().for_each(|(_, value)| *value /= 2.0);
    /// }
    ///
    /// let stream = Device::emulated().stream()?;
    /// let mut values = stream.upload(&[8.0, 16.0])?;
    /// let (step, ()) = stream.capture(|stream| stream.launch(halve, Grid(1), (&mut values,)))?;
    /// for _ in 0..3 {
    ///     step.replay()?;
    /// }
    /// assert_eq!(stream.download(&values)?, [1.0, 2.0]);
    /// # Ok::<(), cuprim_host::Error>(())
    /// ```
    pub fn capture<T>(&self, work: impl FnOnce(&Stream) -> Result<T>) -> Result<(Graph, T)> {
        self.require_running("another capture")?;
        let recorder = Arc::new(Recorder::default());
        let lent = self.with_recorder(Some(recorder.clone()));
        // A clone of the lent handle may outlive a panic, and must not go on recording.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&lent)));
        let recording = recorder.end();
        let output = outcome.unwrap_or_else(|panic| resume_unwind(panic))?;
        Graph::new(self, recording).map(|graph| (graph, output))
    }
}

impl Graph {
    fn new(stream: &Stream, Recording { steps, memory, .. }: Recording) -> Result<Self> {
        Ok(Self {
            executable: stream.backend().instantiate(&steps)?,
            steps,
            memory: memory.into_values().collect(),
            stream: stream.with_recorder(None),
        })
    }

    /// Queues the work on the stream that captured it, without waiting.
    ///
    /// A replay is ordered against every other use of the buffers that it captured, on any stream
    /// and from any thread, as one launch with all of them for arguments would be.
    pub fn replay(&self) -> Result<()> {
        let (stream, memory) = (&self.stream, self.memory.iter());
        stream.device().require_no_fault()?;
        let uses: Vec<_> =
            memory.map(|&(ref allocation, writes)| Some(Use { allocation, writes })).collect();
        // SAFETY: the graph holds the code and the memory, whose frees are ordered after this.
        stream.ordered(&uses, || unsafe {
            match &self.executable {
                Some(executable) => executable.enqueue(stream.raw()),
                None => {
                    let enqueue = |step: &Step| step.enqueue(stream.backend(), stream.raw());
                    self.steps.iter().try_for_each(enqueue)
                }
            }
        })
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Graph").field("steps", &self.steps.len()).finish_non_exhaustive()
    }
}
