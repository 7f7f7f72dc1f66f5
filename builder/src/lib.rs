//! Compiles kernels to PTX, from the build script of the package that launches them.
//!
//! ```no_run
//! fn main() -> Result<(), cuprim_builder::Error> {
//!     cuprim_builder::Builder::modules(["kernels"]).build()
//! }
//! ```
//!
//! That package depends on `cuprim` and `cuprim-device`, at this crate's version, and has one line,
//! `cuprim::include_kernels!();`. Without cuprim's `cuda` feature nothing is compiled, and nothing
//! need be installed. With it the one requirement is Rust's `rust-src` component, and the build
//! warns if the compiler is not one that cuprim has been tried with.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `RUST_SRC_PATH` | The `library` folder of `rust-src`, if it is not in the sysroot. |
//! | `CUPRIM_BUILD_CACHE` | An absolute path at which to keep all that is built for the GPU. Without it, `core` and the ready-made algorithms go in the user's cache folder, and the rest in the target folder. |

mod arch;
mod cache;
mod compiler;
mod error;
mod manifest;
mod modules;
mod outer;
mod output;
mod ready_made;
mod split;
mod toolchain;
mod wrapper;

use std::path::{Path, PathBuf};
use std::{env, fs};

use arch::Arch;
// The hidden items are for this repository's own commands, and may change in any release.
#[doc(hidden)]
pub use compiler::Compiler;
pub use error::Error;
use error::{Context, Result};
use manifest::Manifest;
use modules::Modules;
use outer::Outer;
use toml::{Table, toml};
#[doc(hidden)]
pub use toolchain::Toolchain;
use wrapper::Wrapper;

/// The build of a package's kernels. A package has one; to use kernels from several crates, let its
/// kernel module or crate re-export the others.
#[derive(Clone, Debug)]
#[must_use = "nothing is compiled until `build` is called"]
pub struct Builder {
    source: Source,
    features: Vec<String>,
    default_features: bool,
    dependencies: Vec<String>,
}

#[derive(Clone, Debug)]
enum Source {
    Crate(PathBuf),
    Modules(Vec<String>),
    ReadyMade(PathBuf),
}

impl Builder {
    /// Kernels in modules of this package's own library or program, such as `kernels` or
    /// `gpu::moves`. Each has a file of its own, and brings its submodules.
    ///
    /// Only these modules are compiled for the GPU, without `std`. They see the package's features,
    /// `cuprim-device`, `bytemuck` and what [`dependency`](Self::dependency) adds.
    pub fn modules(paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Source::Modules(paths.into_iter().map(Into::into).collect()))
    }

    /// Kernels in a `#![no_std]` crate in this folder, relative to the package being built, which
    /// also depends on it.
    pub fn new(kernels: impl Into<PathBuf>) -> Self {
        Self::of(Source::Crate(kernels.into()))
    }

    /// cuprim's own kernel crate, whose PTX all projects share.
    #[doc(hidden)]
    pub fn ready_made(kernels: impl Into<PathBuf>) -> Self {
        Self::of(Source::ReadyMade(kernels.into()))
    }

    fn of(source: Source) -> Self {
        Self { source, features: Vec::new(), default_features: true, dependencies: Vec::new() }
    }

    /// Lets the [`modules`](Self::modules) use another of the package's dependencies, which must be
    /// `no_std`. A kernel crate lists its own.
    pub fn dependency(mut self, name: impl Into<String>) -> Self {
        self.dependencies.push(name.into());
        self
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

    /// Makes every kernel's PTX for sm_70 and sm_80, and tells cargo which files that depends on.
    pub fn build(self) -> Result<(), Error> {
        let out = PathBuf::from(build_variable("OUT_DIR")?);
        println!("cargo::rerun-if-changed=build.rs");
        if !wants_ptx()? {
            return output::write_empty(&out);
        }
        let compiler = Compiler::find()?;
        compiler.require_supported()?;
        if let Some(warning) = compiler.untried() {
            println!("cargo::warning={warning}");
        }
        let home = PathBuf::from(build_variable("CARGO_MANIFEST_DIR")?);
        let outer = Outer::find(&build_variable("CARGO_PKG_NAME")?, &home, &out);
        let mut inputs = self.build_ptx(&Toolchain::find(&compiler)?, &outer, &home, &out)?;
        inputs.extend(
            outer
                .workspace
                .iter()
                .flat_map(|root| [root.join("Cargo.lock"), root.join("Cargo.toml")]),
        );
        inputs.iter().for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
        toolchain::VARIABLES.iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
        Ok(())
    }

    /// Fills `out`, and gives the files and folders that were read.
    fn build_ptx(
        &self,
        toolchain: &Toolchain,
        outer: &Outer,
        home: &Path,
        out: &Path,
    ) -> Result<Vec<PathBuf>> {
        let wrap =
            |folder: &Path| Wrapper::write(toolchain, outer, self.dependency_on(folder, outer)?);
        match &self.source {
            Source::Crate(folder) => compile(&wrap(&home.join(folder))?, out),
            Source::ReadyMade(folder) => ready_made::build(toolchain, &wrap(folder)?, out),
            Source::Modules(paths) => {
                let package = &Manifest::read(home)?;
                let modules = Modules { package, paths, dependencies: &self.dependencies };
                let key = cache::short_hash(&format!(
                    "{home:?} {:?} {self:?}",
                    env::var_os("CARGO_CFG_FEATURE")
                ));
                let stand_in = toolchain.folder().join("modules").join(key);
                let _held = cache::lock(&stand_in.with_extension("lock"))?;
                let read = modules.write(&stand_in)?;
                let compiled =
                    compile(&wrap(&stand_in)?, out).map_err(|error| modules.explain(error))?;
                Ok([read, compiled].concat())
            }
        }
    }

    fn dependency_on(&self, folder: &Path, outer: &Outer) -> Result<Table> {
        let manifest = Manifest::read(folder)?;
        let package = manifest.package_name()?;
        // A package that was vendored from git keeps paths to its neighbours which no longer lead
        // to them, so cargo must find it as it found it for the host.
        let is_vendored = folder.join(".cargo-checksum.json").exists();
        let by_git = is_vendored.then(|| outer.git_source(package)).flatten();
        let mut dependency =
            by_git.unwrap_or(toml! { path = (folder.to_string_lossy().into_owned()) });
        dependency.extend(toml! {
            package = package
            features = (self.features.clone())
            default-features = (self.default_features)
        });
        Ok(dependency)
    }
}

/// Compiles once for all architectures, unless some source asks which one it is compiled for. Gives
/// the files that were read.
fn compile(wrapper: &Wrapper, out: &Path) -> Result<Vec<PathBuf>> {
    let mut compiled = vec![wrapper.compile(Arch::OLDEST)?];
    let mut inputs = wrapper.inputs()?;
    let tests_architecture = |file: &PathBuf| {
        fs::read_to_string(file)
            .is_ok_and(|text| text.contains("target_feature") && text.contains("\"sm_"))
    };
    if inputs.iter().any(tests_architecture) {
        for &arch in &Arch::ALL[1..] {
            compiled.push(wrapper.compile(arch)?);
            inputs.extend(wrapper.inputs()?);
        }
    }
    output::write(out, &compiled)?;
    Ok(inputs.into_iter().collect())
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
