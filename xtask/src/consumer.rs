//! The project of `cargo xtask new`, built outside the checkout from a git URL and from the packaged
//! crates. It shows that the layout ships, and is where the builder is tested as users meet it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cargo::{Cargo, built_ptx};
use crate::distribution::{git_snapshot, unpack_crates};
use crate::shell::{output, run};
use crate::template::Source;
use crate::tools::has_gpu;

/// What `main` finds, worked out apart from cuprim.
const ANSWER: &str = "depots at [(7, 7), (7, 2), (7, 12), (1, 7), (13, 7)], total distance 822";

const CALLS_OUTSIDE: &str = "
#[kernel]
pub fn call_outside(_: &mut Block, cell: GlobalSlot<u64>) {
    unsafe extern \"C\" {
        safe fn not_on_the_gpu(value: u64) -> u64;
    }
    cell.set(not_on_the_gpu(cell.get()));
}";

pub fn check(cuda: &Cargo) -> Result<()> {
    // The spaces are deliberate: paths reach rustc, a Makefile rule and generated source.
    let home = tempfile::Builder::new().prefix("cuprim consumer").tempdir()?;
    let home = home.path();

    println!("consumer: from a git URL");
    let from_git = Project::write(home.join("from git"), &Source::Git(git_snapshot()?))?;
    from_git.builds_and_solves(cuda)?;

    println!("consumer: from the packaged crates");
    let packaged = Project::write(home.join("packaged crates"), &Source::Registry)?;
    let manifest = packaged.folder.join("Cargo.toml");
    fs::write(&manifest, fs::read_to_string(&manifest)? + &unpack_crates(home)?)?;
    // Other people's crates need not be compiled twice.
    fs::rename(from_git.folder.join("target"), packaged.folder.join("target"))?;
    let modules = packaged.builds_and_solves(cuda)?;

    println!("consumer: without the cuda feature");
    run(&mut packaged.cargo(&Cargo::plain(), &["fmt", "--all", "--check"]))?;
    packaged.prints_the_answer(&Cargo::plain())?;

    println!("consumer: after edits");
    packaged.follows_edits(cuda, &modules)
}

struct Project {
    folder: PathBuf,
}

impl Project {
    fn write(folder: PathBuf, source: &Source) -> Result<Self> {
        crate::new::write(&folder, Some("depots"), source).map(|_| Self { folder })
    }

    fn cargo(&self, cargo: &Cargo, arguments: &[&str]) -> Command {
        let mut command = cargo.command(arguments);
        command.current_dir(&self.folder).env("CARGO_TARGET_DIR", self.folder.join("target"));
        // The problems are small, so compiling is what takes the time.
        command.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
        command.env("CARGO_INCREMENTAL", "0").env("CARGO_TERM_COLOR", "never");
        command
    }

    /// Gives the PTX modules of the project's own kernels.
    fn builds_and_solves(&self, cuda: &Cargo) -> Result<Vec<PathBuf>> {
        let mut modules = built_ptx(&mut self.cargo(cuda, &["build"]), &["--quiet"])?;
        for arch in ["sm_70", "sm_80"] {
            for start in ["depots_kernels_best_site", "depots_kernels_open_site", "cuprim_kernels_"]
            {
                let wanted = format!("/{arch}/{start}");
                let is_wanted = |module: &PathBuf| module.to_string_lossy().contains(&wanted);
                ensure!(modules.iter().any(is_wanted), "the build made no PTX like {wanted}");
            }
        }
        // A fresh build prints its warnings again.
        let again = log(&mut self.cargo(cuda, &["build", "--verbose"]))?;
        ensure!(!again.contains("Compiling"), "an unchanged project was rebuilt:\n{again}");
        ensure!(!again.contains(") generated "), "the project has warnings:\n{again}");

        let tests = output(&mut self.cargo(cuda, &["test", "--quiet", "--test=emulator"]))?;
        ensure!(tests.contains("ok. 3 passed"), "the project's tests did not all run:\n{tests}");
        if has_gpu() {
            self.prints_the_answer(cuda)?;
        } else {
            expect_failure(&mut self.cargo(cuda, &["run"]), "CUDA_ERROR_STUB_LIBRARY")?;
        }
        modules.retain(|module| module.to_string_lossy().contains("/depots_kernels_"));
        Ok(modules)
    }

    fn prints_the_answer(&self, cargo: &Cargo) -> Result<()> {
        let printed = output(&mut self.cargo(cargo, &["run", "--quiet"]))?;
        ensure!(printed.trim().ends_with(ANSWER), "the project printed {printed}, not {ANSWER}");
        Ok(())
    }

    fn follows_edits(&self, cuda: &Cargo, modules: &[PathBuf]) -> Result<()> {
        let file = self.folder.join("kernels/src/lib.rs");
        let source = fs::read_to_string(&file)?;
        let edited_ptx = || {
            let edited =
                modules.iter().filter(|module| module.ends_with("depots_kernels_open_site.ptx"));
            edited.map(fs::read_to_string).collect::<Result<Vec<_>, _>>()
        };
        let before = edited_ptx()?;
        // Every block now writes every element. The answer is the same, so only the checks can tell.
        fs::write(&file, source.replace("grid_indices", "indices"))?;
        expect_failure(&mut self.cargo(cuda, &["test", "--test=emulator"]), "data race")?;
        ensure!(
            edited_ptx()?.iter().zip(&before).all(|(new, old)| new != old),
            "an edit did not reach the PTX"
        );

        fs::write(&file, source.replace("#![forbid(unsafe_code)]", "") + CALLS_OUTSIDE)?;
        let unresolved = "kernel depots_kernels::call_outside needs `not_on_the_gpu`";
        expect_failure(&mut self.cargo(cuda, &["build"]), unresolved)?;
        expect_failure(
            self.cargo(cuda, &["build"]).env("RUST_SRC_PATH", &self.folder),
            "rustup component add rust-src",
        )
    }
}

/// All that a command prints, whether it succeeds or not.
fn log(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    Ok(String::from_utf8([output.stderr, output.stdout].concat())?)
}

fn expect_failure(command: &mut Command, wanted: &str) -> Result<()> {
    let log = log(command)?;
    ensure!(log.contains(wanted), "cargo should have failed with \"{wanted}\":\n{log}");
    Ok(())
}
