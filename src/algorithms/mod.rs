//! The host side of the device-wide algorithms.
//!
//! Each checks its arguments and takes all its scratch before its first launch, so an error leaves
//! every output as it was.

mod items;
mod movement;
mod reduce;
mod scan;
mod segmented;
mod select;
mod sort;
mod top_k;

use cuprim_host::__private::{StatusWord, require_len, status_word};
pub use items::{Counted, Index, Items, ItemsMut, counted};
pub use movement::{copy, fill, gather, map, scatter, sequence};
pub use reduce::{
    all, any, argmax, argmin, count, dot, map_reduce, max, min, norm_l1, norm_l2, norm_max, reduce,
    sum,
};
pub use scan::{exclusive_scan, inclusive_scan};
pub use segmented::segmented_reduce;
pub use select::{partition, select};
pub use sort::{argsort, sort, sort_pairs};
pub use top_k::{top_k, top_k_rows};

use crate::memory::KIB;
use crate::{Error, Pod, Result, Scalar, Stream};

/// Which keys come first in a sort or a top-k. NaN comes last in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The least first.
    Ascending,
    /// The greatest first.
    Descending,
}

impl Order {
    fn descending(self) -> u32 {
        (self == Self::Descending).into()
    }
}

trait HasStatus {
    /// The argument through which an algorithm's kernels report bad data.
    fn status_word(&self) -> Result<StatusWord<'_>>;
}

impl HasStatus for Stream {
    #[inline]
    fn status_word(&self) -> Result<StatusWord<'_>> {
        // SAFETY: an algorithm launches on one stream, and its kernels write the word atomically.
        unsafe { status_word(self) }
    }
}

/// The shared memory that a tile may take if four blocks are to share a multiprocessor. With fewer,
/// nothing reads from memory while a tile waits for those before it.
fn tile_bytes(stream: &Stream) -> usize {
    /// What the driver and the collectives add to each block.
    const OVERHEAD: usize = 2 * KIB;
    let limits = stream.device().limits();
    (limits.shared_per_multiprocessor / 4).min(limits.max_shared_per_block).saturating_sub(OVERHEAD)
}

fn require_32_bit_indices(algorithm: &'static str, len: usize) -> Result<()> {
    let limit = u32::MAX as usize;
    if len <= limit { Ok(()) } else { Err(Error::TooManyElements { algorithm, len, limit }) }
}

fn unwritten_scalar<T: Pod>(stream: &Stream) -> Result<Scalar<T>> {
    stream.alloc(1)?.try_into()
}
