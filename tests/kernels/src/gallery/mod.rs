//! Small kernels with one bug each. With `MENDED` set, each is its own correct twin.
//!
//! A report must point at lines that end in `// blamed`, and at no others.

pub mod divergence;
pub mod memory;
pub mod progress;
pub mod races;
pub mod streams;
