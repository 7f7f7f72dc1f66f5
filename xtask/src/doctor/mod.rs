//! `cargo xtask doctor`: what a user's own project would find on this machine.
//!
//! It needs neither the checkout nor Rust, so that the bundle can hold it.

mod cpp;
mod driver;
mod rust;
mod toolkit;

use std::process::ExitCode;

use crate::tools::Tools;

/// One line of the report.
struct Finding {
    subject: String,
    /// May have several lines.
    text: String,
    /// Present if this is a gap.
    mend: Option<String>,
}

impl Finding {
    fn found(subject: impl Into<String>, text: impl Into<String>) -> Self {
        Self { subject: subject.into(), text: text.into(), mend: None }
    }

    fn gap(subject: impl Into<String>, text: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { mend: Some(mend.into()), ..Self::found(subject, text) }
    }

    fn print(&self) {
        let state = if self.mend.is_some() { "GAP" } else { "ok" };
        let mend = self.mend.iter().map(|mend| format!("mend: {mend}"));
        let mut label = format!("{state:<4} {}", self.subject);
        for line in self.text.lines().map(String::from).chain(mend) {
            println!("  {:<16}{line}", std::mem::take(&mut label));
        }
    }
}

/// Fails if there is any gap.
pub fn run(tools: &Tools) -> ExitCode {
    let driver = driver::examine();
    let mut building = rust::examine(tools);
    building.push(toolkit::examine(tools));
    let cpp = cpp::examine(tools, &driver);
    let sections = [
        ("To build with the `cuda` feature", building),
        ("To run on a GPU", driver.findings),
        ("To compile CUDA C++ at run time", cpp),
    ];
    let mut gaps = 0;
    for (purpose, findings) in &sections {
        println!("{purpose}");
        findings.iter().for_each(Finding::print);
        println!();
        gaps += findings.iter().filter(|finding| finding.mend.is_some()).count();
    }
    if gaps == 0 {
        println!("No gaps.");
        return ExitCode::SUCCESS;
    }
    println!("Gaps: {gaps}. The emulator needs only the compiler.");
    ExitCode::FAILURE
}
