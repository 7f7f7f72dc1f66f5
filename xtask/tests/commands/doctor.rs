//! The report for machines that are made of stand-in programs and libraries.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{outcome, xtask};

const CORE: &str = "sysroot/lib/rustlib/src/rust/library/core/src/lib.rs";
const DRIVER: &str = "cuda/lib64/libcuda.so.1";

struct Machine(TempDir);

impl Machine {
    /// One that lacks nothing.
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/commands");
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC"]).arg(sources.join("stand_in.c"));
        assert!(compiler.arg("-o").arg(machine.place(DRIVER)).status().unwrap().success());
        for name in ["libcuda.so", "libnvrtc.so.13", "libnvJitLink.so.13"] {
            fs::copy(machine.place(DRIVER), machine.place(&format!("cuda/lib64/{name}"))).unwrap();
        }
        symlink(sources.join("stand_in_rustc"), machine.place("bin/rustc")).unwrap();
        // It is only looked for, and would fail if it were run.
        symlink(sources.join("stand_in_rustc"), machine.place("bin/rustup")).unwrap();
        fs::write(machine.place(CORE), "").unwrap();
        machine
    }

    /// A path on the machine, whose folder exists.
    fn place(&self, file: &str) -> PathBuf {
        let file = self.0.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        file
    }

    fn remove(&self, file: &str) {
        fs::remove_file(self.place(file)).unwrap();
    }

    /// Checks the number of gaps, and that the report has each text, whatever its spacing.
    #[track_caller]
    fn reports(&self, variables: &[(&str, &str)], gaps: usize, texts: &[&str]) {
        let mut doctor = xtask("doctor");
        doctor.env_clear().current_dir(self.0.path()).env("HOME", self.0.path());
        for (name, folder) in [
            ("PATH", "bin"),
            ("LD_LIBRARY_PATH", "cuda/lib64"),
            ("CUDA_LIBRARY_PATH", "cuda"),
            ("CUPRIM_CUDA_LIBRARIES", "cuda"),
        ] {
            doctor.env(name, self.place(folder));
        }
        let (succeeded, report) = outcome(doctor.envs(variables.iter().copied()));
        let counts = ["GAP ", "mend: "].map(|mark| report.matches(mark).count());
        assert_eq!((succeeded, counts), (gaps == 0, [gaps; 2]), "{report}");
        let words = report.split_whitespace().collect::<Vec<_>>().join(" ");
        let words = words.replace(self.0.path().to_str().unwrap(), "HOME");
        texts.iter().for_each(|text| assert!(words.contains(text), "no `{text}` in\n{report}"));
    }
}

#[test]
fn a_whole_machine_is_described() {
    let described = [
        "ok compiler rustc 1.96.0",
        "ok rust-src HOME/sysroot/lib/rustlib/src/rust/library",
        "ok toolkit HOME/cuda/lib64/libcuda.so",
        "ok driver runs CUDA up to 13.0",
        "ok device 0 Card 10, compute capability 8.6, 24.5 GiB",
        "84 multiprocessors, each with up to 1536 threads, 16 blocks and 100 KiB of shared memory",
        "a block has up to 1024 threads and 99 KiB of shared memory (48 KiB by default)",
        "memory pools: no; cooperative launch: yes",
        "ok NVRTC 13.0, HOME/cuda/lib64/libnvrtc.so.13",
        "ok nvJitLink 13.0, HOME/cuda/lib64/libnvJitLink.so.13",
        "No gaps.",
    ];
    Machine::new().reports(&[], 0, &described);
}

