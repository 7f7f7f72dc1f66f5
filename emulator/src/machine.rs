//! The state of a launch in flight.

use std::cell::Cell;
use std::ptr;

use corosensei::Yielder;

use crate::barrier::Barrier;
use crate::queue::Queue;
use crate::warp::{Request, Warp};
use crate::{Fault, Launch, POISON};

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
    pub(crate) barrier: Barrier,
    pub(crate) warps: Vec<Warp>,
    shared: Vec<SharedLine>,
    pub(crate) shared_base: usize,
}

pub(crate) struct Thread {
    pub(crate) seat: usize,
    pub(crate) rank: usize,
    pub(crate) yielder: *const Yielder<(), ()>,
    pub(crate) request: Request,
    /// The result of the barrier or warp operation that it last waited at.
    pub(crate) reply: u32,
}

/// Threads are numbered by seat and then by rank.
pub(crate) struct Machine {
    pub(crate) launch: Launch,
    pub(crate) block_size: usize,
    pub(crate) seats: Vec<Seat>,
    pub(crate) threads: Vec<Thread>,
    pub(crate) queue: Queue,
    pub(crate) current: usize,
    pub(crate) steps_left: u32,
    /// Whether the caller was already unwinding when it launched.
    pub(crate) launched_in_panic: bool,
}

impl Machine {
    pub(crate) fn new(launch: Launch, seats: usize) -> Self {
        let block_size = launch.block_size();
        let seat = || Seat {
            index: [0; 3],
            barrier: Barrier::new(0),
            warps: Vec::new(),
            shared: Vec::new(),
            shared_base: 0,
        };
        let thread = |id| Thread {
            seat: id / block_size,
            rank: id % block_size,
            yielder: ptr::null(),
            request: Request::NONE,
            reply: 0,
        };
        Self {
            launch,
            block_size,
            seats: std::iter::repeat_with(seat).take(seats).collect(),
            threads: (0..seats * block_size).map(thread).collect(),
            queue: Queue::new(launch.seed),
            current: 0,
            steps_left: 0,
            launched_in_panic: std::thread::panicking(),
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

    pub(crate) fn seat_block(&mut self, seat: usize, block: u64) {
        let Self { launch, block_size, .. } = *self;
        let state = &mut self.seats[seat];
        state.index = coordinates(block, launch.grid);
        state.barrier = Barrier::new(block_size);
        state.warps.clear();
        state.warps.extend((0..block_size).step_by(32).map(|first| Warp::new(block_size - first)));
        state.shared.clear();
        state.shared.resize(launch.shared_bytes.div_ceil(128), SharedLine([POISON; 128]));
        state.shared_base = state.shared.as_mut_ptr().expose_provenance();
        (seat * block_size..(seat + 1) * block_size).for_each(|thread| self.queue.wake(thread));
    }

    pub(crate) fn pick_next(&mut self) -> Option<usize> {
        self.current = self.queue.next()?;
        self.steps_left = self.queue.random.u32(1..=LONGEST_RUN);
        Some(self.current)
    }

    pub(crate) fn thread(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    pub(crate) fn seat(&mut self) -> &mut Seat {
        &mut self.seats[self.threads[self.current].seat]
    }

    pub(crate) fn fault(&self, thread: usize, what: String) -> Fault {
        let Thread { seat, rank, .. } = self.threads[thread];
        Fault {
            block: self.seats[seat].index,
            thread: coordinates(rank as u64, self.launch.block),
            what,
        }
    }
}

pub(crate) fn coordinates(rank: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    [rank % width, rank / width % height, rank / width / height].map(|axis| axis as u32)
}

/// Lends out the running machine. `access` must not switch threads or call this again.
#[inline]
pub(crate) fn with<R>(access: impl FnOnce(&mut Machine) -> R) -> R {
    // SAFETY: `install` keeps the machine alive, and no caller holds the borrow across a switch.
    access(unsafe { MACHINE.get().as_mut() }.expect("this function can only be called in a kernel"))
}
