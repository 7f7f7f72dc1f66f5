//! cargo, set up for a build with or without the GPU back end.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use cargo_metadata::{Message, MetadataCommand};
use cuprim_builder::Toolchain;

use crate::shell::{output, root};
use crate::tools::{Tools, has_gpu};

struct CudaSetup {
    rust_src: PathBuf,
    link_root: PathBuf,
    /// Without a driver, programs start against the stub.
    use_stub: bool,
}

pub struct Cargo(Option<CudaSetup>);

fn build_cache() -> PathBuf {
    root().join("target/ptx-cache")
}

impl Cargo {
    pub fn plain() -> Self {
        Self(None)
    }

    pub fn with_cuda(tools: &Tools) -> Result<Self> {
        Ok(Self(Some(CudaSetup {
            link_root: tools.link_root()?,
            rust_src: tools.rust_src()?,
            use_stub: !has_gpu(),
        })))
    }

    /// `cargo ARGUMENTS` in the checkout, with the `cuda` feature if this is that build.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_of(env::var_os("CARGO").unwrap_or("cargo".into()).as_ref(), arguments)
    }

    /// The same, with another cargo.
    pub fn command_of(&self, cargo: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(cargo);
        command.current_dir(root()).args(arguments);
        // What `cargo run` told xtask about itself would make build scripts run again.
        let about_xtask = |name: &OsString| {
            ["CARGO_PKG_", "CARGO_MANIFEST_"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
        };
        for name in env::vars_os().map(|(name, _)| name).filter(about_xtask) {
            command.env_remove(name);
        }
        if let Some(cuda) = &self.0 {
            command.arg("--features=cuda").env("RUST_SRC_PATH", &cuda.rust_src);
            command
                .env("CUDA_LIBRARY_PATH", &cuda.link_root)
                .env("CUPRIM_BUILD_CACHE", build_cache());
            if cuda.use_stub {
                command.env("LD_LIBRARY_PATH", cuda.link_root.join("lib64"));
            }
        }
        command
    }

    /// Builds one program, and gives its path.
    pub fn executable(&self, arguments: &[&str]) -> Result<PathBuf> {
        let last =
            messages(&mut self.command(arguments), &[])?.into_iter().rev().find_map(|message| {
                match message {
                    Message::CompilerArtifact(artifact) => artifact.executable,
                    _ => None,
                }
            });
        Ok(last.context("cargo built no program")?.into())
    }
}

/// The names of the crates that are published.
pub fn published() -> Result<Vec<String>> {
    let mut metadata = Cargo::plain().command(&["metadata", "--no-deps", "--format-version=1"]);
    let packages = MetadataCommand::parse(output(&mut metadata)?)?.packages.into_iter();
    let published = packages.filter(|package| package.publish.is_none());
    Ok(published.map(|package| package.name.into_inner()).collect())
}

/// The compiler for the GPU target, sharing the cache of the builds above.
pub fn device_toolchain(tools: &Tools) -> Result<Toolchain> {
    Ok(Toolchain::at(&tools.rust_src()?, &build_cache())?)
}

fn messages(cargo: &mut Command, last_arguments: &[&str]) -> Result<Vec<Message>> {
    let stream =
        output(cargo.arg("--message-format=json-render-diagnostics").args(last_arguments))?;
    Ok(Message::parse_stream(stream.as_bytes()).collect::<Result<_, _>>()?)
}

/// Runs a build, and gives every PTX module that its build scripts made. Only
/// `last_arguments` may hold a `--`.
pub fn built_ptx(cargo: &mut Command, last_arguments: &[&str]) -> Result<Vec<PathBuf>> {
    let mut modules = Vec::new();
    for message in messages(cargo, last_arguments)? {
        if let Message::BuildScriptExecuted(script) = message
            && script.out_dir.join("ptx").is_dir()
        {
            modules.extend(crate::shell::files(script.out_dir.join("ptx").as_ref(), &["ptx"])?);
        }
    }
    Ok(modules)
}
