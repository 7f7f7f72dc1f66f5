use cuprim_device::Key;
use cuprim_device::prelude::*;

pub fn payload(id: usize) -> [u64; 2] {
    [id as u64, !(id as u64)]
}

#[kernel(for(K = [f64, f32, i32, u64]))]
pub fn offer_all<K: Key>(block: &mut Block, costs: &[K], cells: &[Best<K, [u64; 2]>]) {
    for i in block.grid_indices(costs.len()) {
        cells[i % cells.len()].offer(block, costs[i], i as u64, payload(i));
    }
}

#[kernel]
pub fn best_in_block(
    block: &mut Block,
    costs: &[f32],
    best: &BlockBest<f32, u8>,
    winners: Global<u64>,
) {
    let i = block.grid_rank();
    best.offer(block, costs[i], i as u64, i as u8);
    block.sync();
    if let (true, Some(winner)) = (block.is_leader(), best.get(block)) {
        let consistent = winner.payload == winner.id as u8 && !best.could_win(winner.cost + 1.0);
        winners.set(block.index(), if consistent { winner.id } else { u64::MAX });
    }
}
