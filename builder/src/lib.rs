//! Compiles a kernel crate to PTX, from the build script of the package that launches it.
//!
//! ```no_run
//! fn main() -> Result<(), cuprim_builder::Error> {
//!     cuprim_builder::Builder::new("kernels").build()
//! }
//! ```
//!
//! That package also depends on the kernel crate and on `cuprim`, at this crate's version, and has
//! one line, `cuprim::include_kernels!();`. Without cuprim's `cuda` feature nothing is compiled, and
//! nothing need be installed. With it the one requirement is Rust's `rust-src` component, and the
//! build warns if the compiler is not one that cuprim has been tried with.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `RUST_SRC_PATH` | The `library` folder of `rust-src`, if it is not in the sysroot. |
//! | `CUPRIM_BUILD_CACHE` | An absolute path at which to keep `core` and all else that is built for the GPU. |

mod compiler;
mod error;
mod split;
mod toolchain;
mod wrapper;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

// The hidden items are for this repository's own commands, and may change in any release.
#[doc(hidden)]
pub use compiler::Compiler;
pub use error::Error;
use error::{Context, Result};
#[doc(hidden)]
pub use toolchain::{Arch, Toolchain};
use wrapper::Wrapper;

/// One kernel crate's build. A package has one; to use kernels from several crates, let that one
/// re-export the others.
#[derive(Clone, Debug)]
#[must_use = "nothing is compiled until `build` is called"]
pub struct Builder {
    kernels: PathBuf,
    features: Vec<String>,
    default_features: bool,
}

impl Builder {
    /// The kernel crate in this folder, relative to the package being built.
    pub fn new(kernels: impl Into<PathBuf>) -> Self {
        Self { kernels: kernels.into(), features: Vec::new(), default_features: true }
    }

    /// Turns on a feature of the kernel crate. Give the same ones as the host's dependency on it.
    pub fn feature(mut self, name: impl Into<String>) -> Self {
        self.features.push(name.into());
        self
    }

    /// Turns off the kernel crate's default features.
    pub fn no_default_features(self) -> Self {
        Self { default_features: false, ..self }
    }

    /// Compiles every kernel for sm_70 and sm_80, and tells cargo which files that depends on.
    pub fn build(self) -> Result<(), Error> {
        let out = PathBuf::from(build_variable("OUT_DIR")?);
        let mut rows = String::new();
        println!("cargo::rerun-if-changed=build.rs");
        if wants_ptx()? {
            if let Some(warning) = compiler::Compiler::find()?.untried() {
                println!("cargo::warning={warning}");
            }
            let toolchain = Toolchain::find()?;
            let (builder, toolchain, out) = (&self, &toolchain, &out);
            // Link-time optimization takes most of the time, and uses one core.
            let built: Vec<_> = std::thread::scope(|scope| {
                let start = |&arch| scope.spawn(move || builder.build_for(arch, toolchain, out));
                let builds: Vec<_> = Arch::ALL.iter().map(start).collect();
                builds
                    .into_iter()
                    .map(|build| build.join().expect("a build does not panic"))
                    .collect()
            });
            for arch_rows in built {
                rows += &arch_rows?;
            }
            toolchain::VARIABLES
                .iter()
                .for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
        }
        write_if_changed(&out.join("cuprim_kernels.rs"), &format!("&[\n{rows}]\n"))
    }

    /// Writes each kernel's module, as text and deflated, and gives their rows of the table.
    fn build_for(&self, arch: Arch, toolchain: &Toolchain, out: &Path) -> Result<String> {
        let wrapper = Wrapper::write(self, toolchain, out, arch)?;
        let (folder, mut rows) = (out.join("ptx").join(arch.to_string()), String::new());
        // Kernels that no longer exist must not linger for tools that read this folder.
        let _ = fs::remove_dir_all(&folder);
        for split::Part { kernel, entry, ptx } in split::split(&wrapper.compile()?)? {
            let file = folder.join(format!("{entry}.ptx"));
            write_if_changed(&file, &ptx)?;
            let file = file.with_extension("deflate");
            fs::write(&file, miniz_oxide::deflate::compress_to_vec(ptx.as_bytes(), 3)).at(&file)?;
            let arch = arch.number();
            let _ =
                writeln!(rows, "    ({kernel:?}, {arch}, {entry:?}, include_bytes!({file:?})),");
        }
        for file in wrapper.inputs()? {
            println!("cargo::rerun-if-changed={}", file.display());
        }
        Ok(rows)
    }
}

/// `cuprim` and `cuprim-host` tell their direct dependents whether the `cuda` feature is on. A
/// documentation service sets `DOCS_RS`, and has no use for PTX.
fn wants_ptx() -> Result<bool> {
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    let answer = env::var("DEP_CUPRIM_CUDA").or_else(|_| env::var("DEP_CUPRIM_HOST_CUDA"));
    Ok(answer.map_err(|_| Error::NoCuprimDependency)? == "true" && env::var_os("DOCS_RS").is_none())
}

fn build_variable(name: &'static str) -> Result<String> {
    env::var(name).map_err(|_| Error::NotABuildScript { variable: name })
}

/// Leaves an unchanged file's time alone, so that nothing is rebuilt for it.
fn write_if_changed(file: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(file).is_ok_and(|old| old == text) {
        return Ok(());
    }
    file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, text)).at(file)
}
