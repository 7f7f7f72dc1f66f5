//! Work that has been written down rather than queued.

use std::mem::MaybeUninit;
use std::sync::Arc;

use super::{Backend, Code, RawLaunch, RawShape, RawStream};
use crate::Result;

/// One node of a graph. Its sizes are not zero.
pub(crate) enum Step {
    Launch(SavedLaunch),
    Copy { to: usize, from: usize, bytes: usize },
    Zero { to: usize, bytes: usize },
}

/// A launch that owns its arguments, and keeps its code loaded.
pub(crate) struct SavedLaunch {
    pub(crate) code: Arc<dyn Code>,
    pub(crate) shape: RawShape,
    pub(crate) arguments: Vec<Box<[MaybeUninit<u8>]>>,
}

impl SavedLaunch {
    /// What [`RawLaunch::arguments`] points to.
    pub(crate) fn pointers(&self) -> Vec<*const u8> {
        self.arguments.iter().map(|argument| argument.as_ptr().cast()).collect()
    }
}

impl Step {
    /// # Safety
    /// The memory that it names stays valid until the stream has done the work.
    pub(crate) unsafe fn enqueue(&self, backend: &dyn Backend, stream: RawStream) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match *self {
                Self::Copy { to, from, bytes } => backend.copy(stream, to, from, bytes),
                Self::Zero { to, bytes } => backend.zero(stream, to, bytes),
                Self::Launch(ref saved) => {
                    let (shape, pointers) = (saved.shape, saved.pointers());
                    saved.code.launch(RawLaunch { stream, shape, arguments: pointers.as_ptr() })
                }
            }
        }
    }
}

/// Steps that the back end queues, in order, by one call. It may be dropped while they run.
pub(crate) trait Executable: Send + Sync {
    /// # Safety
    /// As for [`Step::enqueue`], and the steps' code stays loaded as long.
    unsafe fn enqueue(&self, stream: RawStream) -> Result<()>;
}
