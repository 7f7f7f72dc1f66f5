//! A type with invalid bit patterns cannot be in device memory.
use cuprim_device::prelude::*;

fn read(flags: Global<bool>) -> bool {
    flags.get(0)
}

fn upload(stream: &cuprim::Stream) {
    stream.upload(&[true]);
}

fn main() {}
