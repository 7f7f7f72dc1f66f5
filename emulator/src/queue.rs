//! Which thread runs next.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A sleep is long next to a switch, so waiters rarely run while a lock's holder has work to do.
const SWITCHES_PER_NANOSECOND: u64 = 16;

/// The threads that can run, and those that are asleep on a clock that ticks once a switch.
pub(crate) struct Queue {
    pub(crate) random: fastrand::Rng,
    ready: Vec<u32>,
    asleep: BinaryHeap<Reverse<(u64, u32)>>,
    now: u64,
}

impl Queue {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            ready: Vec::new(),
            asleep: BinaryHeap::new(),
            now: 0,
        }
    }

    pub(crate) fn wake(&mut self, thread: usize) {
        self.ready.push(thread as u32);
    }

    /// Like the hardware, sleeps for anything up to twice the time asked.
    pub(crate) fn wake_after(&mut self, thread: usize, nanoseconds: u32) {
        let asked = u64::from(nanoseconds.max(32)) * SWITCHES_PER_NANOSECOND;
        self.asleep.push(Reverse((self.now + self.random.u64(..=2 * asked), thread as u32)));
    }

    /// A random ready thread, or `None` if nothing will ever be ready.
    pub(crate) fn next(&mut self) -> Option<usize> {
        self.now += 1;
        while let Some(&Reverse((time, thread))) = self.asleep.peek() {
            if time > self.now && !self.ready.is_empty() {
                break;
            }
            self.now = self.now.max(time);
            self.asleep.pop();
            self.ready.push(thread);
        }
        let count = self.ready.len() as u32;
        (count > 0).then(|| self.ready.swap_remove(self.random.u32(..count) as usize) as usize)
    }
}
