//! The emulator as a back end. It does each piece of work as it is queued, on the calling thread.

use std::alloc::{self, Layout};
use std::ptr::with_exposed_provenance_mut as pointer;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Instant;

use cuprim_device::abi::{Arguments, Bindings, KernelInfo};

use super::{
    Backend, Code, CodeFacts, Executable, FirstFault, RawEvent, RawFunction, RawLaunch, RawPool,
    RawShape, RawStream, Step,
};
use crate::memory::{ALIGNMENT, GIB, KIB, MIB};
use crate::runtime_code::{Emulate, Linker, Program};
use crate::{Dim3, Error, Limits, Result};

/// Past this, a fresh allocation is left as untouched zero pages.
const POISONED_BYTES: usize = 16 * MIB;

/// The settings of an emulated device, for [`Device::emulated_with`](crate::Device::emulated_with).
///
/// ```
/// # use cuprim_host::{Device, Emulator};
/// let mut turing = Emulator::default();
/// turing.limits.max_shared_per_block = 64 << 10;
/// turing.seed = 7;
/// let device = Device::emulated_with(turing)?;
/// # Ok::<(), cuprim_host::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Emulator {
    /// The device's name.
    pub name: String,
    /// By default an H100's limits for one block, on two small multiprocessors with 8 GiB.
    pub limits: Limits,
    /// The same seed and the same launches give the same schedule.
    pub seed: u64,
}

impl Default for Emulator {
    fn default() -> Self {
        let limits = Limits {
            compute_capability: (9, 0),
            memory: 8 * GIB,
            multiprocessors: 2,
            threads_per_block: 1024,
            threads_per_multiprocessor: 1024,
            blocks_per_multiprocessor: 4,
            block: Dim3::from((1024, 1024, 64)),
            grid: Dim3::from((i32::MAX as usize, 65_535, 65_535)),
            default_shared_per_block: 48 * KIB,
            max_shared_per_block: 227 * KIB,
            shared_per_multiprocessor: 228 * KIB,
        };
        Self { name: "CPU emulator".into(), limits, seed: 0 }
    }
}

impl Emulator {
    /// Kernels rely on the hardware's ceilings, so an emulated device may only be smaller.
    pub(crate) fn validate(&self) -> Result<()> {
        let (limits, ceiling) = (&self.limits, Self::default().limits);
        let require = |holds: bool, setting, expected| {
            holds.then_some(()).ok_or(Error::InvalidSetting { setting, expected })
        };
        require(limits.multiprocessors > 0, "multiprocessors", "at least 1")?;
        require(limits.blocks_per_multiprocessor > 0, "blocks_per_multiprocessor", "at least 1")?;
        require(
            (1..=1024).contains(&limits.threads_per_block),
            "threads_per_block",
            "from 1 to 1,024",
        )?;
        require(limits.grid.fits(ceiling.grid), "grid", "within 2^31 - 1 by 65,535 by 65,535")?;
        require(limits.max_shared_per_block <= 16 * MIB, "max_shared_per_block", "at most 16 MiB")
    }
}

struct State {
    settings: Emulator,
    used: AtomicUsize,
    launches: AtomicU64,
    started: Instant,
    /// As on a GPU, the first fault is reported by every later call.
    fault: FirstFault,
}

impl State {
    fn check(&self) -> Result<()> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }
}

pub(crate) struct Emulated(Arc<State>);

impl Emulated {
    pub(crate) fn new(settings: Emulator) -> Self {
        Self(Arc::new(State {
            settings,
            used: AtomicUsize::new(0),
            launches: AtomicU64::new(0),
            started: Instant::now(),
            fault: FirstFault::default(),
        }))
    }
}

/// Zeroed pages come lazily only at the allocator's own alignment, so this over-allocates and
/// keeps the distance to the start in the byte before the aligned address.
fn padded(bytes: usize) -> Option<Layout> {
    Layout::array::<u8>(bytes.checked_add(ALIGNMENT)?).ok()
}

impl Backend for Emulated {
    fn first_fault(&self) -> FirstFault {
        self.0.fault.clone()
    }

    fn synchronize(&self) -> Result<()> {
        self.0.check()
    }

