//! A span cannot be indexed or dereferenced, and its pointer is unsafe to take.
use cuprim_device::prelude::*;

fn index(span: Shared<u32>) {
    let _ = &mut span[0];
}

fn dereference(span: Global<u32>) {
    let _ = &*span;
}

fn pointer(span: Shared<u32>) {
    span.as_ptr();
}

fn main() {}
