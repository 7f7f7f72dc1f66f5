//! The crate that is really compiled: a static library with the kernel crate as its one dependency.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value, toml};

use crate::error::{Context, Result};
use crate::toolchain::{TARGET, run};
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

pub(crate) struct Wrapper {
    arch: Arch,
    folder: PathBuf,
    /// Unique to the folder, since all wrappers share one target folder.
    name: String,
    package: String,
    workspace: Option<PathBuf>,
}

impl Wrapper {
    pub(crate) fn write(builder: &Builder, out: &Path, arch: Arch) -> Result<Self> {
        let home = PathBuf::from(build_variable("CARGO_MANIFEST_DIR")?);
        let kernels = home.join(&builder.kernels);
        let kernel_manifest = kernels.join("Cargo.toml");
        let package = read_toml(&kernel_manifest)?
            .get("package")
            .and_then(|package| Some(package.get("name")?.as_str()?.to_owned()))
            .ok_or("it names no package")
            .at(&kernel_manifest)?;
        let folder = out.join("wrapper").join(arch.to_string());
        let name =
            format!("ptx_{}", &blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex()[..16]);
        let workspace = outer_workspace(out, &home, &build_variable("CARGO_PKG_NAME")?);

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

            [profile.ptx]
            inherits = "release"
            opt-level = 3
            lto = "fat"
            codegen-units = 1
            panic = "abort"
            debug = false
            debug-assertions = false
            overflow-checks = false
            incremental = false

            [workspace]
        };
        if let Some(workspace) = &workspace {
            // The same versions and patches as the host's build, so both compile the same code.
            manifest.extend(patches(workspace)?.map(|patches| ("patch".into(), patches)));
            let lock = workspace.join("Cargo.lock");
            write_if_changed(&folder.join("Cargo.lock"), &fs::read_to_string(&lock).at(&lock)?)?;
        }
        write_if_changed(&folder.join("Cargo.toml"), &manifest.to_string())?;
        write_if_changed(&folder.join("lib.rs"), SOURCE)?;
        Ok(Self { arch, folder, name, package, workspace })
    }

    /// The PTX of the whole crate.
    pub(crate) fn compile(&self, toolchain: &Toolchain) -> Result<String> {
        let arch = self.arch;
        let file = self.folder.join(format!("{arch}.ptx"));
        let mut cargo = toolchain.cargo("rustc", arch);
        cargo.current_dir(&self.folder).args(["--quiet", "--profile=ptx", "--"]);
        // Relative, because rustc splits this argument at commas.
        run(
            cargo.arg(format!("--emit=asm={arch}.ptx")),
            &format!("compiling {} for {arch}", self.package),
        )?;
        fs::read_to_string(&file).at(&file)
    }

    /// The sources and manifests that the last compilation read, apart from those it generated.
    pub(crate) fn inputs(&self, toolchain: &Toolchain) -> Result<BTreeSet<PathBuf>> {
        let file = toolchain
            .target_dir(self.arch)
            .join(TARGET)
            .join("ptx")
            .join(format!("lib{}.d", self.name));
        let rule = fs::read_to_string(&file).at(&file)?;
        let sources = prerequisites(&rule).filter(|source| {
            !source.starts_with(&self.folder)
                && !source.starts_with(toolchain.target_dir(self.arch))
        });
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
