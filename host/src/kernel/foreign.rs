//! Kernels from PTX that cuprim did not build.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{AsKernel, Loaded, sealed};
use crate::{Device, Result};

/// A kernel loaded on one device by [`Device::load_ptx`]. Clones share it, and dropping the last
/// waits for the device and unloads it.
#[derive(Debug)]
pub struct Function<P> {
    loaded: Arc<Loaded>,
    device: Device,
    marker: PhantomData<fn(P) -> P>,
}

impl<P> Clone for Function<P> {
    fn clone(&self) -> Self {
        Self { loaded: self.loaded.clone(), device: self.device.clone(), marker: PhantomData }
    }
}

impl<P> sealed::Sealed for &Function<P> {}

impl<P> AsKernel for &Function<P> {
    type Params = P;

    #[inline]
    fn loaded<'a>(&'a self, device: &'a Device) -> Result<&'a Loaded> {
        device.require_same(&self.device, "function").map(|()| &*self.loaded)
    }
}

impl Device {
    /// Loads one entry of a PTX module. It then launches like any kernel, with its shared-memory
    /// limit managed. The emulator cannot run PTX.
    ///
    /// # Safety
    /// `P` is a tuple of [kinds](cuprim_device::param) that matches the entry's parameters, and in
    /// every launch the code touches only the memory that those lend it.
    pub unsafe fn load_ptx<P>(&self, ptx: &str, entry: &str) -> Result<Function<P>> {
        let code =
            self.backend().load_ptx(ptx, entry)?.ok_or_else(|| self.unsupported("foreign PTX"))?;
        Ok(Function {
            loaded: Arc::new(Loaded::new(code, entry, None)),
            device: self.clone(),
            marker: PhantomData,
        })
    }
}
