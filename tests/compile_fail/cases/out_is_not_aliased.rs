//! A thread has one `&mut` to each of its elements.
use cuprim_device::prelude::*;

fn copied(out: Out<u32>) {
    let _both = (out, out);
}

fn borrowed_twice(mut out: Out<u32>) {
    let _both = (out.first_mut(), out.first_mut());
}

fn main() {}