    fn create_stream(&self) -> Result<RawStream> {
        self.0.check().map(|()| RawStream(0))
    }

    unsafe fn destroy_stream(&self, _: RawStream) {}

    fn stream_done(&self, _: RawStream, _: bool) -> Result<bool> {
        self.0.check().map(|()| true)
    }

    fn record_event(&self, _: RawStream, _: bool) -> Result<RawEvent> {
        self.0.check().map(|()| RawEvent(self.0.started.elapsed().as_nanos() as usize))
    }

    unsafe fn destroy_event(&self, _: RawEvent) {}

    fn event_done(&self, _: RawEvent, _: bool) -> Result<bool> {
        self.0.check().map(|()| true)
    }

    fn stream_wait(&self, _: RawStream, _: RawEvent) -> Result<()> {
        self.0.check()
    }

    fn seconds_between(&self, start: RawEvent, end: RawEvent) -> Result<f64> {
        Ok((end.0 as f64 - start.0 as f64) * 1e-9)
    }

    fn free_memory(&self) -> Result<usize> {
        self.0.check().map(|()| self.0.settings.limits.memory - self.0.used.load(Relaxed))
    }

    fn create_pool(&self) -> Result<Option<RawPool>> {
        self.0.check().map(|()| Some(RawPool(0)))
    }

    unsafe fn destroy_pool(&self, _: RawPool) {}

    fn pool_idle(&self, _: RawPool) -> Result<usize> {
        Ok(0)
    }

    fn allocate(&self, bytes: usize, _: Option<(RawPool, RawStream)>) -> Result<usize> {
        self.0.check()?;
        let full = Error::OutOfMemory { requested: bytes };
        let charge = |used: usize| {
            used.checked_add(bytes).filter(|&sum| sum <= self.0.settings.limits.memory)
        };
        let Some(layout) =
            padded(bytes).filter(|_| self.0.used.fetch_update(Relaxed, Relaxed, charge).is_ok())
        else {
            return Err(full);
        };
        // SAFETY: the layout is not empty, and the writes stay inside its padding and its body.
        unsafe {
            let start = alloc::alloc_zeroed(layout);
            if start.is_null() {
                self.0.used.fetch_sub(bytes, Relaxed);
                return Err(full);
            }
            let skipped = ALIGNMENT - start.addr() % ALIGNMENT;
            start.add(skipped - 1).write((skipped - 1) as u8);
            start.add(skipped).write_bytes(cuprim_emulator::POISON, bytes.min(POISONED_BYTES));
            Ok(start.expose_provenance() + skipped)
        }
    }

    unsafe fn free(&self, address: usize, bytes: usize, _: Option<RawStream>) {
        // SAFETY: undoes `allocate`, which succeeded with this size.
        unsafe {
            let mark = pointer::<u8>(address - 1);
            alloc::dealloc(mark.sub(mark.read().into()), padded(bytes).unwrap_unchecked());
        }
        self.0.used.fetch_sub(bytes, Relaxed);
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<usize> {
        // SAFETY: the layout is not empty.
        let allocate = |layout| unsafe { alloc::alloc_zeroed(layout) }.expose_provenance();
        let address = Layout::from_size_align(bytes, ALIGNMENT).map_or(0, allocate);
        if address == 0 { Err(Error::OutOfHostMemory { requested: bytes }) } else { Ok(address) }
    }

    unsafe fn free_pinned(&self, address: usize, bytes: usize) {
        // SAFETY: undoes `allocate_pinned`, which succeeded with this layout.
        unsafe {
            alloc::dealloc(pointer(address), Layout::from_size_align_unchecked(bytes, ALIGNMENT))
        }
    }

    unsafe fn upload(&self, _: RawStream, to: usize, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.0.check().map(|()| unsafe { from.copy_to(pointer(to), bytes) })
    }

    unsafe fn download(&self, _: RawStream, to: *mut u8, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.0.check().map(|()| unsafe { to.copy_from(pointer(from), bytes) })
    }

    unsafe fn copy(&self, stream: RawStream, to: usize, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.upload(stream, to, pointer(from), bytes) }
    }

