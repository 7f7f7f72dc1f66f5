//! These kernels are sound. The bugs are in the host code that launches them.
#![allow(unsafe_code, reason = "the library orders all that safe code does")]

use cuprim_device::prelude::*;

fn dawdle() {
    (0..20).for_each(|_| cuprim_device::sleep(500_000));
}

#[kernel(block = 32)]
pub fn slow_fill(block: &mut Block, value: u32, out: Global<u32>) {
    dawdle();
    block.fill(out, value); // blamed
}

#[kernel(block = 32)]
pub fn copy_from_address(block: &mut Block, address: usize, out: Global<u32>) {
    let pointer = core::ptr::with_exposed_provenance_mut(address);
    // SAFETY: the host passes a live buffer of this length, and in the twin orders its uses.
    block.copy(out, unsafe { Global::from_raw_parts(pointer, out.len()) }); // blamed
}
