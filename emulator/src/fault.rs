//! Why a launch did not finish.

/// A thread that cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("thread {thread:?} of block {block:?} {what}")]
pub struct Fault {
    /// Its `blockIdx`.
    pub block: [u32; 3],
    /// Its `threadIdx`.
    pub thread: [u32; 3],
    /// What it did, as the rest of a sentence.
    pub what: String,
}
