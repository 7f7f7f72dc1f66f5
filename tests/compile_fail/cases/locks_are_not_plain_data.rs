//! Safe code cannot copy, zero, fill or cast a lock.
use cuprim_device::prelude::*;

fn copy(lock: &Lock) -> Lock {
    *lock
}

fn zero() -> Mutex<u32> {
    bytemuck::Zeroable::zeroed()
}

fn cast(words: Shared<u64>) {
    words.cast::<BlockLock>();
}

fn allocate_unwritten(stream: &cuprim::Stream) {
    stream.alloc::<Lock>(1);
}

fn main() {}
