use cuprim_device::prelude::*;

pub const REFUSED: u32 = u32::MAX;

#[kernel(block = 1)]
pub fn insert_into_span(
    _: &mut Block,
    list: Global<i32>,
    len: usize,
    items: &[i32],
    positions: Global<u32>,
) {
    let mut list = SortedList::with_len(list, len);
    for (i, &item) in items.iter().enumerate() {
        positions.set(i, list.insert(item).map_or(REFUSED, |position| position as u32));
    }
}

/// The indices of the least eight, kept in registers, and of the greatest, kept in shared memory.
#[kernel(block = 1)]
pub fn extremes(
    _: &mut Block,
    keys: &[f32],
    shared: Shared<[f32; 2]>,
    least: GlobalSlot<[u32; 8]>,
    greatest: Global<u32>,
) {
    let mut low = SortedList::new(([0.0; 8], [REFUSED; 8]));
    let mut high = SortedList::new(shared);
    for (i, &key) in keys.iter().enumerate() {
        low.insert_pair(key, i as u32);
        high.insert_by([key, i as f32], |a, b| a[0] > b[0]);
    }
    least.set(low.into_storage().1);
    (0..greatest.len())
        .for_each(|i| greatest.set(i, high.get(i).map_or(REFUSED, |item| item[1] as u32)));
}
