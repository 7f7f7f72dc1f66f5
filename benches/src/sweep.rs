//! What bounds checks cost in a solver's inner loop.

use anyhow::Result;
use cuprim::{Buffer, Grid, SharedLen};
use cuprim_bench_kernels::{Point, two_opt};

use crate::harness::{Bench, measure};
use crate::peers::address;
use crate::random::random;

const BLOCKS: usize = 1056;
const EDGES: usize = 2048;
const POINTS: usize = EDGES + 1;

/// The host prices one path in this many; pricing all would take a minute.
const CHECK_EVERY: usize = 100;

fn best_change(path: &[Point]) -> f32 {
    let distance = |i: usize, j: usize| {
        let (dx, dy) = (path[i].0[0] - path[j].0[0], path[i].0[1] - path[j].0[1]);
        (dx * dx + dy * dy).sqrt()
    };
    let pairs = (0..EDGES).flat_map(|i| (0..i).map(move |j| (i, j)));
    let changes = pairs.map(|(i, j)| {
        distance(i, j) + distance(i + 1, j + 1) - distance(i, i + 1) - distance(j, j + 1)
    });
    changes.fold(0.0, f32::min)
}

pub fn run(bench: &Bench) -> Result<()> {
    if !bench.wants("two_opt_sweep") {
        return Ok(());
    }
    let (stream, points) = (
        &bench.stream,
        random(1, BLOCKS * POINTS, |random| Point([random.next_f32(), random.next_f32()])),
    );
    let expected: Vec<_> = points.chunks(POINTS).step_by(CHECK_EVERY).map(best_change).collect();
    let is_right = |gains: &mut Buffer<f32>| {
        let gains = stream.download(gains)?;
        let close = gains
            .iter()
            .step_by(CHECK_EVERY)
            .zip(&expected)
            .all(|(gain, exact)| (gain - exact).abs() < 1e-5);
        Ok(close && gains.iter().all(|&gain| gain < -1.0))
    };
    let paths = stream.upload(&points)?;
    let ours = measure(
        "two_opt_sweep",
        &mut stream.zeroed(BLOCKS)?,
        |gains| {
            bench.time(|stream| {
                stream.launch(two_opt, Grid(BLOCKS), (&paths, SharedLen(POINTS), gains))
            })
        },
        is_right,
    )?;
    let theirs = measure(
        "nvcc",
        &mut stream.zeroed(BLOCKS)?,
        // SAFETY: there is a path and a result for each block.
        |gains| unsafe {
            bench.time_peer("nvcc_two_opt", &[address(&paths), POINTS, address(gains), BLOCKS])
        },
        is_right,
    )?;
    bench.report("two_opt_sweep", "nvcc", ours, theirs);
    Ok(())
}
