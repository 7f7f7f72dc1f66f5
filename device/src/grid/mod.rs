//! The bodies of the device-wide algorithms, and what their host side needs to know of them.
//! Nothing here is stable: use the algorithms through `cuprim`, and instantiate them with the macros.
//!
//! No body assumes that blocks start in order, and none traps on its data: a bad index, offset or
//! count is skipped and reported through [`Report`].
#![allow(clippy::too_many_arguments, clippy::needless_range_loop)]

pub mod instances;
mod lookback;
mod macros;
pub mod map;
pub mod reduce;
pub mod reductions;
mod report;
pub mod scan;
pub mod segmented;
pub mod select;
pub mod sort;
mod tile;
pub mod top_k;

use bytemuck::{Pod, Zeroable};
use report::report;
pub use report::{DataError, Report};

use crate::arch::{tell, traced};

/// The part of `items` that `count` covers. With no count, that is all of it.
#[inline(always)]
#[traced]
fn counted<'a, T>(items: &'a [T], count: &[usize], status: Report) -> &'a [T] {
    let items = &items[..counted_len(items.len(), count, status).min(items.len())];
    tell::will_read(items);
    items
}

#[inline(always)]
fn counted_len(len: usize, count: &[usize], status: Report) -> usize {
    match count.first() {
        Some(&count) if count > len => {
            report(status, DataError::Count);
            len
        }
        count => count.copied().unwrap_or(len),
    }
}

/// How to read indices of any integer type from 32-bit words, so that one kernel serves them all.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct IndexFormat {
    /// The words in an index. With none, each index is its own position.
    pub words: u32,
    pub signed: u32,
}

impl IndexFormat {
    /// A negative index, or one past the end of `words`, comes out larger than any length.
    #[inline(always)]
    fn read(self, words: &[u32], position: usize) -> usize {
        let word = |at: usize| words.get(at).map_or(usize::MAX, |&word| word as usize);
        match (self.words, self.signed) {
            (0, _) => position,
            (1, 0) => word(position),
            (1, _) => word(position) as i32 as usize,
            _ => word(2 * position) | word(2 * position + 1) << 32,
        }
    }
}
