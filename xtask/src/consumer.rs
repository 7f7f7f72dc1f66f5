//! A user's project, built outside the checkout from the packaged crates. It shows that the layout
//! ships, and is where the builder is tested as users meet it.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cargo::{Cargo, built_ptx};
use crate::shell::{files, output, root, run};

const PUBLISHED: [&str; 9] = [
    "cuprim",
    "cuprim-builder",
    "cuprim-device",
    "cuprim-emulator",
    "cuprim-host",
    "cuprim-jit",
    "cuprim-kernels",
    "cuprim-macros",
    "cuprim-ptx",
];

const CALLS_OUTSIDE: &str = "
#[kernel]
pub fn call_outside(_: &mut Block, cell: GlobalSlot<u64>) {
    unsafe extern \"C\" {
        safe fn not_on_the_gpu(value: u64) -> u64;
    }
    cell.set(not_on_the_gpu(cell.get()));
}";

pub fn check(cargo: &Cargo) -> Result<()> {
    // The space is deliberate: paths reach rustc, a Makefile rule and generated source.
    let home = tempfile::Builder::new().prefix("cuprim consumer").tempdir()?;
    let project = &home.path().join("project");
    write_project(project, &unpack_crates(home.path())?)?;
    let in_project = |arguments: &[&str]| {
        let mut command = cargo.command(arguments);
        command.current_dir(project).env_remove("CARGO_TARGET_DIR");
        command
    };

    let modules = built_ptx(&mut in_project(&["build", "--quiet"]))?;
    for wanted in ["sm_70/consumer_kernels_closest.ptx", "sm_80/consumer_kernels_closest.ptx"] {
        ensure!(
            modules.iter().any(|module| module.ends_with(wanted)),
            "the build made no {wanted}"
        );
    }
    ensure!(
        modules.iter().any(|module| module.to_string_lossy().contains("cuprim_kernels_")),
        "the library's PTX is missing"
    );
    let expect_output = |expected: &str| {
        let printed = output(&mut in_project(&["run", "--quiet"]))?;
        ensure!(printed.trim() == expected, "the project printed {printed}, not {expected}");
        Ok(())
    };
    expect_output("Some((42, 21.0))")?;
    let log = |command: &mut Command| anyhow::Ok(String::from_utf8(command.output()?.stderr)?);
    let again = log(&mut in_project(&["build", "--verbose"]))?;
    ensure!(!again.contains("Compiling"), "an unchanged project was rebuilt:\n{again}");

    let source_file = project.join("kernels/src/lib.rs");
    let source = fs::read_to_string(&source_file)?;
    let own_ptx = || {
        let own = modules.iter().filter(|module| module.ends_with("consumer_kernels_closest.ptx"));
        own.map(fs::read_to_string).collect::<Result<Vec<_>, _>>()
    };
    let before = own_ptx()?;
    fs::write(&source_file, source.replace("- target", "+ target"))?;
    expect_output("Some((0, 0.0))")?;
    ensure!(
        own_ptx()?.iter().zip(&before).all(|(new, old)| new != old),
        "an edit did not reach the PTX"
    );

    let expect_error = |command: &mut Command, wanted: &str| {
        let log = log(command)?;
        ensure!(log.contains(wanted), "the build should have failed with \"{wanted}\":\n{log}");
        Ok(())
    };
    fs::write(&source_file, source.replace("#![forbid(unsafe_code)]", "") + CALLS_OUTSIDE)?;
    expect_error(
        &mut in_project(&["build"]),
        "kernel consumer_kernels::call_outside needs `not_on_the_gpu`",
    )?;
    expect_error(
        in_project(&["build"]).env("RUST_SRC_PATH", home.path()),
        "rustup component add rust-src",
    )
}

/// Unpacks every published crate under `home`, and gives a `[patch]` table that points at them.
fn unpack_crates(home: &Path) -> Result<String> {
    let packaged = home.join("packaged");
    let mut package = Cargo::plain().command(&[
        "package",
        "--quiet",
        "--allow-dirty",
        "--no-verify",
        "--exclude-lockfile",
    ]);
    run(package
        .args(PUBLISHED.map(|name| format!("--package={name}")))
        .arg("--target-dir")
        .arg(&packaged))?;
    let mut patches = String::from("\n[patch.crates-io]\n");
    for name in PUBLISHED {
        let folder = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        run(Command::new("tar")
            .current_dir(home)
            .arg("-xf")
            .arg(packaged.join(format!("package/{folder}.crate"))))?;
        writeln!(patches, "{name} = {{ path = \"../{folder}\" }}")?;
    }
    Ok(patches)
}

fn write_project(project: &Path, patches: &str) -> Result<()> {
    let template = root().join("xtask/assets/consumer");
    for file in files(&template, &["rs", "in"])? {
        // The manifests end in `.in` so that cargo does not take the template for a package.
        let to =
            project.join(file.strip_prefix(&template)?.to_string_lossy().trim_end_matches(".in"));
        fs::create_dir_all(to.parent().unwrap_or(project))?;
        fs::copy(file, to)?;
    }
    let manifest = project.join("Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)? + patches)?;
    // The checkout's versions of other crates, so that this check does not drift with the registry.
    fs::copy(root().join("Cargo.lock"), project.join("Cargo.lock"))?;
    Ok(())
}
