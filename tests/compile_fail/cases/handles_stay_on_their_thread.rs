//! Nothing that a kernel is given can go to another OS thread.
use cuprim_device::prelude::*;

fn send(_: impl Send) {}

fn span(span: Global<u32>) {
    send(span);
}

fn out(out: Out<u32>) {
    send(out);
}

fn block(block: &mut Block) {
    send(block);
}

fn main() {}
