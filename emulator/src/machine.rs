//! The state of a launch in flight.

use std::cell::Cell;
use std::ops::Range;
use std::panic::Location;
use std::ptr;

use corosensei::Yielder;

use crate::admission::Admission;
use crate::barrier::Barrier;
use crate::check::Checker;
use crate::finding::Checked;
use crate::queue::Queue;
use crate::roster::{Roster, Who, coordinates};
use crate::site::Site;
use crate::warp::{Operation, Request, Warp};
use crate::{Checks, Finding, GUARD_BYTES, Launch, POISON};

/// The most span accesses that a thread makes without a switch.
const LONGEST_RUN: u32 = 64;

thread_local! {
    static MACHINE: Cell<*mut Machine> = const { Cell::new(ptr::null_mut()) };
}

#[derive(Clone, Copy)]
#[repr(align(128))]
struct SharedLine(#[expect(dead_code, reason = "reached by address")] [u8; 128]);

/// Room for one block in flight.
pub(crate) struct Seat {
    pub(crate) index: [u32; 3],
    /// The block's number for [`Who`].
    block: u32,
    pub(crate) barrier: Barrier,
    pub(crate) warps: Vec<Warp>,
    /// The block's shared memory, between guards.
    shared: Vec<SharedLine>,
    pub(crate) shared_base: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// Ready to run, or asleep.
    Running,
    AtBarrier,
    AtMeeting(Operation),
    Returned,
}

pub(crate) struct Thread {
    pub(crate) seat: usize,
    pub(crate) rank: usize,
    pub(crate) yielder: *const Yielder<(), ()>,
    pub(crate) state: State,
    /// The barrier or warp operation that it last came to.
    pub(crate) site: Site,
    pub(crate) request: Request,
    /// The result of that operation.
    pub(crate) reply: u32,
}

/// The running thread, under each of its names.
#[derive(Clone, Copy)]
pub(crate) struct Me {
    pub(crate) thread: usize,
    pub(crate) seat: usize,
    pub(crate) who: Who,
}

/// Threads are numbered by seat and then by rank.
pub(crate) struct Machine {
    pub(crate) launch: Launch,
    pub(crate) block_size: usize,
    pub(crate) seats: Vec<Seat>,
    pub(crate) threads: Vec<Thread>,
    pub(crate) queue: Queue,
    pub(crate) admission: Admission,
    pub(crate) roster: Roster,
    pub(crate) checker: Option<Box<Checker>>,
    /// Once there is one, no thread runs again.
    pub(crate) finding: Option<Box<Finding>>,
    pub(crate) current: usize,
    pub(crate) steps_left: u32,
    /// Whether the caller was already unwinding when it launched.
    launched_in_panic: bool,
    /// Whether the threads that are left are being unwound.
    pub(crate) stopped: bool,
}

impl Machine {
    pub(crate) fn new(kernel: &str, launch: Launch, checks: Option<Checks>, seats: usize) -> Self {
        let block_size = launch.block_size();
        let seat = || Seat {
            index: [0; 3],
            block: 0,
            barrier: Barrier::new(0),
            warps: Vec::new(),
            shared: Vec::new(),
            shared_base: 0,
        };
        let thread = |id| Thread {
            seat: id / block_size,
            rank: id % block_size,
            yielder: ptr::null(),
            state: State::Returned,
            site: Location::caller(),
            request: Request::NONE,
            reply: 0,
        };
        let mut queue = Queue::new(launch.seed.rotate_left(32) ^ launch.number);
        Self {
            launch,
            block_size,
            seats: std::iter::repeat_with(seat).take(seats).collect(),
            threads: (0..seats * block_size).map(thread).collect(),
            admission: Admission::new(&launch, seats, checks.is_some(), &mut queue.random),
            queue,
            roster: Roster::new(kernel, launch),
            checker: checks.map(|checks| Box::new(Checker::new(&launch, checks, seats))),
            finding: None,
            current: 0,
            steps_left: 0,
            launched_in_panic: std::thread::panicking(),
            stopped: false,
        }
    }

    /// Makes this the machine that [`with`] finds while `body` runs.
    pub(crate) fn install<R>(mut self, body: impl FnOnce() -> R) -> R {
        struct Restore(*mut Machine);
        impl Drop for Restore {
            fn drop(&mut self) {
                MACHINE.set(self.0);
            }
        }
        let _restore = Restore(MACHINE.replace(&raw mut self));
        body()
    }

    /// Starts every block that may start now.
    pub(crate) fn admit_blocks(&mut self) {
        while let Some((seat, block)) = self.admission.admit() {
            self.seat_block(seat, block);
        }
    }

    fn seat_block(&mut self, seat: usize, block: u64) {
        let Self { launch, block_size, .. } = *self;
        let state = &mut self.seats[seat];
        state.index = coordinates(block, launch.grid);
        state.block = self.roster.enrol(block);
        state.barrier = Barrier::new(block_size);
        state.warps.clear();
        state.warps.extend((0..block_size).step_by(32).map(|first| Warp::new(block_size - first)));
        state.shared.clear();
        let lines = (launch.shared_bytes + 2 * GUARD_BYTES).div_ceil(128);
        state.shared.resize(lines, SharedLine([POISON; 128]));
        state.shared_base = state.shared.as_mut_ptr().expose_provenance() + GUARD_BYTES;
        let shared = state.shared_base..state.shared_base + launch.shared_bytes;
        let threads = self.threads_of(seat);
        if let Some(checker) = &mut self.checker {
            checker.start_block(seat, threads.clone(), shared);
        }
        for thread in threads {
            self.threads[thread].state = State::Running;
            self.queue.wake(thread);
        }
    }

    /// Takes the running thread out of its block, and frees the seat if it was the last.
    pub(crate) fn retire(&mut self) {
        self.thread().state = State::Returned;
        self.check_return();
        self.leave_warp();
        self.leave_block();
        if self.seat().barrier.live == 0 {
            let seat = self.thread().seat;
            self.admission.vacate(seat);
            self.admit_blocks();
        }
    }

    pub(crate) fn pick_next(&mut self) -> Option<usize> {
        if self.finding.is_some() {
            return None;
        }
        self.current = self.queue.next()?;
        self.steps_left = self.queue.random.u32(1..=LONGEST_RUN);
        Some(self.current)
    }

    /// Whether the running thread is in a destructor on its way out. It then goes on alone and
    /// unchecked: a switch would abort the process, and the other threads' stacks may be gone.
    #[inline]
    pub(crate) fn is_unwinding(&self) -> bool {
        self.stopped || (std::thread::panicking() && !self.launched_in_panic)
    }

    pub(crate) fn thread(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    pub(crate) fn seat(&mut self) -> &mut Seat {
        &mut self.seats[self.threads[self.current].seat]
    }

    pub(crate) fn threads_of(&self, seat: usize) -> Range<usize> {
        seat * self.block_size..(seat + 1) * self.block_size
    }

    pub(crate) fn who(&self, thread: usize) -> Who {
        let Thread { seat, rank, .. } = self.threads[thread];
        Who { block: self.seats[seat].block, rank: rank as u16 }
    }

    pub(crate) fn me(&self) -> Me {
        let thread = self.current;
        Me { thread, seat: self.threads[thread].seat, who: self.who(thread) }
    }

    /// Keeps the launch's first finding.
    #[inline]
    pub(crate) fn note(&mut self, checked: Checked) {
        if let Err(finding) = checked {
            self.finding.get_or_insert(finding);
        }
    }
}

pub(crate) fn is_running() -> bool {
    !MACHINE.get().is_null()
}

/// Lends out the running machine. `access` must not switch threads or call this again.
#[inline]
pub(crate) fn with<R>(access: impl FnOnce(&mut Machine) -> R) -> R {
    // SAFETY: `install` keeps the machine alive, and no caller holds the borrow across a switch.
    access(unsafe { MACHINE.get().as_mut() }.expect("this function can only be called in a kernel"))
}
