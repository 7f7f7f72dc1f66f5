//! Sorts against CUB's radix sort. Ours work in place, so their input is restored before the clock
//! starts.

use anyhow::{Result, ensure};

use super::case::Case;
use super::float::Float;
use crate::peers::address;

pub fn keys<T: Float>(case: &Case, len: usize) -> Result<()> {
    let (stream, input) = (case.stream(), case.uniform::<T>(len)?);
    case.race(
        "cub",
        (stream.alloc(len)?, case.poisoned::<T>(len)?),
        |keys| {
            stream.copy(&mut *keys, &input)?;
            case.bench.time(|stream| T::sort(stream, keys))
        },
        // SAFETY: both buffers are this long.
        |keys| unsafe {
            case.time_peer::<T>("cub_sort_keys", &[address(keys), address(&input), len])
        },
        |ours, theirs| {
            let unsorted = T::count_unsorted(stream, ours)?;
            ensure!(unsorted == 0, "{unsorted} of our keys are out of order");
            case.require_close(ours, theirs, 0.0)
        },
    )
}

pub fn pairs<T: Float>(case: &Case, len: usize) -> Result<()> {
    let (stream, input) = (case.stream(), case.uniform::<T>(len)?);
    let mut places = stream.alloc::<u32>(len)?;
    cuprim::sequence(stream, &mut places, 0, 1)?;
    case.race(
        "cub",
        ((stream.alloc(len)?, stream.alloc(len)?), (case.poisoned(len)?, stream.zeroed(len)?)),
        |pairs| {
            stream.copy(&mut pairs.0, &input)?;
            stream.copy(&mut pairs.1, &places)?;
            case.bench.time(|stream| T::sort_pairs(stream, pairs))
        },
        // SAFETY: all four buffers are this long.
        |(keys, values)| unsafe {
            case.time_peer::<T>(
                "cub_sort_pairs",
                &[address(keys), address(values), address(&input), address(&places), len],
            )
        },
        |ours, theirs| {
            for (side, pairs) in [("cuprim", ours), ("cub", theirs)] {
                let misplaced = T::count_misplaced(stream, &input, pairs, len, true)?;
                ensure!(misplaced == 0, "{side} misplaced {misplaced} pairs");
            }
            Ok(())
        },
    )
}
