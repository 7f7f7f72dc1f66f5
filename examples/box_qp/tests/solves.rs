//! Runs the program on the emulator. It checks its own answer against the CPU's.

use std::process::{Command, Output};

fn run(penalty: &str, variables: &str) -> Output {
    let mut program = Command::new(env!("CARGO_BIN_EXE_box_qp"));
    program.args(["--emulator", "--penalty", penalty, "--variables", variables]).output().unwrap()
}

#[test]
fn each_rust_penalty_gives_its_own_optimum_in_one_kernel() {
    let reports =
        [("ridge", "600"), ("huber", "600"), ("huber", "1")].map(|(penalty, variables)| {
            let output = run(penalty, variables);
            assert!(output.status.success(), "{output:?}");
            String::from_utf8(output.stdout).unwrap()
        });
    assert!(
        reports.iter().all(|report| report.contains("each 1 kernel with 0 bytes")),
        "{reports:?}"
    );
    assert_ne!(reports[0].lines().nth(2), reports[1].lines().nth(2));
}

#[test]
fn the_cpp_penalty_says_that_it_needs_a_gpu() {
    let output = run("log-cosh", "10");
    assert!(String::from_utf8(output.stderr).unwrap().contains("emulator does not support C++"));
}
