//! Block copies.

use anyhow::Result;
use cuprim::memory::{GIB, KIB};
use cuprim::{Buffer, Grid, Pod, SharedLen};
use cuprim_bench_kernels::{ARRAY_ROOM, ARRAYS, copy_short, copy_tile, short_array};

use crate::harness::{Bench, measure};
use crate::peers::address;
use crate::random::random;

pub fn run(bench: &Bench) -> Result<()> {
    tiles(bench)?;
    short_arrays(bench)
}

/// Times one side, which must turn a zeroed buffer into `expected`.
fn side<T: Pod + PartialEq>(
    bench: &Bench,
    name: &str,
    expected: &[T],
    run: impl Fn(&mut Buffer<T>) -> Result<f64>,
) -> Result<f64> {
    let mut output = bench.stream.zeroed(expected.len())?;
    measure(name, &mut output, run, |output| Ok(bench.stream.download(output)? == expected))
}

fn tiles(bench: &Bench) -> Result<()> {
    let cases = [4, 32, 128].map(|kib| (format!("copy_tile_{kib}k"), kib * KIB / 4));
    let cases: Vec<_> = cases.into_iter().filter(|(case, _)| bench.wants(case)).collect();
    if cases.is_empty() {
        return Ok(());
    }
    let values = random(1, GIB / 4, |random| random.next_f32());
    let input = bench.stream.upload(&values)?;
    // SAFETY: both buffers have this many bytes.
    let memcpy = side(bench, "memcpy", &values, |to| unsafe {
        bench.time_peer("memcpy_bytes", &[address(to), address(&input), GIB])
    })?;
    for (case, len) in cases {
        let tiles = values.len() / len;
        let ours = side(bench, &case, &values, |to| {
            bench.time(|stream| stream.launch(copy_tile, Grid(tiles), (&input, SharedLen(len), to)))
        })?;
        // SAFETY: both buffers have this many tiles.
        let cuopt = side(bench, "cuopt", &values, |to| unsafe {
            bench.time_peer("cuopt_copy_tile", &[address(to), address(&input), tiles, len])
        })?;
        bench.report(&case, "memcpy", ours, memcpy);
        bench.report(&case, "cuopt", ours, cuopt);
    }
    Ok(())
}

fn short_arrays(bench: &Bench) -> Result<()> {
    const BLOCKS: usize = 16_384;
    const ROOM: usize = ARRAYS * ARRAY_ROOM;
    if !bench.wants("copy_short") {
        return Ok(());
    }
    let values = random(1, BLOCKS * ROOM, |random| random.next_f64());
    let mut expected = vec![0.0; values.len()];
    for (block, (to, from)) in expected.chunks_mut(ROOM).zip(values.chunks(ROOM)).enumerate() {
        for part in (0..ARRAYS).map(|array| short_array(block, array)) {
            to[part.clone()].copy_from_slice(&from[part]);
        }
    }
    let input = bench.stream.upload(&values)?;
    let ours = side(bench, "copy_short", &expected, |to| {
        bench.time(|stream| stream.launch(copy_short, Grid(BLOCKS), (&input, SharedLen(ROOM), to)))
    })?;
    // SAFETY: both buffers have room for this many blocks.
    let cuopt = side(bench, "cuopt", &expected, |to| unsafe {
        bench.time_peer("cuopt_copy_short", &[address(to), address(&input), BLOCKS])
    })?;
    bench.report("copy_short", "cuopt", ours, cuopt);
    Ok(())
}
