//! Showing progress: a bar on a terminal, and a line each second in a log.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tsp::Progress;

/// Does slow work behind a spinner, which only a terminal shows.
pub fn spin<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let result = work();
    spinner.finish_and_clear();
    result
}

/// A display that clears itself when dropped.
pub fn display() -> impl FnMut(Progress) {
    let style = ProgressStyle::with_template("{bar:30} {msg}").expect("the template is valid");
    let bar = ProgressBar::new(100).with_style(style).with_finish(ProgressFinish::AndClear);
    let interval = Duration::from_millis(if bar.is_hidden() { 1000 } else { 100 });
    let mut due = interval;
    move |Progress { spent, rounds, length }| {
        if bar.elapsed() < due {
            return;
        }
        due = bar.elapsed() + interval;
        let percent = (100.0 * spent) as u64;
        let message = match length {
            Some(length) => format!("{percent:3}%  round {rounds}, best {length}"),
            None => format!("{percent:3}%  finding neighbours"),
        };
        if bar.is_hidden() {
            // A closed log is no reason to lose the tour.
            let _ = writeln!(io::stderr(), "{message}");
        }
        bar.set_position(percent);
        bar.set_message(message);
    }
}
