//! Runs of the compiler and the two linkers, through the cache.

use std::sync::{Arc, LazyLock};

use cuprim_host::runtime_code::{self, LinkOptions, Linker};
use cuprim_host::{Error, Result};

use super::{Recipe, Target};
use crate::cache::Artifact;
use crate::toolkit::{CompileJob, Input, LinkJob, Machine, Toolkit};
use crate::{Cpp, Jit, JitError};

/// Has the driver's full version, where its own API gives only CUDA's. It cannot change while
/// a process is using the driver.
static DRIVER_VERSION: LazyLock<Option<Vec<u8>>> =
    LazyLock::new(|| std::fs::read("/proc/driver/nvidia/version").ok());

pub(super) struct Tools<'a> {
    jit: &'a Jit,
    pub(super) arch: u32,
    /// The newest architecture whose ready-built PTX is used.
    pub(super) ptx_arch: u32,
    /// `None` where nvJitLink links: with no device, and for whatever came from NVRTC, whose PTX
    /// may be too new for the driver.
    driver: Option<&'a dyn Linker>,
    machine: Machine,
    options: LinkOptions,
    runs: Vec<Arc<Artifact>>,
}

impl<'a> Tools<'a> {
    /// `None` for the emulator.
    pub(super) fn new(jit: &'a Jit, recipe: &Recipe, target: Target<'a>) -> Result<Option<Self>> {
        let (arch, driver) = match target {
            Target::Arch(arch @ 70..) => (arch, None),
            Target::Arch(_) => {
                return Err(Error::InvalidSetting {
                    setting: "an architecture",
                    expected: "a number from 70 up",
                });
            }
            Target::Device(device) => {
                let Some(driver) = runtime_code::linker(device) else { return Ok(None) };
                let (major, minor) = device.limits().compute_capability;
                (10 * major + minor, Some(driver))
            }
        };
        let version = driver.map(Linker::driver_version).transpose()?;
        let cuda = version.map(|version| (version / 1000, version % 1000 / 10));
        Ok(Some(Self {
            jit,
            arch,
            ptx_arch: driver.map_or(arch, Linker::ptx_arch),
            driver: driver.filter(|_| !recipe.sources().any(|(_, code)| code.needs_toolkit())),
            machine: Machine { arch: Some(arch), driver: cuda },
            options: recipe.options,
            runs: Vec::new(),
        }))
    }

    pub(super) fn into_runs(self) -> Vec<Arc<Artifact>> {
        self.runs
    }

    fn toolkit(&self) -> Result<&'a Toolkit> {
        self.jit.toolkits().choose(self.machine)
    }

    fn keep(&mut self, run: Arc<Artifact>) -> Arc<Artifact> {
        self.runs.push(run.clone());
        run
    }

    pub(super) fn compile(&mut self, source: &Cpp, mut job: CompileJob) -> Result<Arc<Artifact>> {
        job.options.extend(self.options.line_info.then(|| "-lineinfo".into()));
        let toolkit = self.toolkit()?;
        let inputs = (&toolkit.files, &job, source.files(job.name)?);
        let run =
            self.jit.cache().artifact(("NVRTC", job.name), inputs, || toolkit.compile(&job))?;
        Ok(self.keep(run))
    }

    /// LTO-IR for a source of our own.
    pub(super) fn compile_glue(&mut self, text: &str) -> Result<Arc<Artifact>> {
        let source = Cpp::new(text);
        let job = source.job("cuprim_glue", &Default::default(), "", self.arch);
        self.compile(&source, CompileJob { lto: true, ..job })
    }

    fn run_nvjitlink(&mut self, name: &str, job: &LinkJob) -> Result<Arc<Artifact>> {
        let toolkit = self.toolkit()?;
        let inputs = (&toolkit.files, job);
        let run =
            self.jit.cache().artifact(("nvJitLink", name), inputs, || toolkit.link(name, job))?;
        Ok(self.keep(run))
    }

    pub(super) fn lto_to_ptx(&mut self, name: &str, inputs: Vec<Input>) -> Result<Arc<Artifact>> {
        let options = vec![format!("-arch=sm_{}", self.arch), "-lto".into()];
        self.run_nvjitlink(name, &LinkJob { inputs, options, to_ptx: true })
    }

    /// A cubin. Unless the inputs are one piece of PTX, some of them must be LTO-IR.
    pub(super) fn assemble(&mut self, name: &str, inputs: Vec<Input>) -> Result<Arc<Artifact>> {
        let lone_ptx = if let [Input::Ptx(ptx)] = inputs[..] { Some(ptx) } else { None };
        if let (Some(driver), Some(ptx)) = (self.driver, lone_ptx) {
            return self.run_driver(driver, name, ptx);
        }
        let LinkOptions { max_registers, optimization, line_info } = self.options;
        let options = [
            Some(format!("-arch=sm_{}", self.arch)),
            // Before CUDA 12.9, the linker's own `-verbose` writes to standard error as well.
            Some("-Xptxas=-v".into()),
            lone_ptx.is_none().then(|| "-lto".into()),
            max_registers.map(|count| format!("-maxrregcount={count}")),
            optimization.map(|level| format!("-Xptxas=-O{level}")),
            line_info.then(|| "-lineinfo".into()),
        ];
        self.run_nvjitlink(
            name,
            &LinkJob { inputs, options: options.into_iter().flatten().collect(), to_ptx: false },
        )
    }

    fn run_driver(&mut self, driver: &dyn Linker, name: &str, ptx: &str) -> Result<Arc<Artifact>> {
        let version = (driver.driver_version()?, &*DRIVER_VERSION);
        let link = || match driver.link(ptx, self.options) {
            Ok(cubin) => Ok(Artifact {
                code: cubin.bytes,
                log: cubin.log,
                wall_time: cubin.wall_time,
                symbol: String::new(),
            }),
            Err(Error::Jit(JitError::Link { linker, code, log, .. })) => {
                Err(JitError::Link { name: name.into(), linker, code, log }.into())
            }
            Err(other) => Err(other),
        };
        let run = self.jit.cache().artifact(
            ("driver", name),
            (version, self.arch, self.options, ptx),
            link,
        )?;
        Ok(self.keep(run))
    }
}
