//! Where and under what name a project is written. `cargo xtask consumer` builds one.

use std::fs;
use std::path::Path;

use cargo_metadata::{Metadata, MetadataCommand};
use tempfile::tempdir;

use crate::{outcome, xtask};

#[track_caller]
fn accepts(from: &Path, arguments: &[&str]) -> String {
    let (succeeded, printed) = outcome(xtask("new").current_dir(from).args(arguments));
    assert!(succeeded, "{printed}");
    printed
}

#[track_caller]
fn refuses(from: &Path, arguments: &[&str], cause: &str) {
    let (succeeded, printed) = outcome(xtask("new").current_dir(from).args(arguments));
    assert!(!succeeded && printed.contains(cause), "{printed}");
}

fn workspace(folder: &Path) -> Metadata {
    MetadataCommand::new().manifest_path(folder.join("Cargo.toml")).no_deps().exec().unwrap()
}

fn packages(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        workspace(folder).packages.iter().map(|package| package.name.to_string()).collect();
    names.sort();
    names
}

fn entries(folder: &Path) -> usize {
    folder.read_dir().unwrap().count()
}

#[test]
fn a_nested_folder_with_spaces_becomes_a_workspace_that_depends_on_the_checkout() {
    let home = tempdir().unwrap();
    let printed = accepts(home.path(), &["new work/My  Solver v1.2/"]);
    assert!(printed.contains("cd 'new work/My  Solver v1.2/'"), "{printed}");
    let project = home.path().join("new work/My  Solver v1.2");
    assert_eq!(packages(&project), ["my-solver-v1-2"]);
    let dependencies = workspace(&project).root_package().unwrap().dependencies.clone();
    let cuprim = dependencies.into_iter().find(|dependency| dependency.name == "cuprim").unwrap();
    assert_eq!(cuprim.path.unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap());
}

#[test]
fn the_current_folder_will_do_if_it_holds_only_a_repository() {
    let home = tempdir().unwrap();
    let project = home.path().join("routes");
    fs::create_dir_all(project.join(".git")).unwrap();
    accepts(&project, &[".", "--git", "file:///some/where"]);
    assert_eq!(packages(&project), ["routes"]);
    let manifest = fs::read_to_string(project.join("Cargo.toml")).unwrap();
    assert_eq!(
        manifest.matches("{ git = \"file:///some/where\", version").count(),
        3,
        "{manifest}"
    );
}

#[test]
fn nothing_is_overwritten() {
    let home = tempdir().unwrap();
    let manifest = home.path().join("taken/Cargo.toml");
    fs::create_dir(home.path().join("taken")).and_then(|()| fs::write(&manifest, "mine")).unwrap();
    refuses(home.path(), &["taken"], "is not empty: it holds \"Cargo.toml\"");
    refuses(home.path(), &["taken/Cargo.toml"], "Not a directory");
    refuses(home.path(), &["taken/Cargo.toml/below"], "Not a directory");
    refuses(home.path(), &["absent/../taken"], "File exists");
    assert_eq!(fs::read_to_string(manifest).unwrap(), "mine");
    assert_eq!([entries(home.path()), entries(&home.path().join("taken"))], [1, 1]);
}

#[test]
fn a_bad_name_or_url_is_refused_before_anything_is_written() {
    let home = tempdir().unwrap();
    for (name, cause) in [
        ("2opt", "must start with a letter"),
        ("löser", "words of a to z"),
        ("a\"b", "words of a to z"),
        ("a__b", "words of a to z"),
        ("build", "cargo reserves it"),
        ("cuprim", "one of cuprim's crates"),
        ("cuprim_device", "one of cuprim's crates"),
    ] {
        refuses(home.path(), &[name], cause);
        refuses(home.path(), &["fine", "--name", name], "Give another with --name");
    }
    refuses(home.path(), &["fine", "--git", "../cuprim"], "is not a URL");
    assert_eq!(entries(home.path()), 0);
    accepts(home.path(), &["2opt", "--name", "two_opt"]);
    assert_eq!(packages(&home.path().join("2opt")), ["two_opt"]);
}

#[test]
fn a_workspace_round_the_project_keeps_working() {
    let home = tempdir().unwrap();
    let outer = home.path();
    fs::create_dir_all(outer.join("crates/old/src")).unwrap();
    for (file, text) in [
        ("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['crates/*']"),
        ("crates/old/Cargo.toml", "[package]\nname = 'old'\nedition = '2024'"),
        ("crates/old/src/lib.rs", ""),
    ] {
        fs::write(outer.join(file), text).unwrap();
    }
    refuses(outer, &["crates/routes"], "Add that folder to its `exclude`");
    assert_eq!(entries(&outer.join("crates")), 1);
    accepts(outer, &["apart/routes"]);
    assert_eq!(packages(&outer.join("apart/routes")), ["routes"]);
    assert_eq!(packages(outer), ["old"]);
}
