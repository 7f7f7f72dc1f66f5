//! A kernel with a hook cannot be launched without a plan.
use cuprim_device::prelude::*;

#[kernel(block = 32)]
fn calls(_: &mut Block, hook: impl Fn()) {
    hook();
}

fn main() -> cuprim::Result<()> {
    cuprim::Device::emulated().stream()?.launch(calls, cuprim::Grid(1), ())
}
