//! nvJitLink: PTX, LTO-IR and fatbins to a cubin, or LTO-IR to PTX.

use std::path::Path;
use std::ptr::null_mut;
use std::time::Instant;

use cuprim_host::Result;

use super::nvrtc::Strings;
use super::{Handle, NVJITLINK, fetch, functions, log_text, open, terminated};
use crate::JitError;
use crate::cache::Artifact;

/// It would otherwise keep a second copy in the driver's cache, and give no log on a hit there.
const NO_CACHE: &str = "-no-cache";
/// Before this version that option is unknown, and a failed creation leaves a handle that crashes.
const MATURE: (u32, u32) = (12, 6);
const INPUT_PTX: u32 = 2;
const INPUT_ANY: u32 = 10;

functions!(NvJitLink {
    fn nvJitLinkVersion(*mut u32, *mut u32);
    fn nvJitLinkCreate(*mut Handle, u32, *const *const u8);
    fn nvJitLinkDestroy(*mut Handle);
    fn nvJitLinkAddData(Handle, u32, *const u8, usize, *const u8);
    fn nvJitLinkComplete(Handle);
    fn nvJitLinkGetLinkedCubinSize(Handle, *mut usize);
    fn nvJitLinkGetLinkedCubin(Handle, *mut u8);
    fn nvJitLinkGetLinkedPtxSize(Handle, *mut usize);
    fn nvJitLinkGetLinkedPtx(Handle, *mut u8);
    fn nvJitLinkGetErrorLogSize(Handle, *mut usize);
    fn nvJitLinkGetErrorLog(Handle, *mut u8);
    fn nvJitLinkGetInfoLogSize(Handle, *mut usize);
    fn nvJitLinkGetInfoLog(Handle, *mut u8);
});

#[derive(Clone, Copy, Debug, Hash)]
pub(crate) enum Input<'a> {
    Ptx(&'a str),
    /// LTO-IR or a fatbin.
    Binary(&'a [u8]),
}

/// All that nvJitLink is given.
#[derive(Debug, Hash)]
pub(crate) struct LinkJob<'a> {
    pub(crate) inputs: Vec<Input<'a>>,
    pub(crate) options: Vec<String>,
    /// Stop at PTX, which needs every input to hold LTO-IR.
    pub(crate) to_ptx: bool,
}

impl NvJitLink {
    pub(super) fn load(path: &Path) -> Result<(Self, (u32, u32)), String> {
        let linker = Self::bind(open(path)?)?;
        let version = linker.version();
        Ok((linker, version))
    }

    fn version(&self) -> (u32, u32) {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both results have valid places.
        unsafe { (self.nvJitLinkVersion)(&mut major, &mut minor) };
        (major, minor)
    }

    pub(super) fn link(&self, name: &str, job: &LinkJob) -> Result<Artifact> {
        let (started, mut handle, mut artifact) = (Instant::now(), null_mut(), Artifact::default());
        let is_mature = self.version() >= MATURE;
        let options: Strings = job
            .options
            .iter()
            .map(String::as_str)
            .chain(is_mature.then_some(NO_CACHE))
            .chain(job.to_ptx.then_some("-ptx"))
            .collect();
        let inputs: Vec<_> = job
            .inputs
            .iter()
            .map(|input| match *input {
                Input::Ptx(text) => (INPUT_PTX, terminated(text)),
                Input::Binary(bytes) => (INPUT_ANY, bytes.to_vec()),
            })
            .collect();
        // SAFETY: the options and inputs outlive the handle, which is destroyed last. From a
        // mature linker, even a failed creation gives a handle with a log.
        let code = unsafe {
            let mut code = (self.nvJitLinkCreate)(
                &mut handle,
                options.pointers.len() as u32,
                options.pointers.as_ptr(),
            );
            if code != 0 && !is_mature {
                handle = null_mut();
            }
            for (kind, bytes) in &inputs {
                if code == 0 {
                    code = (self.nvJitLinkAddData)(
                        handle,
                        *kind,
                        bytes.as_ptr(),
                        bytes.len(),
                        c"input".as_ptr().cast(),
                    );
                }
            }
            if code == 0 {
                code = (self.nvJitLinkComplete)(handle);
            }
            if !handle.is_null() {
                artifact.code = match (code, job.to_ptx) {
                    (0, true) => {
                        fetch(handle, self.nvJitLinkGetLinkedPtxSize, self.nvJitLinkGetLinkedPtx)
                    }
                    (0, false) => fetch(
                        handle,
                        self.nvJitLinkGetLinkedCubinSize,
                        self.nvJitLinkGetLinkedCubin,
                    ),
                    _ => Vec::new(),
                };
                artifact.log = log_text(&match artifact.code.is_empty() {
                    true => fetch(handle, self.nvJitLinkGetErrorLogSize, self.nvJitLinkGetErrorLog),
                    false => fetch(handle, self.nvJitLinkGetInfoLogSize, self.nvJitLinkGetInfoLog),
                });
                (self.nvJitLinkDestroy)(&mut handle);
            }
            code
        };
        if artifact.code.is_empty() {
            return Err(JitError::Link {
                name: name.into(),
                linker: NVJITLINK,
                code,
                log: artifact.log,
            }
            .into());
        }
        Ok(Artifact { wall_time: started.elapsed(), ..artifact })
    }
}
