//! Device-wide top-k: stream over a row, or a part of one, and keep the keys that beat a bar.
//!
//! With many rows and a `k` of at most 32, a warp takes each row. Otherwise a block does. Rows that
//! are split are finished by launching again on the parts' winners.

mod by_block;
mod by_warp;
mod candidates;
mod entry;
mod held;
mod sort;

pub use by_block::{NARROW, Plan, WIDE, by_block, parts, scratch_len};
pub use by_warp::{WARP_KERNEL_THREADS, by_warp};
pub use held::PART_STEP;

pub const MAX_K: usize = 1024;
