//! A kernel that stands in for an algorithm's gets no plain access to the word that the host polls.
use cuprim_device::grid::instances::{MapKernel, Mappable};
use cuprim_device::prelude::*;

transform!(Same = |item: u32| -> u32 { item });

#[kernel]
fn races(_: &mut Block, _: Same, _: &[u32], _: &[usize], _: Global<u32>, status: GlobalSlot<u32>) {
    status.set(1);
}

impl Mappable<Same, Same> for u32 {
    fn map_kernel() -> MapKernel<u32, Same> {
        cuprim::Kernel::of(races)
    }
}

fn main() {}
