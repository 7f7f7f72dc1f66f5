//! `cargo xtask bundle`: everything that a GPU machine without Rust needs.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::Cargo;
use crate::peers;
use crate::shell::{files, root, run};
use crate::tools::Tools;

const MAX_BYTES: u64 = 40 << 20;

const PROGRAMS: [(&str, &[&str]); 3] = [
    ("suite", &["test", "--no-run", "--test=suite"]),
    ("bench", &["bench", "--no-run", "--bench=peers"]),
    ("tsp", &["build", "--release", "--bin=tsp"]),
];

/// Gives the copy's size.
fn strip(binary: &Path, to: &Path) -> Result<u64> {
    run(Command::new("strip").arg("--strip-unneeded").arg(binary).arg("-o").arg(to))?;
    Ok(to.metadata()?.len())
}

/// `run` unpacks it on first use.
fn add_program(binary: &Path, to: &Path) -> Result<u64> {
    strip(binary, to)?;
    run(Command::new("gzip").arg("--force").arg(to))?;
    Ok(to.with_extension("gz").metadata()?.len())
}

pub fn write(tools: &Tools, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join("peers"))
        .with_context(|| format!("cannot create {}", folder.display()))?;
    let cargo = Cargo::with_cuda(tools)?;
    let mut bytes = 0;
    for (name, arguments) in PROGRAMS {
        bytes += add_program(&cargo.executable(arguments)?, &folder.join(name))?;
    }
    // It loads the driver itself, and so can report that there is none.
    let xtask = Cargo::plain().executable(&["build", "--package=xtask"])?;
    bytes += add_program(&xtask, &folder.join("xtask"))?;
    for library in files(&peers::build(tools, peers::Choice::All)?, &["so"])? {
        bytes +=
            strip(&library, &folder.join("peers").join(library.file_name().unwrap_or_default()))?;
    }
    for script in ["run", "gallery"] {
        fs::copy(root().join("xtask/assets").join(script), folder.join(script))?;
    }
    fs::copy(
        root().join("tests/sanitizer-exclusions.tsv"),
        folder.join("sanitizer-exclusions.tsv"),
    )?;
    ensure!(bytes < MAX_BYTES, "the bundle has {} MiB, and should stay under 40", bytes >> 20);
    println!("{}: {} MiB; start with `{0}/run test`", folder.display(), bytes.div_ceil(1 << 20));
    Ok(())
}
