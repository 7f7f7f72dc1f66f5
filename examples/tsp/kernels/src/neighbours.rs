//! Each city's nearest neighbours, by sorted insertion.

use cuprim_device::prelude::*;

use crate::{Distances, Metric, Point};

/// The length of a neighbour list. With two directions along the tour, a warp tries a whole list.
pub const NEIGHBOURS: usize = 16;

/// Fills the lists of the cities from `first` on, nearest first and one city a thread.
///
/// Where there are too few other cities, a list ends with the city itself.
#[kernel(max_threads = 128)]
pub fn nearest_neighbours(
    _: &mut Block,
    metric: Metric,
    cities: usize,
    points: &[Point],
    matrix: &[u32],
    first: usize,
    mut lists: Out<[u32; NEIGHBOURS]>,
) {
    let distances = Distances { metric, cities, points, matrix };
    for (index, list) in lists.iter_mut() {
        let city = (first + index) as u32;
        // Arrays keep the list in registers.
        let mut nearest = SortedList::new(([0.0; NEIGHBOURS], [city; NEIGHBOURS]));
        // Files tend to list close cities together, so going outwards makes insertions rare.
        for other in (0..city).rev() {
            nearest.insert_pair(distances.remoteness(city, other), other);
        }
        for other in city + 1..cities as u32 {
            nearest.insert_pair(distances.remoteness(city, other), other);
        }
        *list = nearest.into_storage().1;
    }
}
