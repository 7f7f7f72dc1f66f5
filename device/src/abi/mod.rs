//! The contract between `#[kernel]`, the host and the entry code. Nothing here is stable, apart
//! from [`Kernel`].

mod arguments;
mod entry;
mod facts;
mod footprint;
mod kernel;
mod params;

pub use arguments::{Arguments, Packed, Spill};
pub use bytemuck;
pub use entry::Entry;
pub use facts::{Facts, Shape};
pub use footprint::{Footprint, MAX_ALIGN};
pub use kernel::{Address, Describe, Kernel, KernelInfo, Listed, PanicRecord};
pub(crate) use params::{DeviceMany, DeviceOne, ReadMany, ReadOne};
pub use params::{Param, Referent};

pub use crate::param::Kind;

/// Lengths that the host passes as they are: the struct that `#[derive(Layout)]` writes, or none.
pub trait LensStruct: Copy + 'static {}

impl LensStruct for () {}
