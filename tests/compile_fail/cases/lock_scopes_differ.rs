//! A block lock cannot stand in for a device lock.
use cuprim_device::prelude::*;

fn widen(lock: &BlockLock) -> &Lock {
    lock
}

fn main() {}
