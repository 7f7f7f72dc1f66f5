//! `cargo xtask new`: a solver project to start from.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::cargo::{Cargo, published};
use crate::shell::quoted;
use crate::template::{self, Source};

/// cargo keeps folders of these names beside a program.
const RESERVED: [&str; 4] = ["build", "deps", "examples", "incremental"];

pub fn run(folder: &Path, name: Option<&str>, source: &Source) -> Result<()> {
    let name = write(folder, name, source)?;
    println!(
        "Wrote the package `{name}`. Next:

    cd {}
    cargo test                            # on the checking emulator
    cargo run                             # on the emulator
    cargo run --release --features cuda   # on a GPU; `cargo xtask doctor` here says what it needs",
        quoted(folder)
    );
    Ok(())
}

/// Writes the project and gives its name. On an error it leaves the folder as it was.
pub fn write(folder: &Path, name: Option<&str>, source: &Source) -> Result<String> {
    let folder = &std::path::absolute(folder).context("the folder's name is empty")?;
    require_empty(folder)?;
    let name = name.map_or_else(|| name_from(folder), String::from);
    check_name(&name)?;
    if let Source::Git(url) = source {
        ensure!(url.contains("://"), "`{url}` is not a URL. For a folder, write file:///ITS/PATH");
    }
    let files = template::files(&name, source)?;

    let outer = folder.ancestors().skip(1).find_map(workspace_of);
    let mut made = Made::default();
    for (file, text) in files {
        made.file(&folder.join(file), &text)?;
    }
    if let Some(outer) = outer {
        ensure!(
            workspace_of(&outer).is_some(),
            "the project is a workspace of its own, but the workspace in {} lists {} as a member. \
             Add that folder to its `exclude`, or choose another",
            outer.display(),
            folder.display()
        );
    }
    made.0.clear();
    Ok(name)
}

/// A repository with no files yet counts as empty.
fn require_empty(folder: &Path) -> Result<()> {
    let shown = folder.display();
    match folder.read_dir() {
        Ok(entries) => {
            let mut names = entries.flatten().map(|entry| entry.file_name());
            let Some(name) = names.find(|name| name != ".git") else { return Ok(()) };
            bail!("{shown} is not empty: it holds {name:?}. Choose a new or empty folder")
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error).context(format!("cannot make a project in {shown}")),
    }
}

/// The folder's name in lower case, with a hyphen between its words.
fn name_from(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.split([' ', '.', '-']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

/// The name reaches the PTX, so it is ASCII, and it is one that rustc's lints accept.
fn check_name(name: &str) -> Result<()> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    let problem = if !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        "it must start with a letter from a to z"
    } else if !name.split(['-', '_']).all(is_word) {
        "it must be words of a to z and 0 to 9, joined by `-` or `_`"
    } else if RESERVED.contains(&name) {
        "cargo reserves it"
    } else if published()?.contains(&name.replace('_', "-")) {
        "one of cuprim's crates has it"
    } else {
        return Ok(());
    };
    bail!("`{name}` cannot be the package's name: {problem}. Give another with --name")
}

/// The root of the workspace that a manifest in `folder` belongs to, if cargo can read it.
fn workspace_of(folder: &Path) -> Option<PathBuf> {
    let manifest = Some(folder.join("Cargo.toml")).filter(|file| file.is_file())?;
    let mut locate =
        Cargo::plain().command(&["metadata", "--no-deps", "--format-version=1", "--manifest-path"]);
    let printed = locate.arg(manifest).output().ok()?.stdout;
    let metadata = cargo_metadata::MetadataCommand::parse(String::from_utf8(printed).ok()?).ok()?;
    Some(metadata.workspace_root.into())
}

/// The files and folders made so far, which a drop removes.
#[derive(Default)]
struct Made(Vec<PathBuf>);

impl Made {
    fn file(&mut self, file: &Path, text: &str) -> Result<()> {
        let cannot = |path: &Path| format!("cannot create {}", path.display());
        let folders: Vec<_> = file.ancestors().skip(1).collect();
        for folder in folders.into_iter().rev().filter(|folder| !folder.exists()) {
            fs::create_dir(folder).with_context(|| cannot(folder))?;
            self.0.push(folder.into());
        }
        // A path with `..` in it can lead to a folder other than the one that was found empty.
        fs::File::create_new(file).with_context(|| cannot(file))?;
        self.0.push(file.into());
        fs::write(file, text).with_context(|| cannot(file))
    }
}

impl Drop for Made {
    fn drop(&mut self) {
        for path in self.0.iter().rev() {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
        }
    }
}
