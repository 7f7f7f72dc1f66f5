//! A travelling salesman solver, written with cuprim's public API and no `unsafe`.
//!
//! Start with [`Solver`], then read the kernels that it launches.
#![forbid(unsafe_code)]

mod instance;
mod neighbours;
pub mod output;
mod solver;
mod start;
pub mod tsplib;

pub use instance::Instance;
pub use solver::{Budget, Progress, Solver};

cuprim::include_kernels!();
