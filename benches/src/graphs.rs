//! A step of small kernels, replayed as a graph or launched one by one.

use std::time::Instant;

use anyhow::Result;
use cuprim::{Buffer, Grid, Stream};
use cuprim_bench_kernels::steps::advance;

use crate::harness::{Bench, measure};

const KERNELS: u32 = 20;
const LEN: usize = 1024;
/// How many steps the sustained case queues before it waits.
const SUSTAINED_STEPS: u32 = 500;

fn launch_step(stream: &Stream, values: &mut Buffer<u32>) -> cuprim::Result<()> {
    (0..KERNELS).try_for_each(|turn| stream.launch(advance, Grid(LEN / 256), (&mut *values, turn)))
}

/// One step between events, or many on the wall clock with the wait for the last.
fn time(bench: &Bench, steps: u32, mut step: impl FnMut() -> cuprim::Result<()>) -> Result<f64> {
    if steps == 1 {
        return bench.time(|_| step());
    }
    let start = Instant::now();
    (0..steps).try_for_each(|_| step())?;
    bench.stream.synchronize()?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(steps))
}

pub fn run(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    for (case, steps) in [("graph_replay", 1), ("graph_replay_sustained", SUSTAINED_STEPS)] {
        if !bench.wants(case) {
            continue;
        }
        let turns = (0..steps).flat_map(|_| 0..KERNELS);
        let expected = turns.fold(0u32, |value, turn| value.wrapping_mul(3).wrapping_add(turn));
        let is_right = |values: &mut Buffer<u32>| Ok(stream.download(values)? == [expected; LEN]);

        let mut values = stream.zeroed(LEN)?;
        let (graph, ()) = stream.capture(|stream| launch_step(stream, &mut values))?;
        let ours = measure(case, &mut values, |_| time(bench, steps, || graph.replay()), is_right)?;
        let launch = |values: &mut _| time(bench, steps, || launch_step(stream, values));
        let theirs = measure("launches", &mut stream.zeroed(LEN)?, launch, is_right)?;
        bench.report(case, "launches", ours, theirs);
    }
    Ok(())
}
