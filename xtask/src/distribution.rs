//! The checkout as users receive it: a git repository, or packaged crates.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cargo::{Cargo, published};
use crate::shell::{output, root, run};

/// Commits the working tree, edits included, to a repository of its own, and gives that one's URL.
///
/// The same files always give the same URL and commit, since cargo keeps a clone for each.
pub fn git_snapshot() -> Result<String> {
    let repository = root().join("target/snapshot.git");
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(root()).env("GIT_DIR", &repository).env("GIT_WORK_TREE", root());
        git.env("GIT_INDEX_FILE", repository.join("index"));
        for role in ["AUTHOR", "COMMITTER"] {
            for (field, value) in [("NAME", "snapshot"), ("EMAIL", ""), ("DATE", "@0 +0000")] {
                git.env(format!("GIT_{role}_{field}"), value);
            }
        }
        output(git.args(arguments)).map(|printed| printed.trim().to_owned())
    };
    git(&["init", "--quiet"])?;
    git(&["add", "--all"])?;
    let commit = git(&["commit-tree", "--no-gpg-sign", "-m", "Snapshot", &git(&["write-tree"])?])?;
    git(&["update-ref", "HEAD", &commit])?;
    let path = repository.display().to_string();
    Ok(format!("file://{}", path.replace('%', "%25").replace('#', "%23").replace('?', "%3F")))
}

/// Packages every published crate and unpacks it under `home`. Gives a `[patch]` table that points
/// at them from another folder there.
pub fn unpack_crates(home: &Path) -> Result<String> {
    let (names, packaged) = (published()?, home.join("packaged"));
    let mut package = Cargo::plain().command(&[
        "package",
        "--quiet",
        "--allow-dirty",
        "--no-verify",
        "--exclude-lockfile",
    ]);
    package.args(names.iter().map(|name| format!("--package={name}")));
    run(package.arg("--target-dir").arg(&packaged))?;
    let mut patches = String::from("\n[patch.crates-io]\n");
    for name in names {
        let folder = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        let archive = packaged.join(format!("package/{folder}.crate"));
        run(Command::new("tar").current_dir(home).arg("-xf").arg(archive))?;
        check_package(&name, &home.join(&folder))?;
        writeln!(patches, "{name} = {{ path = \"../{folder}\" }}")?;
    }
    Ok(patches)
}

fn check_package(name: &str, folder: &Path) -> Result<()> {
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        ensure!(folder.join(file).is_file(), "the package {name} has no {file}");
    }
    let manifest: toml::Table = std::fs::read_to_string(folder.join("Cargo.toml"))?.parse()?;
    for key in ["description", "license", "rust-version", "keywords", "categories", "metadata"] {
        ensure!(manifest["package"].get(key).is_some(), "the package {name} has no `{key}`");
    }
    Ok(())
}
