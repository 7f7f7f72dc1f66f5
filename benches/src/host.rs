//! The host's cost of a launch and of a cached shared-memory request.

use std::hint::black_box;
use std::sync::Barrier;
use std::time::Instant;

use anyhow::Result;
use cuprim::memory::KIB;
use cuprim::{Device, Grid};
use cuprim_bench_kernels::empty;

use crate::harness::{Bench, measure, middle};

const LAUNCHES: usize = 100_000;
const LAUNCH_TURNS: usize = 9;
const REQUESTS: usize = 200_000;
const REQUESTED_BYTES: usize = 60 * KIB;

fn microseconds_each(calls: usize, mut call: impl FnMut() -> cuprim::Result<()>) -> Result<f64> {
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    Ok(start.elapsed().as_secs_f64() * 1e6 / calls as f64)
}

/// These have no result to check beyond each call's success.
fn median(side: &str, mut run: impl FnMut() -> Result<f64>) -> Result<f64> {
    measure(side, &mut (), |()| run(), |()| Ok(true))
}

fn requests(device: &Device, threads: usize) -> Result<f64> {
    let ready = Barrier::new(threads);
    let ask = || {
        ready.wait();
        microseconds_each(REQUESTS, || {
            black_box(device).raise_shared_limit(empty, black_box(REQUESTED_BYTES))
        })
    };
    std::thread::scope(|scope| {
        let askers: Vec<_> = (0..threads).map(|_| scope.spawn(ask)).collect();
        askers.into_iter().map(|asker| Ok(asker.join().expect("no panic")? / threads as f64)).sum()
    })
}

pub fn run(bench: &Bench) -> Result<()> {
    let stream = &bench.stream;
    if bench.wants("launch_empty") {
        // The driver's own time drifts by more than the difference, so the two sides take turns.
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..LAUNCH_TURNS {
            times[0].push(microseconds_each(LAUNCHES, || stream.launch(empty, Grid(1), ()))?);
            // SAFETY: the peer takes a count.
            times[1].push(unsafe { bench.time_peer("driver_launch", &[LAUNCHES]) }?);
        }
        let [ours, theirs] = times.map(middle);
        bench.report("launch_empty", "driver", ours, theirs);
    }
    for (case, threads) in [("shared_limit_hit", 1), ("shared_limit_hit_8_threads", 8)] {
        if bench.wants(case) {
            let ours = median(case, || requests(stream.device(), threads))?;
            // SAFETY: the peer takes three counts.
            let theirs = median("cuopt", || unsafe {
                bench.time_peer("cuopt_shared_limit", &[REQUESTS, threads, REQUESTED_BYTES])
            })?;
            bench.report(case, "cuopt", ours, theirs);
        }
    }
    Ok(())
}
