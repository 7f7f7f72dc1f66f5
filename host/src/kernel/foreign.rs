//! Kernels that are loaded at run time, rather than found in the program.

use std::ffi::CString;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{AsKernel, Loaded, sealed};
use crate::runtime_code::{self, Program};
use crate::{Device, Error, Result};

/// A kernel loaded on one device at run time. Clones share it, and a graph keeps what it captured.
/// Dropping the last of those waits for the device and unloads it.
#[derive(Debug)]
pub struct Function<P> {
    loaded: Arc<Loaded>,
    device: Device,
    marker: PhantomData<fn(P) -> P>,
}

impl<P> Clone for Function<P> {
    fn clone(&self) -> Self {
        self.retype()
    }
}

impl<P> Function<P> {
    pub(crate) fn new(loaded: Arc<Loaded>, device: &Device) -> Self {
        Self { loaded, device: device.clone(), marker: PhantomData }
    }

    pub(crate) fn retype<Q>(&self) -> Function<Q> {
        Function::new(self.loaded.clone(), &self.device)
    }
}

impl<P> sealed::Sealed for &Function<P> {}

impl<P> AsKernel for &Function<P> {
    type Params = P;

    #[inline]
    fn loaded<'a>(&'a self, device: &'a Device) -> Result<&'a Loaded> {
        device.require_no_fault()?;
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
        let ptx = terminated(ptx)?;
        let program = Program::Image { bytes: ptx.as_bytes_with_nul(), entry };
        // SAFETY: the caller's promise.
        unsafe { runtime_code::load(self, entry, program, None) }.map(|loaded| loaded.retype())
    }
}

pub(crate) fn terminated(text: &str) -> Result<CString> {
    CString::new(text)
        .map_err(|_| Error::InvalidSetting { setting: "PTX", expected: "free of NUL bytes" })
}
