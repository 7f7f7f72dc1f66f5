//! Which rustc this is, and where its source is.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::toolchain::{run, rustc};

/// The stable releases whose PTX has passed `tests/ptx`, oldest first.
const TRIED: [&str; 5] = ["1.95", "1.96", "1.97", "1.98", "1.99"];

/// The first with an intrinsic for the unaligned barrier. A distribution may pair any Rust with an
/// LLVM older than that release's own.
const OLDEST_LLVM: u32 = 21;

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

    /// Refuses a compiler that cannot build device code.
    pub fn require_supported(&self) -> Result<(), Error> {
        let version = self.identity.lines().find_map(|line| line.strip_prefix("LLVM version: "));
        match version.and_then(|version| version.split('.').next()?.parse().ok()) {
            Some(found) if found < OLDEST_LLVM => {
                Err(Error::OldLlvm { release: self.release().into(), found, needed: OLDEST_LLVM })
            }
            _ => Ok(()),
        }
    }

    /// A warning, unless device code has been tried with this release.
    pub fn untried(&self) -> Option<String> {
        let release = self.release();
        let is_stable = !release.contains('-');
        let series = release.rsplit_once('.').map_or(release, |(series, _patch)| series);
        let [oldest, .., newest] = TRIED;
        (!is_stable || !TRIED.contains(&series)).then(|| {
            format!(
                "cuprim has been tried with Rust {oldest} to {newest}, not {release}. Its GPU build uses \
                 unstable compiler features, so kernels may fail to build or be miscompiled. If they \
                 do, run `rustup toolchain install {newest} --component rust-src` and use that"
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

    fn compiler(release: &str, llvm: &str) -> Compiler {
        Compiler {
            identity: format!("rustc {release}\nrelease: {release}\nLLVM version: {llvm}\n"),
        }
    }

    #[test]
    fn only_the_tried_stable_releases_pass_without_a_warning() {
        let warning = |release| compiler(release, "22.1.2").untried();
        assert_eq!(["1.95.0", "1.96.1", "1.99.1"].map(warning), [None, None, None]);
        for release in ["1.94.1", "1.100.0", "1.950.0", "1.96.0-nightly", "1.96.0-beta.2", "x"] {
            assert!(warning(release).unwrap().contains(&format!("1.95 to 1.99, not {release}.")));
        }
    }

    #[test]
    fn an_old_llvm_is_refused_with_both_versions() {
        assert!(compiler("1.95.0", "21.1.8").require_supported().is_ok());
        let refusal = compiler("1.95.0", "20.1.8").require_supported().unwrap_err().to_string();
        assert!(refusal.contains("needs LLVM 21 or later, and this Rust 1.95.0 has LLVM 20"));
    }
}
