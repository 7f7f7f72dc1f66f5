//! Runs a launch's fibers to the end.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use corosensei::{Coroutine, CoroutineResult};

use crate::machine::{self, Machine};
use crate::stacks::{Loan, MAX_STACKS};
use crate::{Fault, Launch};

type Fiber = Coroutine<(), (), ()>;

/// Calls `entry` once for each thread of the launch, and stops at the first fault.
pub fn run(launch: Launch, entry: &dyn Fn()) -> Result<(), Fault> {
    let block_size = launch.block_size();
    let seats = launch.resident_blocks.clamp(1, MAX_STACKS / block_size);
    let seats = launch.block_count().min(seats as u64) as usize;
    let machine = Machine::new(launch, seats);
    let loan = Loan::take(seats * block_size)
        .map_err(|error| machine.fault(0, format!("could not be given a stack: {error}")))?;
    let fibers = std::iter::repeat_with(|| None).take(seats * block_size).collect();
    // Dropping the scheduler unwinds any fibers that a fault left, and they need the machine.
    machine.install(|| Scheduler { fibers, loan, entry }.run(launch, seats))
}

struct Scheduler<'a> {
    fibers: Vec<Option<Fiber>>,
    loan: Loan,
    entry: &'a dyn Fn(),
}

impl Scheduler<'_> {
    fn run(mut self, launch: Launch, seats: usize) -> Result<(), Fault> {
        let mut blocks =
            machine::with(|machine| shuffled(launch.block_count(), &mut machine.queue.random));
        for (seat, block) in (0..seats).zip(&mut blocks) {
            machine::with(|machine| machine.seat_block(seat, block));
        }
        while let Some(thread) = machine::with(Machine::pick_next) {
            let mut fiber = self.fibers[thread].take().unwrap_or_else(|| self.spawn());
            match catch_unwind(AssertUnwindSafe(|| fiber.resume(()))) {
                Ok(CoroutineResult::Yield(())) => self.fibers[thread] = Some(fiber),
                Ok(CoroutineResult::Return(())) => {
                    self.loan.stacks.push(fiber.into_stack());
                    machine::with(|machine| retire(machine, &mut blocks));
                }
                Err(panic) => {
                    let what = format!("panicked: {}", message(&*panic));
                    return Err(machine::with(|machine| machine.fault(thread, what)));
                }
            }
        }
        machine::with(|machine| deadlock(machine)).map_or(Ok(()), Err)
    }

    fn spawn(&mut self) -> Fiber {
        let stack = self.loan.stacks.pop().expect("the loan has a stack for each thread");
        let entry = self.entry;
        // SAFETY: the fiber borrows `entry`, and is finished or unwound before `self` is gone.
        unsafe {
            Fiber::with_stack_unchecked(stack, move |yielder, ()| {
                machine::with(|machine| machine.thread().yielder = yielder);
                entry();
            })
        }
    }
}

/// Takes the current thread out of its block, and seats the next block if that was the last.
fn retire(machine: &mut Machine, blocks: &mut impl Iterator<Item = u64>) {
    machine.leave_warp();
    machine.leave_block();
    if machine.seat().barrier.live == 0
        && let Some(block) = blocks.next()
    {
        let seat = machine.thread().seat;
        machine.seat_block(seat, block);
    }
}

/// With nothing left to run, any thread still alive is stuck. A barrier opens once every live
/// thread is at it, so at least one of them is stuck at a warp operation.
fn deadlock(machine: &Machine) -> Option<Fault> {
    machine.threads.iter().enumerate().find_map(|(id, thread)| {
        let (operation, absent) = machine.seats[thread.seat].warps[thread.rank / 32].wait_of(thread.rank % 32)?;
        let what = format!("waits forever at a warp operation ({operation:?}) that lanes {absent:#010x} never reach");
        Some(machine.fault(id, what))
    })
}

/// `0..count` in a scrambled order, in constant space.
fn shuffled(count: u64, random: &mut fastrand::Rng) -> impl Iterator<Item = u64> + use<> {
    let coprime = |&stride: &u64| {
        let (mut a, mut b) = (stride, count);
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    let stride = (random.u64(1..=count)..).find(coprime).unwrap_or(1) % count;
    std::iter::successors(Some(random.u64(..count)), move |block| Some((block + stride) % count))
        .take(count as usize)
}

fn message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
