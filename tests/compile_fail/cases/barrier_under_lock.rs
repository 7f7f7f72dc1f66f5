//! A barrier or a collective cannot be reached while a lock is held.
use cuprim_device::prelude::*;

fn under_guard(block: &mut Block, mutex: &Mutex<u32>) {
    let _guard = mutex.lock(block);
    block.sync();
}

fn shuffle_under_guard(block: &mut Block, lock: &BlockLock) {
    let _guard = lock.lock(block);
    block.warp().shuffle(1u32, 0);
}

fn in_closure(block: &mut Block, lock: &Lock) {
    lock.with(block, || block.sync());
}

fn main() {}
