//! Places depots in a square town.

use std::process::ExitCode;

use cuprim::{Device, Result};

const SIDE: usize = 15;
const DEPOTS: usize = 5;

fn run() -> Result<()> {
    let device = if cfg!(feature = "cuda") { Device::cuda(0)? } else { Device::emulated() };
    // Every street corner is a customer, and a site too.
    let corners: Vec<_> = (0..SIDE * SIDE).map(|i| (i % SIDE, i / SIDE)).collect();
    let walks_from = |&(x, y): &(usize, usize)| {
        corners.iter().map(move |corner| (x.abs_diff(corner.0) + y.abs_diff(corner.1)) as f64)
    };
    let costs: Vec<_> = corners.iter().flat_map(walks_from).collect();

    let solution = solver::solve(&device, &costs, corners.len(), DEPOTS)?;
    let depots: Vec<_> = solution.sites.iter().map(|&site| corners[site]).collect();
    println!("{}: depots at {depots:?}, total distance {}", device.name(), solution.cost);
    Ok(())
}

fn main() -> ExitCode {
    run()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
