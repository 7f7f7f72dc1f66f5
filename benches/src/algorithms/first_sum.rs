//! The wait for a process's first result, with the driver's cache of compiled code turned off.

use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use cuprim::Device;

use super::case::Case;

pub fn run(case: &Case) -> Result<()> {
    let mut child = Command::new(std::env::current_exe()?);
    child.arg("--first-sum-child").env("CUDA_CACHE_DISABLE", "1").stderr(Stdio::inherit());
    let output = child.output()?;
    ensure!(output.status.success(), "the child process failed");
    let milliseconds: f64 = String::from_utf8(output.stdout)?.trim().parse()?;
    case.bench.note(&format!("first_sum: {milliseconds:.1} ms from an open device to the result"));
    Ok(())
}

/// Prints the milliseconds taken to make a stream, upload, sum and read the result.
pub fn child() -> Result<()> {
    let values = vec![1f32; 1 << 14];
    let device = Device::cuda(0)?;
    let start = Instant::now();
    let stream = device.stream()?;
    let total = stream.get(&cuprim::sum(&stream, &stream.upload(&values)?)?)?;
    let elapsed = start.elapsed();
    ensure!(total == values.len() as f32, "{} ones sum to {total}", values.len());
    println!("{}", elapsed.as_secs_f64() * 1e3);
    Ok(())
}
