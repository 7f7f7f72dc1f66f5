//! A mutex's data cannot be kept past its guard or its closure.
use cuprim_device::prelude::*;

fn past_guard(block: &mut Block, mutex: &Mutex<u32>) {
    let mut guard = mutex.lock(block);
    let value = &mut *guard;
    drop(guard);
    *value = 1;
}

fn past_closure(block: &mut Block, mutex: &Mutex<u32>) {
    *mutex.with(block, |value| value) = 1;
}

fn main() {}
