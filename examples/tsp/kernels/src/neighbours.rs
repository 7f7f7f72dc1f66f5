//! Each city's nearest neighbours, by a warp's top-k.

use cuprim_device::prelude::*;
use cuprim_device::{WARP_SIZE, top_k_scratch_len};

use crate::{Distances, Metric, Point};

/// The length of a neighbour list. With two directions along the tour, a warp tries a whole list.
pub const NEIGHBOURS: usize = 16;

/// Cities, and how remote each is.
#[derive(Debug, Layout)]
pub struct Candidates<'a> {
    remoteness: Shared<'a, f64>,
    cities: Shared<'a, u32>,
}

/// The lengths of the two layouts that [`nearest_neighbours`] takes.
pub fn candidates_lens() -> [CandidatesLens; 2] {
    [NEIGHBOURS, top_k_scratch_len(NEIGHBOURS, WARP_SIZE)]
        .map(|len| CandidatesLens { remoteness: len, cities: len })
}

/// Fills the lists of the cities from `first` on, nearest first and one city a block.
///
/// Where there are too few other cities, a list ends with the city itself.
#[kernel(max_threads = WARP_SIZE)]
pub fn nearest_neighbours(
    block: &mut Block,
    metric: Metric,
    cities: usize,
    points: &[Point],
    matrix: &[u32],
    first: usize,
    nearest: Candidates,
    scratch: Candidates,
    lists: Global<u32>,
) {
    let (distances, city) =
        (Distances { metric, cities, points, matrix }, (first + block.index()) as u32);
    block.fill(nearest.cities, city);
    // Files tend to list close cities together, so going outwards lets few pass the bar.
    let candidate = |step: usize| {
        let step = step as u32;
        let other = if step < city { city - 1 - step } else { step + 1 };
        (distances.remoteness(city, other), other)
    };
    block.warp().top_k_by(
        (nearest.remoteness, nearest.cities),
        (scratch.remoteness, scratch.cities),
        cities - 1,
        candidate,
        |a, b| a.0 < b.0,
    );
    block.copy(lists.row(block.index(), NEIGHBOURS), nearest.cities);
}
