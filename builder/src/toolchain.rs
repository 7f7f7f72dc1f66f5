//! Running rustc and cargo for the GPU target. `docs/toolchain.md` explains each flag.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt};

use crate::compiler::{Compiler, core_source};
use crate::error::{Context, Error, Result};

pub(crate) const TARGET: &str = "nvptx64-nvidia-cuda";
pub(crate) const PROFILE: &str = "ptx";
pub(crate) const VARIABLES: [&str; 2] = ["RUST_SRC_PATH", "CUPRIM_BUILD_CACHE"];

/// Given as configuration, so that a build and a lint share their macros and build scripts.
const PROFILE_SETTINGS: [&str; 9] = [
    "inherits='release'",
    "opt-level=3",
    "lto='fat'",
    "codegen-units=1",
    "panic='abort'",
    "debug=false",
    "debug-assertions=false",
    "overflow-checks=false",
    "incremental=false",
];

/// Without the first two, barriers and shuffles are copied into both arms of a branch.
const FLAGS: [&str; 3] = [
    "-Zmir-enable-passes=-JumpThreading",
    "-Cllvm-args=--force-attribute=convergent",
    "-Ctarget-feature=+ptx74",
];

/// An array stays in registers only if every call and loop that indexes it is flattened.
const FLATTEN: [&str; 3] = [
    "-Cllvm-args=--unroll-partial-threshold=200",
    "-Cllvm-args=--inline-threshold=2000",
    "-Cllvm-args=--unroll-threshold=4000",
];

/// What the outer cargo gives a build script, and the inner one must not inherit.
const OUTER_PREFIXES: [&str; 5] =
    ["CARGO_CFG_", "CARGO_FEATURE_", "CARGO_PROFILE_", "CARGO_ENCODED_", "DEP_"];

/// A GPU architecture that kernels are built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arch {
    /// Volta and Turing: the oldest on which the lanes of a warp can contend for a lock.
    Sm70,
    /// Ampere and later, which have `cp.async`.
    Sm80,
}

impl Arch {
    /// Every architecture, oldest first.
    pub const ALL: &[Self] = &[Self::Sm70, Self::Sm80];

    pub(crate) fn number(self) -> u32 {
        match self {
            Self::Sm70 => 70,
            Self::Sm80 => 80,
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "sm_{}", self.number())
    }
}

/// The compiler, with `core` built for the GPU.
#[derive(Debug)]
pub struct Toolchain {
    cache: PathBuf,
}

impl Toolchain {
    /// Finds `rust-src`, and builds `core` from it unless the cache has it for this compiler.
    pub(crate) fn find() -> Result<Self> {
        let library = Compiler::find()?.rust_src()?;
        let cache = env::var_os("CUPRIM_BUILD_CACHE").filter(|path| !path.is_empty());
        Self::at(&library, &cache.map_or(env!("OUT_DIR").into(), PathBuf::from))
    }

    /// The same, given `rust-src`'s `library` folder and a folder for the cache.
    pub fn at(library: &Path, root: &Path) -> Result<Self, Error> {
        let (core, compiler) = (core_source(library)?, Compiler::find()?);
        let key = blake3::hash(format!("{}{FLAGS:?}", compiler.identity).as_bytes());
        let toolchain =
            Self { cache: std::path::absolute(root).at(root)?.join(&key.to_hex()[..16]) };
        toolchain.build_sysroot(&core).map_err(|error| match error {
            Error::Compile { log, .. } => Error::Core {
                library: library.into(),
                release: compiler.release().into(),
                // The wrong source gives hundreds of errors.
                log: log.lines().take(20).collect::<Vec<_>>().join("\n"),
            },
            other => other,
        })?;
        Ok(toolchain)
    }

