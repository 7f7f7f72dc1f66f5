//! Building the neighbour lists.

use cuprim::{Buffer, Grid, Stream};
use tsp_kernels::{NEIGHBOURS, nearest_neighbours};

use crate::instance::DeviceInstance;

/// Fills in each city's nearest neighbours. Returns false if `go_on` stopped it first.
pub(crate) fn find_neighbours(
    stream: &Stream,
    instance: &DeviceInstance,
    lists: &mut Buffer<[u32; NEIGHBOURS]>,
    mut go_on: impl FnMut() -> bool,
) -> cuprim::Result<bool> {
    let &DeviceInstance { metric, cities, ref points, ref matrix } = instance;
    // The work is quadratic, so the emulator takes it in pieces small enough to keep a deadline.
    let batch = if stream.device().is_emulated() { 16 } else { cities };
    for first in (0..cities).step_by(batch) {
        if !go_on() {
            return Ok(false);
        }
        let lists = lists.slice_mut(first..cities.min(first + batch))?;
        let grid = Grid::covering(lists.len(), batch.min(128));
        stream.launch(nearest_neighbours, grid, (metric, cities, points, matrix, first, lists))?;
    }
    Ok(true)
}
