//! The macros work where unsafe code is forbidden.
#![forbid(unsafe_code)]

use cuprim_device::prelude::*;

#[derive(Layout)]
struct Scratch<'a> {
    values: Shared<'a, u32>,
    lock: &'a BlockLock,
}

#[kernel]
fn guarded(block: &mut Block, scratch: Scratch) {
    drop(scratch.lock.lock(block));
    block.fill(scratch.values, 0);
}

#[test]
fn a_kernel_and_a_layout_need_no_unsafe_code() {
    assert!(cuprim::Kernel::of(guarded).name().ends_with("allowed::guarded"));
}
