//! Typed launches.

mod args;
mod shape;

pub(crate) use args::MAX_POINTERS;
pub use args::{Arg, Args, Params, SharedLen};
use cuprim_device::abi::{Arguments, Spill};
pub use shape::{Dim3, Grid, LaunchShape};

use self::args::Packet;
use crate::backend::RawLaunch;
use crate::buffer::Allocation;
use crate::kernel::Loaded;
use crate::{AsKernel, Error, Result, Stream};

impl Stream {
    /// Queues a kernel. `args` is a tuple with one [`Arg`] for each parameter after the block.
    ///
    /// The kernel is loaded on first use, and its shared-memory limit raised as needed. A grid with
    /// no blocks does nothing. A fault inside the kernel is reported by the next call that waits.
    #[inline]
    pub fn launch<K: AsKernel>(
        &self,
        kernel: K,
        shape: impl Into<LaunchShape>,
        args: impl Args<K::Params>,
    ) -> Result<()> {
        let loaded = kernel.loaded(self.device())?;
        // SAFETY: `Args` packs arguments of the kernel's own kinds.
        args.pack(|packet| unsafe { self.launch_packet(loaded, shape.into(), packet) })
    }

    /// # Safety
    /// The packet matches the kernel's parameters.
    unsafe fn launch_packet(
        &self,
        kernel: &Loaded,
        shape: LaunchShape,
        packet: &mut Packet,
    ) -> Result<()> {
        let device = self.device();
        let block = kernel.block(device, shape.block)?;
        let threads = block.iter().product::<u32>() as usize;
        let (grid, limit) = (shape.grid, device.limits().grid);
        if !grid.fits(limit) || grid.volume().saturating_mul(threads) > isize::MAX as usize {
            return Err(Error::GridSize { grid, limit });
        }

        // SAFETY: the caller's promise.
        let footprint =
            kernel.info.map(|info| unsafe { (info.measure)(Arguments(packet.as_ptr())) });
        let footprint = footprint.unwrap_or_default();
        let shared_bytes =
            kernel.allow_shared(device, footprint.shared.saturating_add(packet.shared_bytes))?;
        if grid.volume() == 0 {
            return Ok(());
        }

        // Dropping this queues its free behind the kernel.
        let stride = footprint.spill_stride();
        let spilled =
            (stride != 0).then(|| Allocation::new(self, grid.volume(), stride)).transpose()?;
        let address =
            spilled.as_ref().map_or(crate::memory::DevicePtr::DANGLING.0, Allocation::address);
        let spill = Spill { address, stride };
        packet.push(&spill);

        let launch = RawLaunch {
            stream: self.raw(),
            grid: grid.narrow(),
            block,
            shared_bytes,
            arguments: packet.as_ptr(),
        };
        // SAFETY: the caller's promise; `ordered` keeps each buffer's other uses and its free apart.
        self.ordered(packet.uses, || unsafe { kernel.code.launch(launch) })
    }
}
