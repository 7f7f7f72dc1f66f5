//! The crate that is really compiled: a static library with the kernel crate as its one dependency.
//! It lives in the cache, so that a package's checks, lints and builds share one compilation.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use toml::{Table, Value, toml};

use crate::error::{Context, Result};
use crate::toolchain::{PROFILE, TARGET, lock, run};
use crate::{Arch, Builder, Toolchain, build_variable, write_if_changed};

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
    arch: Arch,
    out: &'a Path,
    folder: PathBuf,
    _folder_lock: File,
    /// Unique to the folder, since all wrappers share one target folder.
    name: String,
    package: String,
    workspace: Option<PathBuf>,
}

impl<'a> Wrapper<'a> {
    pub(crate) fn write(
        builder: &Builder,
        toolchain: &'a Toolchain,
        out: &'a Path,
        arch: Arch,
    ) -> Result<Self> {
        let home = PathBuf::from(build_variable("CARGO_MANIFEST_DIR")?);
        let kernels = home.join(&builder.kernels);
        let kernel_manifest = kernels.join("Cargo.toml");
        let package = read_toml(&kernel_manifest)?
            .get("package")
            .and_then(|package| Some(package.get("name")?.as_str()?.to_owned()))
            .ok_or("it names no package")
            .at(&kernel_manifest)?;
        let workspace = outer_workspace(out, &home, &build_variable("CARGO_PKG_NAME")?);
        let key = blake3::hash(format!("{home:?} {workspace:?} {builder:?}").as_bytes());
        let name = format!("ptx_{}", &key.to_hex()[..16]);
        let folder = toolchain.target_dir(arch).join("wrappers").join(&name);
        fs::create_dir_all(&folder).at(&folder)?;
        let _folder_lock = lock(&folder.join("wrapper.lock"))?;

        let mut manifest = toml! {
            [package]
            name = (name.as_str())
            version = "0.0.0"
            edition = "2024"

            [lib]
            path = "lib.rs"
            crate-type = ["staticlib"]

            [dependencies.kernels]
            package = (package.as_str())
            path = (kernels.to_string_lossy().into_owned())
            features = (builder.features.clone())
            default-features = (builder.default_features)

            [workspace]
        };
        if let Some(workspace) = &workspace {
            // The same versions and patches as the host's build, so both compile the same code.
            manifest.extend(patches(workspace)?.map(|patches| ("patch".into(), patches)));
            let lock = workspace.join("Cargo.lock");
            write_if_changed(&folder.join("Cargo.lock"), &fs::read_to_string(&lock).at(&lock)?)?;
        }
        write_if_changed(&folder.join("Cargo.toml"), &manifest.to_string())?;
        Ok(Self { toolchain, arch, out, folder, _folder_lock, name, package, workspace })
    }

    /// The PTX of the whole crate.
    pub(crate) fn compile(&self) -> Result<String> {
        let arch = self.arch;
        // cargo keeps a build for each set of dependencies, but they all write one PTX file. With
        // the set named in the source, going back to an earlier one writes that file again.
        let mut tree = self.toolchain.cargo_without_profile("tree", arch);
        let dependencies = self.run(&mut tree, &["--format={p} {f}", "--charset=ascii"])?;
        let stamp = blake3::hash(dependencies.as_bytes());
        write_if_changed(&self.folder.join("lib.rs"), &format!("{SOURCE}// {stamp}\n"))?;
        // Relative, because rustc splits this argument at commas.
        self.run(&mut self.toolchain.cargo("rustc", arch), &["--", "--emit=asm=crate.ptx"])?;
        let file = self.folder.join("crate.ptx");
        fs::read_to_string(&file).at(&file)
    }

    /// Starts in the outer build's folder, to find the same registry settings as it did.
    fn run(&self, cargo: &mut Command, arguments: &[&str]) -> Result<String> {
        cargo.current_dir(self.out).arg("--manifest-path").arg(self.folder.join("Cargo.toml"));
        let what = format!("compiling {} for {}", self.package, self.arch);
        run(cargo.arg("--quiet").args(arguments), &what)
    }

    /// The sources and manifests that the last compilation read, apart from those it generated.
    pub(crate) fn inputs(&self) -> Result<BTreeSet<PathBuf>> {
        let generated = self.toolchain.target_dir(self.arch);
        let file = generated.join(TARGET).join(PROFILE).join(format!("lib{}.d", self.name));
        let rule = fs::read_to_string(&file).at(&file)?;
        let sources = prerequisites(&rule).filter(|source| !source.starts_with(&generated));
        let with_manifest = |source: PathBuf| {
            let manifest = source
                .ancestors()
                .map(|folder| folder.join("Cargo.toml"))
                .find(|file| file.is_file());
            manifest.into_iter().chain([source])
        };
        let outer = self
            .workspace
            .iter()
            .flat_map(|root| [root.join("Cargo.lock"), root.join("Cargo.toml")]);
        Ok(sources.flat_map(with_manifest).chain(outer).collect())
    }
}

fn read_toml(file: &Path) -> Result<Table> {
    fs::read_to_string(file).at(file)?.parse::<Table>().at(file)
}

/// The root of the build that is running, which cargo does not tell a build script. The output
/// folder comes first because a package from a registry has a lock file of its own.
fn outer_workspace(out: &Path, home: &Path, package: &str) -> Option<PathBuf> {
    let entry = format!("name = \"{package}\"");
    let locks_package = |folder: &&Path| {
        folder.join("Cargo.toml").is_file()
            && fs::read_to_string(folder.join("Cargo.lock")).is_ok_and(|lock| lock.contains(&entry))
    };
    out.ancestors().chain(home.ancestors()).find(locks_package).map(PathBuf::from)
}

/// The workspace's `[patch]` tables, with their paths made absolute.
fn patches(workspace: &Path) -> Result<Option<Value>> {
    fn entries(value: &mut Value) -> impl Iterator<Item = &mut Value> {
        value.as_table_mut().into_iter().flat_map(|table| table.iter_mut().map(|(_, entry)| entry))
    }
    let mut patches = read_toml(&workspace.join("Cargo.toml"))?.remove("patch");
    for patch in patches.iter_mut().flat_map(entries).flat_map(entries) {
        if let Some(Value::String(path)) = patch.get_mut("path") {
            *path = workspace.join(&*path).to_string_lossy().into_owned();
        }
    }
    Ok(patches)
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
        assert_eq!(files, [Path::new("/my src/a.rs"), Path::new("/b.rs")]);
    }
}
