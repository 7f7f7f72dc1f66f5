//! TSP.
#![forbid(unsafe_code)]

cuprim::include_kernels!();

fn main() {}
