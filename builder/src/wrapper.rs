//! The crate that is really compiled: a static library with the kernel crate as its one dependency.
//! It lives beside the GPU's target folder, so that a package's checks, lints and builds share one
//! compilation.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use toml::{Table, Value, toml};

use crate::arch::Arch;
use crate::cache::{lock, short_hash};
use crate::error::{Context, Result};
use crate::manifest::Manifest;
use crate::outer::Outer;
use crate::toolchain::{PROFILE, TARGET, run};
use crate::{Toolchain, write_if_changed};

/// The handler's body is in `cuprim-device`, and is named by symbol so that the wrapper needs no
/// dependency on it of its own. Passing only the location lets the optimizer drop every message,
/// and `core::fmt` with them.
const SOURCE: &str = r#"#![no_std]
extern crate kernels;

unsafe extern "Rust" {
    safe fn cuprim_report_panic(location: Option<&core::panic::Location>) -> !;
}

#[panic_handler]
#[inline(always)]
fn panic(info: &core::panic::PanicInfo) -> ! {
    cuprim_report_panic(info.location())
}
"#;

pub(crate) struct Wrapper<'a> {
    toolchain: &'a Toolchain,
    outer: &'a Outer,
    folder: PathBuf,
    _folder_lock: File,
    /// Unique to the folder, since all wrappers share one target folder.
    name: String,
    /// The kernel crate's package.
    package: String,
}

impl<'a> Wrapper<'a> {
    /// `kernels` is the dependency on the kernel crate, and names its `package`.
    pub(crate) fn write(
        toolchain: &'a Toolchain,
        outer: &'a Outer,
        kernels: Table,
    ) -> Result<Self> {
        let name = format!("ptx_{}", short_hash(&format!("{:?} {kernels}", outer.workspace)));
        let folder = toolchain.folder().join("wrappers").join(&name);
        let _folder_lock = lock(&folder.join("wrapper.lock"))?;
        let package = kernels["package"].as_str().unwrap_or_default().into();
        let mut manifest = toml! {
            [package]
            name = (name.as_str())
            version = "0.0.0"
            edition = "2024"

            [lib]
            path = "lib.rs"
            crate-type = ["staticlib"]

            [dependencies]
            kernels = kernels

            [workspace]
        };
        if let Some(workspace) = &outer.workspace {
            // The same versions and patches as the host's build, so both compile the same code.
            let root = Manifest::read(workspace)?;
            let patches = root
                .keys(&["patch"])
                .map(|source| (source.clone(), root.dependencies(&["patch", source]).into()));
            manifest.insert("patch".into(), Value::Table(patches.collect()));
            let lock = workspace.join("Cargo.lock");
            write_if_changed(&folder.join("Cargo.lock"), &fs::read_to_string(&lock).at(&lock)?)?;
        }
        write_if_changed(&folder.join("Cargo.toml"), &manifest.to_string())?;
        if !folder.join("lib.rs").exists() {
            write_if_changed(&folder.join("lib.rs"), SOURCE)?;
        }
        Ok(Self { toolchain, outer, folder, _folder_lock, name, package })
    }

    /// What `cargo metadata` says of the packages that would be compiled.
    pub(crate) fn metadata(&self) -> Result<serde_json::Value> {
        let mut metadata = self.toolchain.cargo("metadata");
        let printed =
            self.run(metadata.args(["--format-version=1", "--filter-platform", TARGET]), &[])?;
        serde_json::from_str(&printed).at(&self.folder)
    }

    /// The PTX of the whole crate.
    pub(crate) fn compile(&self, arch: Arch) -> Result<String> {
        // cargo keeps a build for each set of dependencies, but they all write one PTX file. With
        // the set named in the source, going back to an earlier one writes that file again.
        let stamp = short_hash(&self.metadata()?["resolve"].to_string());
        write_if_changed(&self.folder.join("lib.rs"), &format!("{SOURCE}// {stamp}\n"))?;
        // The file's name is relative, because rustc splits this argument at commas.
        let emit = format!("--emit=asm={arch}.ptx");
        self.run(&mut self.toolchain.cargo_for("rustc", arch)?, &["--", &emit])?;
        let file = self.folder.join(format!("{arch}.ptx"));
        fs::read_to_string(&file).at(&file)
    }

    fn run(&self, cargo: &mut Command, arguments: &[&str]) -> Result<String> {
        self.outer.imitate(cargo);
        cargo.arg("--manifest-path").arg(self.folder.join("Cargo.toml"));
        let what = format!("compiling {} for the GPU", self.package);
        run(cargo.arg("--quiet").args(arguments), &what)
    }

    /// The sources and manifests that the last compilation read, apart from those it generated.
    pub(crate) fn inputs(&self) -> Result<BTreeSet<PathBuf>> {
        let generated = self.toolchain.folder();
        let file = generated.join(TARGET).join(PROFILE).join(format!("lib{}.d", self.name));
        let rule = fs::read_to_string(&file).at(&file)?;
        let sources = prerequisites(&rule).filter(|source| !source.starts_with(generated));
        let with_manifest = |source: PathBuf| {
            let manifest = source
                .ancestors()
                .map(|folder| folder.join("Cargo.toml"))
                .find(|file| file.is_file());
            manifest.into_iter().chain([source])
        };
        Ok(sources.flat_map(with_manifest).collect())
    }
}

/// The files after the colon of a Makefile rule, in which a space in a name is escaped.
fn prerequisites(rule: &str) -> impl Iterator<Item = PathBuf> {
    let escaped = rule.replace("\\ ", "\0");
    let files: Vec<_> =
        escaped.split_whitespace().skip(1).map(|file| file.replace('\0', " ").into()).collect();
    files.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_names_with_spaces_from_a_rule() {
        let files: Vec<_> = prerequisites("/my\\ out/lib.a: /my\\ src/a.rs /b.rs\n").collect();
        assert_eq!(files, ["/my src/a.rs", "/b.rs"].map(PathBuf::from));
    }
}
