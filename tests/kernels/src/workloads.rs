use cuprim_device::prelude::*;

/// Adds up the input, by way of the far end of shared memory.
#[kernel(block = 64)]
pub fn staged_sum(block: &mut Block, input: &[u32], room: Shared<u32>, total: GlobalSlot<u32>) {
    let staged = room.slice(room.len() - input.len()..);
    block.copy(staged, input);
    let mine: u32 = block.indices(staged.len()).map(|i| staged.get(i)).sum();
    let sum = block.reduce(mine, Sum);
    if block.is_leader() {
        total.set(sum);
    }
}

/// Adds one to each value in turn, slowly enough that an unordered reader would see them differ.
#[kernel(block = 1)]
pub fn creep(_: &mut Block, values: Global<u32>) {
    for i in 0..values.len() {
        values.set(i, values.get(i) + 1);
        cuprim_device::sleep(10_000);
    }
}
