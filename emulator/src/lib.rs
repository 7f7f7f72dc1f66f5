//! Runs a GPU launch on the CPU. Use it through `cuprim::Device::emulated`; this crate's own API
//! serves `cuprim-device` and `cuprim-host`, and is not stable.
//!
//! Each GPU thread is a fiber, and a whole launch runs on the calling OS thread, so a racy kernel
//! is not a race on the host. Several blocks are in flight at once and start in a shuffled order.
//! A seeded scheduler switches threads at barriers, warp operations, atomics and sleeps, and now
//! and then at a span access.

mod barrier;
mod fault;
mod machine;
mod queue;
mod scheduler;
mod stacks;
pub mod thread;
mod warp;

pub use fault::Fault;
pub use scheduler::run;
pub use stacks::MAX_STACKS;

/// What memory holds before anything writes it: neither zero nor a plausible index.
pub const POISON: u8 = 0xA5;

/// The shape and schedule of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// Blocks along each axis; none is zero.
    pub grid: [u32; 3],
    /// Threads along each axis; none is zero.
    pub block: [u32; 3],
    /// Each block's shared memory.
    pub shared_bytes: usize,
    /// How many blocks are in flight at once.
    pub resident_blocks: usize,
    /// The same seed gives the same schedule.
    pub seed: u64,
}

impl Launch {
    fn block_size(&self) -> usize {
        self.block.iter().map(|&axis| axis as usize).product()
    }

    fn block_count(&self) -> u64 {
        self.grid.iter().map(|&axis| u64::from(axis)).product()
    }
}
