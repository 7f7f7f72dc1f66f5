//! What an emulated thread can ask for. Each function panics outside a kernel.

use crate::machine::{self, Machine, coordinates};
use crate::warp::{Operation, Request};

/// Runs `arrange`, which says when this thread is to wake, and switches away until then.
fn suspend(arrange: impl FnOnce(&mut Machine)) -> u32 {
    let yielder = machine::with(|machine| {
        arrange(machine);
        machine.thread().yielder
    });
    // SAFETY: the yielder belongs to the fiber that is running, and lives as long as it does.
    unsafe { &*yielder }.suspend(());
    machine::with(|machine| machine.thread().reply)
}

fn meet(operation: Operation, mask: u32, value: u64) -> u32 {
    suspend(|machine| {
        machine.arrive_at_meeting(operation, mask, Request { value, ..Request::NONE })
    })
}

/// Lets any other thread run.
pub fn yield_now() {
    // A guard that unlocks while its thread unwinds must not hand control to another fiber.
    if !std::thread::panicking() || machine::with(|machine| machine.launched_in_panic) {
        suspend(|machine| machine.queue.wake(machine.current));
    }
}

/// Counts a memory access, and switches threads after a random number of them.
#[inline]
pub fn step() {
    let spent = machine::with(|machine| {
        machine.steps_left = machine.steps_left.saturating_sub(1);
        machine.steps_left == 0
    });
    if spent {
        yield_now();
    }
}

/// `nanosleep`, on the emulator's own clock.
pub fn sleep(nanoseconds: u32) {
    suspend(|machine| machine.queue.wake_after(machine.current, nanoseconds));
}

/// `threadIdx`.
pub fn thread_index() -> [u32; 3] {
    machine::with(|machine| coordinates(machine.thread().rank as u64, machine.launch.block))
}

/// `blockDim`.
pub fn block_dim() -> [u32; 3] {
    machine::with(|machine| machine.launch.block)
}

/// `blockIdx`.
#[inline]
pub fn block_index() -> [u32; 3] {
    machine::with(|machine| machine.seat().index)
}

/// `gridDim`.
#[inline]
pub fn grid_dim() -> [u32; 3] {
    machine::with(|machine| machine.launch.grid)
}

/// This thread's lane.
pub fn lane() -> u32 {
    machine::with(|machine| machine.lane() as u32)
}

/// The exposed address of the block's shared memory, aligned to 128 bytes.
pub fn shared_base() -> usize {
    machine::with(|machine| machine.seat().shared_base)
}

/// Waits for the block, and counts the threads that vote true.
pub fn barrier_count(vote: bool) -> u32 {
    suspend(|machine| machine.arrive_at_barrier(vote))
}

/// The lanes that happen to reach `site` at about the same time.
pub fn active_mask(site: &'static str) -> u32 {
    let mut first = false;
    suspend(|machine| first = machine.join_gathering(site));
    machine::with(|machine| {
        if first {
            machine.end_gathering(site);
        }
        machine.thread().reply
    })
}

/// Waits for the lanes in `mask`.
pub fn sync_warp(mask: u32) {
    meet(Operation::Sync, mask, 0);
}

/// The lanes in `mask` that vote true.
#[inline]
pub fn ballot(mask: u32, vote: bool) -> u32 {
    if mask.is_power_of_two() {
        return if vote { mask } else { 0 };
    }
    meet(Operation::Ballot, mask, vote.into())
}

/// The lanes in `mask` that pass the same value.
pub fn match_any(mask: u32, value: u64) -> u32 {
    meet(Operation::Match, mask, value)
}

/// The greatest value that a lane in `mask` passes.
pub fn warp_max(mask: u32, value: u32) -> u32 {
    meet(Operation::Max, mask, value.into())
}

/// Fills `received` with what lane `source` offered, or with `offered` if that lane is absent.
pub fn shuffle(mask: u32, offered: &[u8], source: u32, received: &mut [u8]) {
    assert_eq!(offered.len(), received.len());
    let operation = Operation::Shuffle { bytes: offered.len() };
    let request = Request {
        value: (source % 32).into(),
        offered: offered.as_ptr(),
        received: received.as_mut_ptr(),
    };
    suspend(|machine| machine.arrive_at_meeting(operation, mask, request));
}
