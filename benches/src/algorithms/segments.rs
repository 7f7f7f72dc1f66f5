//! Segmented sums against CUB.

use std::iter;

use anyhow::Result;
use cuprim::device::Philox;

use super::case::Case;
use super::float::Float;
use crate::peers::address;

#[derive(Clone, Copy)]
pub enum Segments {
    /// This many, of 1 to 64 items.
    Short {
        count: usize,
    },
    /// As many of 1 to 64 items as hold this total.
    ShortCovering {
        items: u32,
    },
    Equal {
        count: usize,
        len: u32,
    },
    /// One in the middle holds half of the items. Half of the others are short, and half empty.
    Skewed {
        items: u32,
    },
}

/// Lengths from `draw` that add up to `items`.
fn covering(mut items: u32, mut draw: impl FnMut() -> u32) -> Vec<u32> {
    let next = || {
        let len = (items != 0).then(|| draw().min(items))?;
        items -= len;
        Some(len)
    };
    iter::from_fn(next).collect()
}

impl Segments {
    fn lengths(self, mut random: Philox) -> Vec<u32> {
        match self {
            Self::Short { count } => (0..count).map(|_| 1 + random.below(64)).collect(),
            Self::ShortCovering { items } => covering(items, || 1 + random.below(64)),
            Self::Equal { count, len } => vec![len; count],
            Self::Skewed { items } => {
                let mut lengths = covering(items / 2, || random.below(128).saturating_sub(63));
                lengths.insert(lengths.len() / 2, items - items / 2);
                lengths
            }
        }
    }
}

pub fn sum<T: Float>(case: &Case, segments: Segments) -> Result<()> {
    let lengths = segments.lengths(Philox::new(case.seed(), 0));
    let ends = lengths.iter().scan(0, |end, len| {
        *end += len;
        Some(*end)
    });
    let (count, offsets) = (lengths.len(), iter::once(0).chain(ends).collect::<Vec<u32>>());
    let input = case.uniform::<T>(offsets[count] as usize)?;
    let offsets = case.stream().upload(&offsets)?;
    case.race(
        "cub",
        (case.poisoned(count)?, case.poisoned::<T>(count)?),
        |sums| case.bench.time(|stream| T::segmented_sum(stream, sums, &input, &offsets)),
        // SAFETY: there is a sum for each segment, and the offsets end at the input's length.
        |sums| unsafe {
            case.time_peer::<T>(
                "cub_segmented_sum",
                &[address(sums), address(&input), address(&offsets), count],
            )
        },
        |ours, theirs| case.require_close(ours, theirs, T::SUM_TOLERANCE),
    )
}
