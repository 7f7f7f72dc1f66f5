//! The emulator's time and memory, with and without its checks. This needs no GPU.

use std::time::Instant;

use anyhow::{Result, ensure};
use cuprim::device::Philox;
use cuprim::{Buffer, Device, Emulator, Stream};

const RUNS: usize = 5;

/// Runs an algorithm on the input, and says whether its result is right.
type Case = fn(&Stream, &mut Buffer<u32>, &[u32]) -> Result<bool>;

fn sum(stream: &Stream, input: &mut Buffer<u32>, values: &[u32]) -> Result<bool> {
    let expected = values.iter().fold(0u32, |sum, &value| sum.wrapping_add(value));
    Ok(stream.get(&cuprim::sum(stream, &*input)?)? == expected)
}

fn sort(stream: &Stream, input: &mut Buffer<u32>, _: &[u32]) -> Result<bool> {
    cuprim::sort(stream, &mut *input, cuprim::Order::Ascending)?;
    Ok(stream.download(&*input)?.is_sorted())
}

/// The median time of a case, each run on a new device.
fn seconds(case: Case, checked: bool, values: &[u32]) -> Result<f64> {
    let mut settings = Emulator::default();
    settings.checked = checked;
    let run = |_| {
        let stream = Device::emulated_with(settings.clone())?.stream()?;
        let (mut input, start) = (stream.upload(values)?, Instant::now());
        ensure!(case(&stream, &mut input, values)?, "the result is wrong");
        Ok(start.elapsed().as_secs_f64())
    };
    let mut times = (0..RUNS).map(run).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[RUNS / 2])
}

/// The most memory that the process has had resident so far. Only Linux says.
fn peak_mib() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    line.split_whitespace().next()?.parse().ok().map(|kib: usize| kib.div_ceil(1024))
}

fn main() -> Result<()> {
    let mut random = Philox::new(1, 0);
    let values: Vec<_> = (0..1 << 20).map(|_| random.next_u32()).collect();
    println!("case\tunchecked_s\tchecked_s\tratio\tpeak_mib");
    // The peak never falls, so a later case's is only an upper bound.
    for (name, case, values) in [
        ("emulated_sum_1m", sum as Case, &values[..]),
        ("emulated_sort_64k", sort, &values[..1 << 16]),
    ] {
        let (unchecked, checked) = (seconds(case, false, values)?, seconds(case, true, values)?);
        let peak = peak_mib().map_or("unknown".into(), |peak| peak.to_string());
        println!("{name}\t{unchecked:.3}\t{checked:.3}\t{:.2}\t{peak}", checked / unchecked);
    }
    Ok(())
}
