//! GPU primitives for optimization solvers.

pub use cuprim_device as device;
pub use cuprim_device::{Element, Kernel, Key, Layout, Pod, bits, lock, param, space};
pub use cuprim_host::*;

include_kernels!();
