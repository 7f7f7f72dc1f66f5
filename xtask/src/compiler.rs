//! `cargo xtask ptx`: the tests of the PTX, with a compiler other than the checkout's.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::{Cargo, built_ptx};
use crate::shell::{output, root, run};
use crate::test::assemble;
use crate::tools::{CUDA, Tools};

pub fn test_ptx(tools: &Tools, compiler: &str) -> Result<()> {
    let bin = prefix(tools, compiler)?.join("bin");
    let (cargo, rustc) = (bin.join("cargo"), bin.join("rustc"));
    ensure!(cargo.is_file() && rustc.is_file(), "{} has no cargo and rustc", bin.display());
    let identity = output(Command::new(&rustc).arg("-vV"))?;
    print!("{identity}");
    let release = identity.split_whitespace().nth(1).context("rustc gave no version")?;
    let (cuda, rust_src) = (Cargo::with_cuda(tools)?, tools.rust_src_of(&rustc)?);
    let tests = |arguments: &[&str]| {
        let mut tests = cuda.command_of(&cargo, &["test", "--package=cuprim-tests", "--test=ptx"]);
        tests.env("RUSTC", &rustc).env("RUST_SRC_PATH", &rust_src);
        tests.env("CARGO_TARGET_DIR", root().join("target/compilers").join(release));
        // The tests only read text.
        tests.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").args(arguments);
        tests
    };
    let modules = built_ptx(&mut tests(&["--no-run"]), &[])?;
    run(&mut tests(&[]))?;
    assemble(&tools.program(&CUDA, "ptxas")?, &modules)
}

/// The folder that holds a compiler's `bin`.
fn prefix(tools: &Tools, compiler: &str) -> Result<PathBuf> {
    if Path::new(compiler).is_dir() {
        return Ok(std::path::absolute(compiler)?);
    }
    // Listing never makes rustup download anything.
    let listed = Command::new("rustup").args(["toolchain", "list", "--verbose"]).output();
    let listed = String::from_utf8(listed.map(|listed| listed.stdout).unwrap_or_default())?;
    let is_named = |line: &&str| {
        line.strip_prefix(compiler).is_some_and(|rest| rest.starts_with(['-', '.', ' ']))
    };
    if let Some(folder) = listed.lines().find(is_named).and_then(|line| line.split_once(" /")) {
        return Ok(Path::new("/").join(folder.1));
    }
    let unknown = format!(
        "`{compiler}` is not a folder, a toolchain that rustup has installed, or a release that \
         micromamba can get from conda-forge"
    );
    ensure!(compiler.chars().all(|c| c.is_ascii_digit() || c == '.'), unknown);
    let installed = tools.install(&format!("rust-{compiler}"), &[&format!("rust={compiler}")]);
    installed.context(unknown.clone())?.context(unknown)
}