    unsafe fn zero(&self, _: RawStream, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        self.0.check().map(|()| unsafe { pointer::<u8>(address).write_bytes(0, bytes) })
    }

    fn create_word(&self) -> Result<usize> {
        Ok(Box::into_raw(Box::new(0u32)).expose_provenance())
    }

    unsafe fn destroy_word(&self, address: usize) {
        // SAFETY: undoes `create_word`.
        drop(unsafe { Box::<u32>::from_raw(pointer(address)) });
    }

    fn load(&self, kernel: &'static KernelInfo) -> Result<Box<dyn Code>> {
        let entry = kernel.emulate.expect("every kernel has an entry off the GPU");
        // SAFETY: a launch passes the kernel's own arguments, and a `Kernel` has no hooks.
        let entry = move |arguments| unsafe { entry(arguments, Bindings::default()) };
        self.code(kernel.path, Arc::new(entry))
    }

    fn load_program(&self, name: &str, program: Program) -> Result<Option<Box<dyn Code>>> {
        let Program::Emulated(entry) = program else { return Ok(None) };
        self.code(name, entry).map(Some)
    }

    fn linker(&self) -> Option<&dyn Linker> {
        None
    }

    fn resident_threads(&self) -> usize {
        cuprim_emulator::MAX_STACKS
    }

    fn instantiate(&self, _: &[Step]) -> Result<Option<Box<dyn Executable>>> {
        self.0.check().map(|()| None)
    }
}

impl Emulated {
    fn code(&self, name: &str, entry: Emulate) -> Result<Box<dyn Code>> {
        self.0.check()?;
        let (state, limits) = (self.0.clone(), &self.0.settings.limits);
        let shared_limit = limits.default_shared_per_block.min(limits.max_shared_per_block).into();
        Ok(Box::new(EmulatedCode { state, name: name.into(), entry, shared_limit }))
    }
}

struct EmulatedCode {
    state: Arc<State>,
    name: String,
    entry: Emulate,
    shared_limit: AtomicUsize,
}

impl Code for EmulatedCode {
    fn facts(&self) -> CodeFacts {
        CodeFacts {
            static_shared: 0,
            dynamic_shared_limit: self.shared_limit.load(Relaxed),
            max_threads: self.state.settings.limits.threads_per_block,
            registers: None,
            ptx_target: None,
        }
    }

    fn function(&self) -> RawFunction {
        RawFunction(0)
    }

    fn set_shared_limit(&self, bytes: usize) -> Result<()> {
        self.state.check().map(|()| self.shared_limit.store(bytes, Relaxed))
    }

    fn occupancy(&self, threads: usize, shared_bytes: usize) -> Result<usize> {
        // Like the driver, holds the layer above to the limit that it last set.
        if shared_bytes > self.shared_limit.load(Relaxed) {
            return Ok(0);
        }
        let limits = &self.state.settings.limits;
        let by_threads = limits.threads_per_multiprocessor / threads.next_multiple_of(32);
        let by_shared = limits.shared_per_multiprocessor / shared_bytes.max(1);
        Ok(by_threads.min(by_shared).clamp(1, limits.blocks_per_multiprocessor))
    }

    unsafe fn launch(&self, launch: RawLaunch) -> Result<()> {
        let (state, RawLaunch { shape, arguments, .. }) = (&self.state, launch);
        let RawShape { grid, block, shared_bytes, .. } = shape;
        state.check()?;
        let fault = |detail| Error::KernelFault { kernel: self.name.clone(), detail };
        let resident = self.occupancy(block.iter().product::<u32>() as usize, shared_bytes)?;
        if resident == 0 {
            return Err(fault("it was launched above its shared-memory limit".into()));
        }
        let launch = cuprim_emulator::Launch {
            grid,
            block,
            shared_bytes,
            resident_blocks: resident.saturating_mul(state.settings.limits.multiprocessors),
            seed: state.settings.seed.rotate_left(32) ^ state.launches.fetch_add(1, Relaxed),
        };
        if let Err(error) = cuprim_emulator::run(launch, &|| (self.entry)(Arguments(arguments))) {
            state.fault.get_or_init(|| fault(error.to_string()));
        }
        Ok(())
    }
}
