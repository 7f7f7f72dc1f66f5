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

pub fn write(tools: &Tools, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join("peers"))
        .with_context(|| format!("cannot create {}", folder.display()))?;
    let cargo = Cargo::with_cuda(tools)?;
    let mut bytes = 0;
    let mut add_stripped = |binary: &Path, to: &Path| {
        run(Command::new("strip").arg("--strip-unneeded").arg(binary).arg("-o").arg(to))?;
        bytes += to.metadata()?.len();
        anyhow::Ok(())
    };
    for (name, arguments) in PROGRAMS {
        add_stripped(&cargo.executable(arguments)?, &folder.join(name))?;
    }
    // It loads the driver itself, and so can report that there is none.
    let xtask = Cargo::plain().executable(&["build", "--package=xtask"])?;
    add_stripped(&xtask, &folder.join("xtask"))?;
    for library in files(&peers::build(tools, peers::Choice::All)?, &["so"])? {
        add_stripped(
            &library,
            &folder.join("peers").join(library.file_name().unwrap_or_default()),
        )?;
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
