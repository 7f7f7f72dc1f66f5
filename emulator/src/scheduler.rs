//! Runs a launch's fibers to the end.

use std::panic::{AssertUnwindSafe, catch_unwind};

use corosensei::{Coroutine, CoroutineResult};

use crate::machine::{self, Machine};
use crate::site::Call;
use crate::stacks::{Loan, MAX_STACKS};
use crate::{Checks, Finding, Launch, panics};

type Fiber = Coroutine<(), (), ()>;

/// Why a launch did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// A thread panicked or could not run, as this says.
    Fault(String),
    /// The kernel has a bug that a GPU need not show.
    Finding(Box<Finding>),
}

/// Calls `entry` once for each thread of the launch, and stops at the first fault or finding.
pub fn run(
    kernel: &str,
    launch: Launch,
    checks: Option<Checks>,
    entry: &dyn Fn(),
) -> Result<(), Stop> {
    panics::watch();
    let block_size = launch.block_size();
    let seats = launch.resident_blocks.clamp(1, MAX_STACKS / block_size);
    let seats = launch.block_count().min(seats as u64) as usize;
    let loan = Loan::take(seats * block_size)
        .map_err(|error| Stop::Fault(format!("a thread could not be given a stack: {error}")))?;
    let fibers = std::iter::repeat_with(|| None).take(seats * block_size).collect();
    let _outside = Call::set_aside();
    // Dropping the scheduler unwinds any fibers that a stop left, and they need the machine.
    Machine::new(kernel, launch, checks, seats).install(|| Scheduler { fibers, loan, entry }.run())
}

struct Scheduler<'a> {
    fibers: Vec<Option<Fiber>>,
    loan: Loan,
    entry: &'a dyn Fn(),
}

impl Scheduler<'_> {
    fn run(mut self) -> Result<(), Stop> {
        machine::with(Machine::admit_blocks);
        while let Some(thread) = machine::with(Machine::pick_next) {
            let mut fiber = self.fibers[thread].take().unwrap_or_else(|| self.spawn());
            match catch_unwind(AssertUnwindSafe(|| fiber.resume(()))) {
                Ok(CoroutineResult::Yield(())) => {
                    self.fibers[thread] = Some(fiber);
                    machine::with(Machine::check_turn);
                }
                Ok(CoroutineResult::Return(())) => {
                    self.loan.stacks.push(fiber.into_stack());
                    machine::with(Machine::retire);
                }
                Err(panic) => {
                    let what = panics::describe(&*panic);
                    return Err(machine::with(|machine| machine.stop_at_panic(what)));
                }
            }
        }
        machine::with(Machine::conclude).map_err(Stop::Finding)
    }

    fn spawn(&mut self) -> Fiber {
        let stack = self.loan.stacks.pop().expect("the loan has a stack for each thread");
        let entry = self.entry;
        // SAFETY: the fiber borrows `entry`, and never runs once `self` is gone.
        unsafe {
            Fiber::with_stack_unchecked(stack, move |yielder, ()| {
                machine::with(|machine| machine.thread().yielder = yielder);
                entry();
            })
        }
    }
}

impl Drop for Scheduler<'_> {
    fn drop(&mut self) {
        machine::with(|machine| machine.stopped = true);
        if cfg!(panic = "abort") {
            // Unwinding them would end the process before the finding was reported.
            self.fibers.drain(..).for_each(std::mem::forget);
        }
    }
}
