//! The tier in memory, where each key is made once however many threads ask.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use cuprim_host::Result;

use super::Key;

/// What an entry is charged beside its own bytes, so that their number is bounded too.
const OVERHEAD: usize = 4096;

type Cell = OnceLock<Result<(Arc<dyn Any + Send + Sync>, usize)>>;

struct Entry {
    cell: Arc<Cell>,
    last_used: u64,
    /// Zero while it is being made.
    bytes: usize,
}

#[derive(Default)]
struct State {
    entries: HashMap<Key, Entry>,
    clock: u64,
    bytes: usize,
}

/// The lock covers only the table. Nothing is made or dropped under it, so neither delays a hit.
pub(super) struct Memory {
    limit: usize,
    state: Mutex<State>,
}

impl Memory {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn bytes(&self) -> usize {
        self.state().bytes
    }

    /// The value, and whether it was a hit. `make` also gives the value's size. Threads that were
    /// waiting for a failure share it, but it is not remembered.
    pub(super) fn get<T: Send + Sync + 'static>(
        &self,
        key: Key,
        make: impl FnOnce() -> Result<(T, usize)>,
    ) -> Result<(Arc<T>, bool)> {
        let cell = self.touch(key);
        let mut hit = true;
        let made = cell.get_or_init(|| {
            hit = false;
            make().map(|(value, bytes)| (Arc::new(value) as _, bytes))
        });
        if !hit {
            drop(self.settle(key, &cell));
        }
        let value = made.clone()?.0.downcast().expect("a key names its value's type");
        Ok((value, hit))
    }

    fn touch(&self, key: Key) -> Arc<Cell> {
        let mut state = self.state();
        state.clock += 1;
        let last_used = state.clock;
        let entry = state.entries.entry(key);
        let entry = entry.or_insert_with(|| Entry { cell: Arc::default(), last_used, bytes: 0 });
        entry.last_used = last_used;
        entry.cell.clone()
    }

    /// Charges for a cell that has just been filled, and gives what has to go.
    fn settle(&self, key: Key, cell: &Arc<Cell>) -> Vec<Entry> {
        let (state, mut evicted) = (&mut *self.state(), Vec::new());
        match (
            state.entries.get_mut(&key).filter(|entry| Arc::ptr_eq(&entry.cell, cell)),
            cell.get(),
        ) {
            (Some(entry), Some(Ok((_, bytes)))) if bytes + OVERHEAD <= self.limit => {
                entry.bytes = bytes + OVERHEAD;
                state.bytes += entry.bytes;
            }
            (Some(_), _) => evicted.extend(state.entries.remove(&key)),
            (None, _) => {}
        }
        while state.bytes > self.limit {
            let finished = state.entries.iter().filter(|(_, entry)| entry.bytes > 0);
            let oldest = finished.min_by_key(|(_, entry)| entry.last_used).map(|(&key, _)| key);
            let entry = oldest.and_then(|key| state.entries.remove(&key)).expect("a charged entry");
            state.bytes -= entry.bytes;
            evicted.push(entry);
        }
        evicted
    }

    pub(super) fn clear(&self) {
        let old = std::mem::take(&mut *self.state());
        drop(old);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::{Barrier, mpsc};
    use std::thread;

    use cuprim_host::Error;

    use super::*;
    use crate::cache::key;

    fn is_hit(memory: &Memory, name: &str, bytes: usize) -> bool {
        memory.get(key(name), || Ok(((), bytes))).unwrap().1
    }

    #[test]
    fn many_threads_share_one_build() {
        let (memory, builds, start) = (Memory::new(1 << 20), AtomicUsize::new(0), Barrier::new(8));
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    start.wait();
                    let build = || {
                        // Lets the others arrive while the build is under way.
                        (0..100).for_each(|_| thread::yield_now());
                        Ok((builds.fetch_add(1, Ordering::Relaxed), 1))
                    };
                    assert_eq!(*memory.get(key("k"), build).unwrap().0, 0);
                });
            }
        });
        assert_eq!(builds.into_inner(), 1);
    }

    #[test]
    fn a_build_blocks_neither_a_hit_nor_another_build_nor_a_clear() {
        let (memory, (started, building)) = (Memory::new(1 << 20), mpsc::channel());
        let (finish, finished) = mpsc::channel();
        is_hit(&memory, "cached", 1);
        thread::scope(|scope| {
            let slow = move || Ok((started.send(()).map(|()| finished.recv()).is_ok(), 1));
            scope.spawn(|| memory.get(key("slow"), slow));
            building.recv().unwrap();
            assert!(is_hit(&memory, "cached", 1) && !is_hit(&memory, "other", 1));
            memory.clear();
            finish.send(()).unwrap();
        });
        assert_eq!(memory.bytes(), 0);
    }

    #[test]
    fn the_least_recently_used_goes_and_a_giant_is_not_kept() {
        let memory = Memory::new(2 * OVERHEAD);
        let hits = ["a", "b", "a", "c", "a", "b"].map(|name| is_hit(&memory, name, 0));
        assert_eq!(hits, [false, false, true, false, true, false]);
        assert!(!is_hit(&memory, "giant", 1 << 20) && !is_hit(&memory, "giant", 1 << 20));
        assert!(is_hit(&memory, "a", 0) && is_hit(&memory, "b", 0));
        assert_eq!(memory.bytes(), 2 * OVERHEAD);
    }

    #[test]
    fn a_failure_is_not_remembered() {
        let memory = Memory::new(1 << 20);
        assert_eq!(
            memory.get::<()>(key("k"), || Err(Error::CudaDisabled)),
            Err(Error::CudaDisabled)
        );
        assert!(!is_hit(&memory, "k", 0) && is_hit(&memory, "k", 0));
    }
}
