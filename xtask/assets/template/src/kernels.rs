//! What runs on the GPU. `costs` has a row for each site and a column for each customer, and `paid`
//! is what each customer pays at their cheapest open site.
//!
//! `build.rs` compiles this module for the GPU too, where it has neither `std` nor the rest of the
//! crate.

use cuprim_device::prelude::*;

/// Finds the site whose opening would leave the customers paying least. Each block tries one.
#[kernel(block = 128)]
pub fn best_site(block: &mut Block, costs: &[f64], paid: &[f64], best: &Best<f64, ()>) {
    let row = &costs[block.index() * paid.len()..][..paid.len()];
    let mine: f64 = block.indices(paid.len()).map(|i| row[i].min(paid[i])).sum();
    let total = block.reduce(mine, Sum);
    if block.is_leader() {
        best.offer(block, total, block.index() as u64, ()); // the id breaks ties
    }
}

/// Moves to `site` each customer for whom it is cheaper.
#[kernel(block = 128)]
pub fn open_site(block: &mut Block, costs: &[f64], site: usize, paid: Global<f64>) {
    let row = &costs[site * paid.len()..][..paid.len()];
    for i in block.grid_indices(paid.len()) {
        paid.set(i, row[i].min(paid.get(i)));
    }
}