    /// `cargo SUBCOMMAND` for the GPU target, in a target folder of its own. With `clippy`, it lints
    /// a kernel crate as the GPU build sees it.
    pub fn cargo(&self, subcommand: &str, arch: Arch) -> Command {
        let mut command = self.cargo_without_profile(subcommand, arch);
        command.args(PROFILE_SETTINGS.map(|line| format!("--config=profile.{PROFILE}.{line}")));
        command.args(["--profile", PROFILE]);
        command
    }

    pub(crate) fn cargo_without_profile(&self, subcommand: &str, arch: Arch) -> Command {
        let mut command = tool("CARGO", "cargo");
        let outer = |name: &OsString| {
            OUTER_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
        };
        for name in env::vars_os().map(|(name, _)| name).filter(outer) {
            command.env_remove(name);
        }
        let flags = [self.flags(arch), FLATTEN.map(String::from).into()].concat();
        command
            .args([subcommand, "--target", TARGET])
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        // Empty rather than unset, to override a wrapper in cargo's configuration as well.
        command.env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
        // The outer cargo holds a lock on its own folders until the build script returns.
        command
            .env("CARGO_TARGET_DIR", self.target_dir(arch))
            .env("CARGO_BUILD_BUILD_DIR", self.target_dir(arch));
        command
    }

    pub(crate) fn target_dir(&self, arch: Arch) -> PathBuf {
        self.cache.join(arch.to_string())
    }

    fn sysroot(&self) -> PathBuf {
        self.cache.join("sysroot")
    }

    fn flags(&self, arch: Arch) -> Vec<String> {
        let chosen =
            [format!("-Ctarget-cpu={arch}"), format!("--sysroot={}", self.sysroot().display())];
        FLAGS.into_iter().map(String::from).chain(chosen).collect()
    }

    /// One `core` serves every architecture, since link-time optimization generates its code anew.
    fn build_sysroot(&self, core: &Path) -> Result<()> {
        let libraries = self.sysroot().join("lib/rustlib").join(TARGET).join("lib");
        fs::create_dir_all(&libraries).at(&libraries)?;
        // Build scripts run side by side, and all but one wait here.
        let _held = lock(&self.cache.join("sysroot.lock"))?;
        let done = self.cache.join("sysroot.done");
        if done.exists() {
            return Ok(());
        }
        let builtins = self.cache.join("compiler_builtins.rs");
        crate::write_if_changed(
            &builtins,
            "#![no_std] #![feature(compiler_builtins)] #![compiler_builtins]",
        )?;
        for (name, source) in [("core", core), ("compiler_builtins", &builtins)] {
            let mut command = rustc();
            command.args(["--target", TARGET]).args(self.flags(Arch::Sm70));
            command.args([
                "-Copt-level=3",
                "--edition=2024",
                "--crate-type=rlib",
                "--cap-lints=allow",
            ]);
            command.args(["-Zforce-unstable-if-unmarked", "--crate-name", name, "--out-dir"]);
            run(command.arg(&libraries).arg(source), &format!("compiling `{name}` for the GPU"))?;
        }
        fs::write(&done, "").at(&done)
    }
}

/// Waits for other processes, and keeps them out until the result is dropped.
pub(crate) fn lock(file: &Path) -> Result<File> {
    File::create(file).and_then(|held| held.lock().map(|()| held)).at(file)
}

/// The tool that cargo names in `variable`, with unstable features on for this one process.
fn tool(variable: &str, default: &str) -> Command {
    let mut command = Command::new(env::var_os(variable).unwrap_or(default.into()));
    command.env("RUSTC_BOOTSTRAP", "1");
    command
}

pub(crate) fn rustc() -> Command {
    tool("RUSTC", "rustc")
}

/// Runs a command to its end, and gives what it printed.
pub(crate) fn run(command: &mut Command, what: &str) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|cause| Error::NoTool { program, cause })?;
    if !output.status.success() {
        return Err(Error::Compile {
            what: what.into(),
            log: String::from_utf8_lossy(&output.stderr).into(),
        });
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
