//! Which rustc this is, and where its source is.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::toolchain::{run, rustc};

/// The stable releases whose PTX has passed `tests/ptx`, oldest first.
const TRIED: [&str; 2] = ["1.95", "1.96"];

/// The rustc that builds device code.
#[derive(Clone, Debug)]
pub struct Compiler {
    /// All that `rustc -vV` prints.
    pub(crate) identity: String,
}

impl Compiler {
    /// The one that `RUSTC` names, or else the one on the `PATH`.
    pub fn find() -> Result<Self, Error> {
        Ok(Self { identity: run(rustc().arg("-vV"), "asking rustc for its version")? })
    }

    /// Its version, such as `1.95.0` or `1.97.0-nightly`.
    pub fn release(&self) -> &str {
        self.identity.lines().find_map(|line| line.strip_prefix("release: ")).unwrap_or("unknown")
    }

    /// A warning, unless device code has been tried with this release.
    pub fn untried(&self) -> Option<String> {
        let release = self.release();
        let is_stable = !release.contains('-');
        let series = release.rsplit_once('.').map_or(release, |(series, _patch)| series);
        (!is_stable || !TRIED.contains(&series)).then(|| {
            format!(
                "cuprim has been tried with Rust {}, not {release}. Its GPU build uses unstable \
                 compiler features, so kernels may fail to build or be miscompiled",
                TRIED.join(" and ")
            )
        })
    }

    /// The `library` folder of `rust-src`: `RUST_SRC_PATH`, or else the one in the sysroot.
    pub fn rust_src(&self) -> Result<PathBuf, Error> {
        let library = match env::var_os("RUST_SRC_PATH").filter(|path| !path.is_empty()) {
            Some(library) => PathBuf::from(library),
            None => {
                let sysroot = run(rustc().arg("--print=sysroot"), "asking rustc for its sysroot")?;
                Path::new(sysroot.trim()).join("lib/rustlib/src/rust/library")
            }
        };
        core_source(&library).map(|_| library)
    }
}

pub(crate) fn core_source(library: &Path) -> Result<PathBuf> {
    let core = library.join("core/src/lib.rs");
    core.is_file().then_some(core).ok_or_else(|| Error::NoRustSrc { looked_in: library.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warning(release: &str) -> Option<String> {
        Compiler { identity: format!("rustc {release}\nrelease: {release}\nLLVM version: 22\n") }
            .untried()
    }

    #[test]
    fn only_the_tried_stable_releases_pass_without_a_warning() {
        assert_eq!(["1.95.0", "1.96.0", "1.96.1"].map(warning), [None, None, None]);
        for release in ["1.94.1", "1.97.0", "1.950.0", "1.96.0-nightly", "1.96.0-beta.2", "x"] {
            assert!(warning(release).unwrap().contains(&format!("1.95 and 1.96, not {release}.")));
        }
    }
}
