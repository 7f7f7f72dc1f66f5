//! The driver and its devices.

use std::ffi::{CStr, c_char, c_int};

use anyhow::{Result, ensure};
use libloading::Library;

use super::Finding;

const STUB_LIBRARY: u32 = 34;
const NO_DEVICE: u32 = 100;
const DRIVER_MISMATCH: u32 = 803;

/// That of driver 470, the first to read PTX 7.4.
const OLDEST_CUDA: (u32, u32) = (11, 4);
const OLDEST_CAPABILITY: Capability = (7, 0);

pub(super) const INSTALL: &str =
    "sudo apt install nvidia-driver (Debian), or sudo ubuntu-drivers install (Ubuntu)";

type Capability = (c_int, c_int);

/// The driver's numbers for them.
#[derive(Clone, Copy)]
enum Attribute {
    ThreadsPerBlock = 1,
    DefaultSharedPerBlock = 8,
    Multiprocessors = 16,
    ThreadsPerMultiprocessor = 39,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    SharedPerMultiprocessor = 81,
    CooperativeLaunch = 95,
    MaxSharedPerBlock = 97,
    BlocksPerMultiprocessor = 106,
    MemoryPools = 115,
}

pub(super) struct Examined {
    pub(super) findings: Vec<Finding>,
    /// The newest CUDA that the driver runs, if it works.
    pub(super) cuda: Option<(u32, u32)>,
    /// The lowest compute capability among the devices that cuprim can use.
    pub(super) oldest_card: Option<Capability>,
}

pub(super) fn examine() -> Examined {
    match Driver::start() {
        Ok((driver, cuda @ (major, minor))) => {
            let text = format!("runs CUDA up to {major}.{minor}");
            let mut findings = vec![if cuda < OLDEST_CUDA {
                Finding::gap("driver", format!("{text}; cuprim needs driver 470 or later"), INSTALL)
            } else {
                Finding::found("driver", text)
            }];
            let (devices, usable): (Vec<_>, Vec<_>) = driver.devices().into_iter().unzip();
            findings.extend(devices);
            Examined { findings, cuda: Some(cuda), oldest_card: usable.into_iter().flatten().min() }
        }
        Err(gap) => Examined { findings: vec![gap], cuda: None, oldest_card: None },
    }
}

