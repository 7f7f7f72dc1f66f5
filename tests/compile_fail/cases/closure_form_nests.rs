//! Lanes wait for each other in the closure form, so it cannot nest with another lock.
use cuprim_device::prelude::*;

fn inside(block: &mut Block, outer: &Lock, inner: &Lock) {
    outer.with(block, || drop(inner.lock(block)));
}

fn around(block: &mut Block, outer: &Lock, inner: &Lock) {
    let _guard = outer.lock(block);
    inner.with(block, || ());
}

fn main() {}