#[test]
fn each_gap_in_rust_has_a_mend_that_suits_the_machine() {
    let machine = Machine::new();
    let untried = ["not 1.99.0-nightly", "mend: rustup toolchain install 1.95"];
    machine.reports(&[("RELEASE", "1.99.0-nightly")], 1, &untried);
    let misled = ["GAP rust-src not in absent mend: unset RUST_SRC_PATH"];
    machine.reports(&[("RUST_SRC_PATH", "absent")], 1, &misled);

    // A release that the checkout has no source of, or that would be the mend.
    let release = [("RELEASE", "1.96.99")];
    machine.remove(CORE);
    machine.reports(&release, 1, &["mend: rustup component add rust-src"]);
    machine.remove("bin/rustup");
    machine.reports(&release, 1, &["--no-deps rust-src=1.96.99 && export RUST_SRC_PATH="]);
    machine.remove("bin/rustc");
    machine.reports(&[], 2, &["GAP compiler cannot run rustc", "rust=1.95", "ok device 0"]);
}

#[test]
fn each_way_that_a_driver_fails_is_told_apart() {
    let machine = Machine::new();
    machine.reports(&[("INIT", "34")], 1, &["the toolkit's stub", "out of LD_LIBRARY_PATH"]);
    machine.reports(&[("INIT", "803")], 1, &["STAND_IN_ERROR (803) mend: sudo reboot"]);
    machine.reports(&[("INIT", "999")], 1, &["STAND_IN_ERROR (999) mend: nvidia-smi"]);
    machine.reports(&[("CUDA", "11020")], 3, &["up to 11.2; cuprim needs driver 470"]);
    fs::write(machine.place(DRIVER), "not a library").unwrap();
    machine.reports(&[], 1, &["GAP driver it does not load", "mend: sudo apt install"]);
}

#[test]
fn devices_that_are_absent_hidden_old_or_broken_are_gaps() {
    let machine = Machine::new();
    machine.reports(&[("INIT", "100")], 1, &["ok driver", "GAP devices the driver sees none"]);
    let hidden = [("INIT", "100"), ("CUDA_VISIBLE_DEVICES", "")];
    machine.reports(&hidden, 1, &["mend: unset CUDA_VISIBLE_DEVICES"]);
    let mixed = [
        "ok device 0",
        "GAP device 1 Card 11, compute capability 6.6, 24.5 GiB it is too old",
        "GAP device 2 it does not answer: STAND_IN_ERROR (999)",
    ];
    machine.reports(&[("DEVICES", "3")], 2, &mixed);
}

#[test]
fn the_cpp_libraries_must_load_and_suit_each_other_and_the_driver() {
    let machine = Machine::new();
    let mismatch =
        ["ok NVRTC 13.1", "cannot link what NVRTC 13.1 compiles", "CUPRIM_CUDA_LIBRARIES="];
    machine.reports(&[("NVRTC", "131")], 1, &mismatch);
    let too_new = ["the driver cannot run what CUDA 13 compiles", "cuda-nvrtc=12.9"];
    machine.reports(&[("CUDA", "12040")], 2, &too_new);
    machine.reports(&[("CUDA", "12040"), ("NVRTC", "129"), ("NVJITLINK", "129")], 0, &[]);
    machine.reports(&[("CUDA", "11080")], 2, &["ok driver", "mend: first a driver of 525"]);
    let volta = ["CUDA 13 does not compile for compute capability 7.0", "cuda-nvrtc=12.9"];
    machine.reports(&[("CARD", "70")], 2, &volta);
    machine.reports(&[("CARD", "70"), ("NVRTC", "129"), ("NVJITLINK", "129")], 0, &[]);
    machine.reports(&[("NVRTC", "123"), ("NVJITLINK", "123")], 1, &["older than CUDA 12.4"]);
    // With no folder named, the usual places are searched.
    let usual = [("CUPRIM_CUDA_LIBRARIES", "")];
    machine.reports(&usual, 0, &["ok NVRTC 13.0, HOME/cuda/lib64/libnvrtc.so.13"]);

    machine.remove("cuda/lib64/libnvrtc.so.13");
    fs::write(machine.place("cuda/lib64/libnvJitLink.so.13"), "not a library").unwrap();
    let broken = ["GAP NVRTC there is no libnvrtc.so.13", "GAP nvJitLink it does not load"];
    machine.reports(&[], 2, &broken);
}