/// Never unloaded, since it starts threads.
struct Driver(&'static Library);

/// Calls a function of the driver, and gives its status. The arguments must be of its C types.
macro_rules! status {
    ($driver:expr, $name:ident($($argument:expr => $type:ty),*)) => {
        $driver.0
            .get::<unsafe extern "C" fn($($type),*) -> u32>(stringify!($name).as_bytes())
            .map(|function| function($($argument),*))
    };
}

impl Driver {
    fn start() -> Result<(Self, (u32, u32)), Finding> {
        let unusable =
            |error| Finding::gap("driver", format!("it does not load: {error}"), INSTALL);
        // SAFETY: this is the library that any CUDA program here would load.
        let library = unsafe { Library::new("libcuda.so.1") }.map_err(unusable)?;
        let (driver, mut version) = (Self(Box::leak(library.into())), 0);
        // SAFETY: the signatures are the driver's, and the result has a valid place.
        let started = unsafe {
            status!(driver, cuDriverGetVersion(&mut version => *mut u32)).map_err(unusable)?;
            status!(driver, cuInit(0 => u32)).map_err(unusable)?
        };
        let failed = |mend| {
            Finding::gap("driver", format!("it does not start: {}", driver.describe(started)), mend)
        };
        match started {
            0 | NO_DEVICE => Ok((driver, (version / 1000, version % 1000 / 10))),
            STUB_LIBRARY => Err(Finding::gap(
                "driver",
                "libcuda.so.1 is the toolkit's stub, not a driver",
                format!("take the stub's folder out of LD_LIBRARY_PATH; with no driver, {INSTALL}"),
            )),
            DRIVER_MISMATCH => Err(failed("sudo reboot, to load the kernel module that matches")),
            _ => Err(failed("nvidia-smi, which says what is wrong")),
        }
    }

    fn describe(&self, status: u32) -> String {
        let mut name = std::ptr::null();
        // SAFETY: the signature is the driver's, and a name is a static C string.
        unsafe {
            let _ = status!(self, cuGetErrorName(status => u32, &mut name => *mut *const c_char));
            let name = (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy());
            format!("{} ({status})", name.unwrap_or("an unnamed error".into()))
        }
    }

    fn check(&self, status: Result<u32, libloading::Error>) -> Result<()> {
        let status = status?;
        ensure!(status == 0, "{}", self.describe(status));
        Ok(())
    }

    /// Each with its capability, if cuprim can use it.
    fn devices(&self) -> Vec<(Finding, Option<Capability>)> {
        let mut count = 0;
        // SAFETY: the signature is the driver's, and the result has a valid place.
        let counted =
            self.check(unsafe { status!(self, cuDeviceGetCount(&mut count => *mut c_int)) });
        if counted.is_err() || count == 0 {
            let gap = match std::env::var("CUDA_VISIBLE_DEVICES") {
                Ok(visible) => Finding::gap(
                    "devices",
                    format!("none, with CUDA_VISIBLE_DEVICES set to {visible:?}"),
                    "unset CUDA_VISIBLE_DEVICES",
                ),
                Err(_) => Finding::gap(
                    "devices",
                    "the driver sees none",
                    "nvidia-smi -L lists the cards; a container needs `--gpus all`",
                ),
            };
            return vec![(gap, None)];
        }
        let examine = |ordinal| {
            let subject = format!("device {ordinal}");
            self.device(ordinal, &subject).unwrap_or_else(|error| {
                let mend = format!("nvidia-smi -q -i {ordinal}, which says what is wrong");
                (Finding::gap(subject, format!("it does not answer: {error}"), mend), None)
            })
        };
        (0..count).map(examine).collect()
    }

    fn device(&self, ordinal: c_int, subject: &str) -> Result<(Finding, Option<Capability>)> {
        use Attribute::*;

        let (mut device, mut name, mut memory) = (0, [0_u8; 256], 0);
        // SAFETY: the signatures are the driver's, and each result has a valid place.
        unsafe {
            self.check(status!(self, cuDeviceGet(&mut device => *mut c_int, ordinal => c_int)))?;
            let name = name.as_mut_ptr();
            self.check(
                status!(self, cuDeviceGetName(name => *mut u8, 255 => c_int, device => c_int)),
            )?;
            self.check(
                status!(self, cuDeviceTotalMem_v2(&mut memory => *mut usize, device => c_int)),
            )?;
        }
        let get = |attribute: Attribute| {
            let (mut value, which) = (0, attribute as c_int);
            // SAFETY: as above.
            self.check(unsafe {
                status!(self, cuDeviceGetAttribute(&mut value => *mut c_int, which => c_int, device => c_int))
            })
            .map(|()| value)
        };
        let capability @ (major, minor) = (get(CapabilityMajor)?, get(CapabilityMinor)?);
        let heading = format!(
            "{}, compute capability {major}.{minor}, {:.1} GiB",
            CStr::from_bytes_until_nul(&name)?.to_string_lossy(),
            memory as f64 / f64::from(1 << 30)
        );
        if capability < OLDEST_CAPABILITY {
            let mend = "export CUDA_VISIBLE_DEVICES=N, for a card N of capability 7.0 or later";
            let text = format!("{heading}\nit is too old for cuprim");
            return Ok((Finding::gap(subject, text, mend), None));
        }
        let has = |attribute| get(attribute).map(|value| if value == 0 { "no" } else { "yes" });
        let text = format!(
            "{heading}\n\
             {} multiprocessors, each with up to {} threads, {} blocks and {} KiB of shared memory\n\
             a block has up to {} threads and {} KiB of shared memory ({} KiB by default)\n\
             memory pools: {}; cooperative launch: {}",
            get(Multiprocessors)?,
            get(ThreadsPerMultiprocessor)?,
            get(BlocksPerMultiprocessor)?,
            get(SharedPerMultiprocessor)? >> 10,
            get(ThreadsPerBlock)?,
            get(MaxSharedPerBlock)? >> 10,
            get(DefaultSharedPerBlock)? >> 10,
            has(MemoryPools)?,
            has(CooperativeLaunch)?,
        );
        Ok((Finding::found(subject, text), Some(capability)))
    }
}
