//! Checking results that are too large to download quickly. Each kernel adds to a count of faults,
//! and NaN is always a fault.

use cuprim_device::Number;
use cuprim_device::prelude::*;

fn count(block: &Block, len: usize, faults: GlobalSlot<u64>, is_right: impl Fn(usize) -> bool) {
    let mine = block.grid_indices(len).filter(|&index| !is_right(index)).count();
    if mine != 0 {
        faults.atomic().fetch_add(mine as u64);
    }
}

/// Counts the values that differ from their non-negative `expected` by over `tolerance` times it.
#[kernel(block = 256, for(T = [f32, f64]))]
pub fn count_different<T: Number + Into<f64>>(
    block: &mut Block,
    found: &[T],
    expected: &[T],
    tolerance: f64,
    faults: GlobalSlot<u64>,
) {
    count(block, expected.len(), faults, |index| {
        let (found, expected): (f64, f64) = (found[index].into(), expected[index].into());
        (found - expected).abs() <= tolerance * expected
    });
}

/// Counts the values that are less than the one before.
#[kernel(block = 256, for(T = [f32, f64]))]
pub fn count_unsorted<T: Number>(block: &mut Block, values: &[T], faults: GlobalSlot<u64>) {
    count(block, values.len(), faults, |index| values[index.saturating_sub(1)] <= values[index]);
}

/// Checks `k` ascending values from each row, with their places in it. Counts those that are out of
/// order or not at their place. Equal values must be in order of place if `stable` is not zero.
#[kernel(block = 256, for(T = [f32, f64]))]
pub fn count_misplaced<T: Number>(
    block: &mut Block,
    rows: &[T],
    values: &[T],
    places: &[u32],
    k: usize,
    stable: u32,
    faults: GlobalSlot<u64>,
) {
    let row_len = rows.len() / (values.len() / k);
    count(block, values.len(), faults, |index| {
        let (value, place) = (values[index], places[index]);
        let follows = |before: usize| {
            let tie_is_right =
                if stable != 0 { places[before] < place } else { places[before] != place };
            values[before] < value || (values[before] == value && tie_is_right)
        };
        let row = &rows[index / k * row_len..][..row_len];
        row.get(place as usize) == Some(&value) && (index.is_multiple_of(k) || follows(index - 1))
    });
}
