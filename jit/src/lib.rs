//! Run-time compilation: kernels linked, specialized and fused once a solver knows its problem.
//! Use it as `cuprim::jit`.
//!
//! | To | Use |
//! |---|---|
//! | Fill a kernel's hooks and set its constants | [`Jit::plan`] |
//! | Run a kernel from CUDA C++, PTX or LTO-IR | [`Jit::plan`] with an [`Entry`] |
//! | Write only the body of a C++ kernel | [`Body`] |
//! | Make several steps one kernel | [`Jit::fuse`] |
//!
//! ```
//! use cuprim::{Device, Grid, jit::Jit};
//! use cuprim_device::prelude::*;
//!
//! #[kernel(block = 64)]
//! fn score(_: &mut Block, mut x: Out<f64>, cost: impl Fn(f64) -> f64, #[constant(1)] rounds: u32) {
//!     for (_, x) in x.iter_mut() {
//!         (0..rounds).for_each(|_| *x = cost(*x));
//!     }
//! }
//!
//! #[fragment]
//! fn square(x: f64) -> f64 {
//!     x * x
//! }
//!
//! let (jit, stream) = (Jit::new(), Device::emulated().stream()?);
//! let fourth_power = jit.plan(score).fill("cost", square).set("rounds", 2u32).load(stream.device())?;
//! let mut x = stream.upload(&[2.0, 3.0])?;
//! stream.launch(&fourth_power, Grid(1), (&mut x,))?;
//! assert_eq!(stream.download(&x)?, [16.0, 81.0]);
//! # Ok::<(), cuprim::Error>(())
//! ```

mod body;
mod cache;
mod code;
mod constant;
mod entry;
mod fragment;
mod fusion;
mod jit;
mod link;
mod name;
mod plan;
mod registry;
mod signature;
mod toolkit;

pub use body::{Body, BodyKernel, Operand};
pub use cache::CacheStats;
pub use code::Cpp;
pub use constant::Constant;
pub use cuprim_host::runtime_code::JitError;
pub use entry::{AsEntry, Entry};
pub use fragment::{AsFragment, Fragment};
pub use fusion::{
    Array, Cut, CutReason, Fusion, FusionReport, Operator, Part, StageArg, StageArgs,
};
pub use jit::{Jit, Settings};
pub use link::{Linkage, Program, Target};
pub use plan::Plan;
pub use toolkit::Libraries;
