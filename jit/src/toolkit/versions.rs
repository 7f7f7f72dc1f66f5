//! Which NVRTC goes with which nvJitLink, card and driver. `cargo xtask doctor` compiles this
//! file too.

/// What the compiled code must run on, as far as that is known.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Machine {
    /// The card's compute capability, such as 75.
    pub(crate) arch: Option<u32>,
    /// The newest CUDA that the driver runs.
    pub(crate) driver: Option<(u32, u32)>,
}

impl Machine {
    /// Why the libraries of a major version of CUDA will not do. Their minor version may be newer
    /// than the driver's, because the driver is given only machine code.
    pub(super) fn obstacle(self, major: u32) -> Option<String> {
        if let Some((runs, minor)) = self.driver.filter(|&(runs, _)| major > runs) {
            return Some(format!(
                "the driver cannot run what CUDA {major} compiles, only CUDA {runs}.{minor}"
            ));
        }
        let arch = self.arch.filter(|&arch| major >= 13 && arch < 75)?;
        Some(format!(
            "CUDA {major} does not compile for compute capability {}.{}, and CUDA 12 does",
            arch / 10,
            arch % 10
        ))
    }
}

/// LTO-IR is promised only within a major version, and only to a linker that is no older.
pub(super) fn check_versions(nvrtc: (u32, u32), nvjitlink: (u32, u32)) -> Result<(), String> {
    let ((major, minor), (linker_major, linker_minor)) = (nvrtc, nvjitlink);
    if nvjitlink < (12, 4) {
        return Err(format!("its version {linker_major}.{linker_minor} is older than CUDA 12.4"));
    }
    (major == linker_major && minor <= linker_minor).then_some(()).ok_or_else(|| {
        format!("its version {linker_major}.{linker_minor} cannot link what NVRTC {major}.{minor} compiles")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_linker_is_of_the_compilers_major_version_and_no_older() {
        assert_eq!(
            [check_versions((13, 0), (13, 0)), check_versions((12, 4), (12, 9))],
            [Ok(()), Ok(())]
        );
        assert!(
            check_versions((12, 9), (13, 0)).is_err() && check_versions((13, 0), (12, 9)).is_err()
        );
        assert!(check_versions((12, 3), (12, 3)).unwrap_err().contains("older than CUDA 12.4"));
        let refusal = check_versions((13, 4), (13, 2)).unwrap_err();
        assert_eq!(refusal, "its version 13.2 cannot link what NVRTC 13.4 compiles");
    }
}
