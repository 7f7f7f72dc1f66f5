//! NVRTC: CUDA C++ to PTX or LTO-IR.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::time::Instant;

use cuprim_host::Result;

use super::{Handle, fetch, functions, log_text, open, terminated};
use crate::JitError;
use crate::cache::Artifact;

functions!(Nvrtc {
    fn nvrtcVersion(*mut u32, *mut u32);
    fn nvrtcCreateProgram(*mut Handle, *const u8, *const u8, c_int, *const *const u8, *const *const u8);
    fn nvrtcDestroyProgram(*mut Handle);
    fn nvrtcAddNameExpression(Handle, *const u8);
    fn nvrtcCompileProgram(Handle, c_int, *const *const u8);
    fn nvrtcGetLoweredName(Handle, *const u8, *mut *const c_char);
    fn nvrtcGetProgramLogSize(Handle, *mut usize);
    fn nvrtcGetProgramLog(Handle, *mut u8);
    fn nvrtcGetPTXSize(Handle, *mut usize);
    fn nvrtcGetPTX(Handle, *mut u8);
    fn nvrtcGetLTOIRSize(Handle, *mut usize);
    fn nvrtcGetLTOIR(Handle, *mut u8);
});

/// All that NVRTC is given. None of it holds a NUL.
#[derive(Debug, Hash)]
pub(crate) struct CompileJob<'a> {
    pub(crate) name: &'a str,
    pub(crate) source: String,
    pub(crate) headers: BTreeMap<&'a str, &'a str>,
    pub(crate) options: Vec<String>,
    /// A kernel whose mangled name is wanted.
    pub(crate) kernel: Option<&'a str>,
    pub(crate) lto: bool,
}

/// An array of C strings.
pub(super) struct Strings {
    _texts: Vec<Vec<u8>>,
    pub(super) pointers: Vec<*const u8>,
}

impl<'a> FromIterator<&'a str> for Strings {
    fn from_iter<I: IntoIterator<Item = &'a str>>(texts: I) -> Self {
        let texts: Vec<_> = texts.into_iter().map(terminated).collect();
        Self { pointers: texts.iter().map(|text| text.as_ptr()).collect(), _texts: texts }
    }
}

impl Nvrtc {
    pub(super) fn load(path: &Path) -> Result<(Self, (u32, u32)), String> {
        let (nvrtc, mut major, mut minor) = (Self::bind(open(path)?)?, 0, 0);
        // SAFETY: both results have valid places.
        unsafe { (nvrtc.nvrtcVersion)(&mut major, &mut minor) };
        // Some builds have no run path, and find this only if it is loaded already.
        let _ = open(&path.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}")));
        Ok((nvrtc, (major, minor)))
    }

    pub(super) fn compile(&self, job: &CompileJob) -> Result<Artifact> {
        let (started, mut program, mut artifact) =
            (Instant::now(), null_mut(), Artifact::default());
        let (source, name, kernel) =
            (terminated(&job.source), terminated(job.name), job.kernel.map(terminated));
        let names: Strings = job.headers.keys().copied().collect();
        let headers: Strings = job.headers.values().copied().collect();
        let options: Strings =
            job.options.iter().map(String::as_str).chain(job.lto.then_some("-dlto")).collect();
        // SAFETY: every string is terminated and outlives the program, which is destroyed last.
        let code = unsafe {
            let mut code = (self.nvrtcCreateProgram)(
                &mut program,
                source.as_ptr(),
                name.as_ptr(),
                job.headers.len() as c_int,
                headers.pointers.as_ptr(),
                names.pointers.as_ptr(),
            );
            if code == 0 {
                if let Some(kernel) = &kernel {
                    (self.nvrtcAddNameExpression)(program, kernel.as_ptr());
                }
                let count = options.pointers.len() as c_int;
                code = (self.nvrtcCompileProgram)(program, count, options.pointers.as_ptr());
                artifact.log =
                    log_text(&fetch(program, self.nvrtcGetProgramLogSize, self.nvrtcGetProgramLog));
                artifact.code = match job.lto {
                    true => fetch(program, self.nvrtcGetLTOIRSize, self.nvrtcGetLTOIR),
                    false => fetch(program, self.nvrtcGetPTXSize, self.nvrtcGetPTX),
                };
                let mut lowered = null();
                if kernel.is_some_and(|kernel| {
                    (self.nvrtcGetLoweredName)(program, kernel.as_ptr(), &mut lowered) == 0
                }) {
                    artifact.symbol = CStr::from_ptr(lowered).to_string_lossy().into();
                }
                (self.nvrtcDestroyProgram)(&mut program);
            }
            code
        };
        if code != 0 || artifact.code.is_empty() {
            return Err(JitError::Compile { name: job.name.into(), code, log: artifact.log }.into());
        }
        Ok(Artifact { wall_time: started.elapsed(), ..artifact })
    }
}
