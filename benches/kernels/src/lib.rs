//! Kernels.
#![no_std]
#![forbid(unsafe_code)]
