//! x
cuprim::include_kernels!();
