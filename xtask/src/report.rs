//! The tally of `cargo xtask test`.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::tools::Missing;

#[derive(Default)]
pub struct Report {
    /// Under CI a missing tool is a failure, since CI is meant to install everything.
    strict: bool,
    passed: usize,
    failed: Vec<String>,
    skipped: Vec<String>,
}

impl Report {
    pub fn new(strict: bool) -> Self {
        Self { strict, ..Self::default() }
    }

    /// Runs a check. A failure does not stop the ones after it.
    pub fn check(&mut self, name: &str, body: impl FnOnce() -> Result<()>) {
        println!("\n== {name}");
        let start = Instant::now();
        match body() {
            Ok(()) => self.passed += 1,
            Err(error) if error.is::<Missing>() && !self.strict => {
                self.skip(name, &error.to_string())
            }
            Err(error) => self.failed.push(format!("{name}: {error:#}")),
        }
        println!("== {name} took {:.0} s", start.elapsed().as_secs_f64());
    }

    pub fn skip(&mut self, name: &str, reason: &str) {
        self.skipped.push(format!("{name}: {reason}"));
    }

    pub fn finish(self) -> Result<()> {
        println!();
        self.skipped.iter().for_each(|check| println!("SKIPPED {check}"));
        self.failed.iter().for_each(|check| println!("FAILED {check}"));
        println!(
            "checks: {} passed, {} failed, {} skipped",
            self.passed,
            self.failed.len(),
            self.skipped.len()
        );
        ensure!(self.failed.is_empty(), "some checks failed");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_tool_is_a_named_skip_for_users_and_a_failure_in_ci() {
        let [lenient, strict] = [false, true].map(|strict| {
            let mut report = Report::new(strict);
            report.check("assembly", || Err(Missing("ptxas is missing".into()).into()));
            report
        });
        assert_eq!((lenient.passed, &*lenient.skipped[0]), (0, "assembly: ptxas is missing"));
        assert!(lenient.finish().is_ok() && strict.finish().is_err());
    }
}
