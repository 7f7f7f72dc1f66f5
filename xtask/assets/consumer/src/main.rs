#![forbid(unsafe_code)]

use consumer_kernels::closest;
use cuprim::{Device, Grid};

cuprim::include_kernels!();

fn main() -> cuprim::Result<()> {
    let device = Device::cuda(0).unwrap_or_else(|_| Device::emulated());
    let stream = device.stream()?;
    let (mut values, mut best) = (stream.alloc(1000)?, stream.best()?);
    cuprim::sequence(&stream, &mut values, 0.0, 0.5)?;
    stream.launch(closest, Grid(4), (&values, 20.9, &mut best))?;
    println!("{:?}", stream.get(&best)?.map(|winner| (winner.id, winner.payload)));
    Ok(())
}
