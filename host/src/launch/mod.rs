//! Typed launches.

mod args;
mod shape;

pub(crate) use args::MAX_POINTERS;
pub use args::{Arg, Args, Params, SharedLen};
use cuprim_device::abi::{Arguments, Footprint, Spill};
pub use shape::{Dim3, Grid, LaunchShape};

use self::args::Packet;
use crate::backend::{RawLaunch, RawShape, SavedLaunch, Step};
use crate::kernel::Loaded;
use crate::{AsKernel, AsViewMut, Buffer, Error, Result, Stream};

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
        // SAFETY: the caller's promise.
        let footprint =
            kernel.info.map(|info| unsafe { (info.measure)(Arguments(packet.as_ptr())) });
        let footprint = footprint.unwrap_or_default();
        let shared_bytes =
            kernel.allow_shared(device, footprint.shared.saturating_add(packet.shared_bytes))?;

        let (mut grid, limit) = (shape.grid, device.limits().grid);
        if shape.only_resident || footprint.cooperative {
            let resident = kernel.resident_blocks(device, threads, shared_bytes)?;
            if shape.only_resident {
                grid.x = grid.x.min(resident.min(limit.x).max(1));
            }
            if footprint.cooperative && grid.volume() > resident {
                let (kernel, blocks) = (kernel.name().into(), grid.volume());
                return Err(Error::NotResident { kernel, blocks, resident });
            }
        }
        if !grid.fits(limit) || grid.volume().saturating_mul(threads) > isize::MAX as usize {
            return Err(Error::GridSize { grid, limit });
        }
        if grid.volume() == 0 {
            return Ok(());
        }

        // Dropping this queues its free behind the kernel.
        let mut scratch = self.launch_scratch(&footprint, grid.volume())?;
        let (area, scratch_use) =
            scratch.as_mut().map(Buffer::as_view_mut).unwrap_or_default().writing();
        let spill = Spill { address: area.as_ptr().0, stride: footprint.spill_stride() };
        packet.push(&spill);

        let cooperative = footprint.cooperative;
        let shape = RawShape { grid: grid.narrow(), block, shared_bytes, cooperative };
        if let Some(mut recording) = self.recording() {
            let launch = SavedLaunch { code: kernel.code.clone(), shape, arguments: packet.save() };
            let uses = [packet.uses, &[scratch_use]].concat();
            return recording.add(device, &uses, Some(Step::Launch(launch)));
        }
        let launch = RawLaunch { stream: self.raw(), shape, arguments: packet.as_ptr() };
        // SAFETY: the caller's promise; `ordered` keeps each buffer's other uses and its free apart.
        self.ordered(packet.uses, || unsafe { kernel.code.launch(launch) })
    }

    /// The memory that a [`Spill`] points to, if the kernel needs any.
    #[inline]
    fn launch_scratch(&self, footprint: &Footprint, blocks: usize) -> Result<Option<Buffer<u8>>> {
        let stride = footprint.spill_stride();
        if stride == 0 && !footprint.cooperative {
            return Ok(None);
        }
        let too_large = || Error::TooLarge { len: blocks, element_size: stride };
        let spilled = blocks.checked_mul(stride).ok_or_else(too_large)?;
        if !footprint.cooperative {
            return self.alloc(spilled).map(Some);
        }
        let mut scratch = self.alloc(spilled.saturating_add(size_of::<u32>()))?;
        self.zero(scratch.slice_mut(spilled..)?).map(|()| Some(scratch))
    }
}
