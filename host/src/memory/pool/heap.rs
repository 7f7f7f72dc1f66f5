//! A pool's memory, shared out among streams.
//!
//! A free only puts the piece on its stream's list, where that stream's own order makes it safe to
//! reuse. The event that another stream needs is recorded when that stream comes to take it.

use std::collections::BTreeMap;

use super::free_list::{FreeList, Piece, Slabs};
use super::reentry;
use crate::sync::{Mutex, MutexGuard, lock, try_lock};
use crate::{Error, Result};

/// The most that the heap grows by beyond what a request needs.
const LARGEST_STEP: usize = 1 << 30;

/// What the heap needs of a stream.
pub(super) trait Order: Clone {
    fn id(&self) -> u64;
    /// Whether it will ask for no more memory.
    fn is_retired(&self) -> bool;
    /// Holds back its later work until what is now queued on `other` is done.
    fn follow(&self, other: &Self) -> Result<()>;
}

/// Where slabs come from and go to, in the order of the stream that is asking.
pub(super) trait Upstream {
    fn allocate(&self, bytes: usize) -> Result<usize>;
    /// # Safety
    /// The slab came from `allocate`, and its uses are all behind this point in the stream.
    unsafe fn deallocate(&self, slab: Piece);
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    /// The sum of the slabs.
    pub(super) held: usize,
    pub(super) used: usize,
    pub(super) peak: usize,
}

#[derive(Debug)]
struct State<S> {
    lists: BTreeMap<u64, (S, FreeList)>,
    slabs: Slabs,
    totals: Totals,
}

/// Every size is a multiple of `unit`.
#[derive(Debug)]
pub(super) struct Heap<S> {
    state: Mutex<State<S>>,
    /// Held while the slabs change. `state` is not, so the upstream may free memory into the heap.
    resizing: Mutex<()>,
    unit: usize,
    pub(super) maximum: Option<usize>,
}

impl<S: Order> Heap<S> {
    pub(super) fn new(unit: usize, maximum: Option<usize>) -> Self {
        let state =
            State { lists: BTreeMap::new(), slabs: Slabs::new(), totals: Totals::default() };
        Self { state: Mutex::new(state), resizing: Mutex::new(()), unit, maximum }
    }

    pub(super) fn totals(&self) -> Totals {
        lock(&self.state).totals
    }

    #[inline]
    pub(super) fn allocate(&self, bytes: usize, stream: &S, from: &impl Upstream) -> Result<usize> {
        let reused = lock(&self.state).take_own(bytes, stream);
        reused.map_or_else(|| self.allocate_elsewhere(bytes, stream, from), Ok)
    }

    #[inline]
    pub(super) fn free(&self, piece: Piece, stream: &S) {
        let mut state = lock(&self.state);
        state.totals.used -= piece.bytes;
        let (list, slabs) = state.list(stream);
        list.put(piece, slabs);
    }

    /// Adds a slab of exactly this size.
    pub(super) fn reserve(&self, bytes: usize, stream: &S, from: &impl Upstream) -> Result<()> {
        let _alone = self.lock_resizing()?;
        let slab = Piece { address: from.allocate(bytes)?, bytes };
        lock(&self.state).add_slab(slab, 0, stream);
        Ok(())
    }

    /// Gives back the slabs of which nothing is in use.
    pub(super) fn trim(&self, stream: &S, to: &impl Upstream) -> Result<()> {
        let _alone = self.lock_resizing()?;
        lock(&self.state).adopt(stream, |_| true)?;
        self.release_free_slabs(stream, to);
        Ok(())
    }

    /// Empties the heap. The slabs' uses are behind `stream` only if the result is `Ok`.
    pub(super) fn dismantle(&self, stream: &S) -> (Result<()>, Slabs) {
        let mut state = lock(&self.state);
        (state.adopt(stream, |_| true), std::mem::take(&mut state.slabs))
    }

    fn lock_resizing(&self) -> Result<MutexGuard<'_, ()>> {
        if reentry::may_wait() {
            Ok(lock(&self.resizing))
        } else {
            try_lock(&self.resizing).ok_or(Error::RetryNotOutermost)
        }
    }

    #[cold]
    fn allocate_elsewhere(&self, bytes: usize, stream: &S, from: &impl Upstream) -> Result<usize> {
        let _alone = self.lock_resizing()?;
        let mut state = lock(&self.state);
        let in_use = state.totals.used;
        if let Some(limit) = self.maximum.filter(|&limit| bytes > limit - in_use) {
            return Err(Error::MemoryLimit { requested: bytes, limit, in_use });
        }
        if let Some(address) = state.take_any(bytes, stream)? {
            return Ok(address);
        }
        drop(state);
        match self.grow(bytes, stream, from) {
            Err(error) if error.is_out_of_memory() => {
                // Memory may have come back meanwhile, and slabs that are too small can make room.
                let reused = lock(&self.state).take_any(bytes, stream)?;
                match reused {
                    Some(address) => Ok(address),
                    None if self.release_free_slabs(stream, from) => self.grow(bytes, stream, from),
                    None => Err(error),
                }
            }
            grown => grown,
        }
    }

    /// Doubles, or takes half of the room under the maximum, and asks for less if that is refused.
    fn grow(&self, bytes: usize, stream: &S, from: &impl Upstream) -> Result<usize> {
        let held = self.totals().held;
        let room = self.maximum.map(|maximum| maximum - held);
        if room.is_some_and(|room| bytes > room) {
            return Err(Error::OutOfMemory { requested: bytes });
        }
        let mut step = room.map_or(held, |room| room / 2).min(LARGEST_STEP);
        loop {
            let size = step.next_multiple_of(self.unit).max(bytes);
            match from.allocate(size) {
                Ok(address) => {
                    lock(&self.state).add_slab(Piece { address, bytes: size }, bytes, stream);
                    return Ok(address);
                }
                Err(error) if error.is_out_of_memory() && size > bytes => step = size / 2,
                Err(error) => return Err(error),
            }
        }
    }

    /// Whether there were any on the stream's list.
    fn release_free_slabs(&self, stream: &S, to: &impl Upstream) -> bool {
        let released = lock(&self.state).take_free_slabs(stream);
        // SAFETY: they were on the stream's list, so their uses are behind it.
        released.iter().for_each(|&slab| unsafe { to.deallocate(slab) });
        !released.is_empty()
    }
}

impl<S: Order> State<S> {
    #[inline]
    fn list(&mut self, stream: &S) -> (&mut FreeList, &Slabs) {
        let fresh = || (stream.clone(), FreeList::default());
        (&mut self.lists.entry(stream.id()).or_insert_with(fresh).1, &self.slabs)
    }

    #[inline]
    fn count_used(&mut self, bytes: usize) {
        self.totals.used += bytes;
        self.totals.peak = self.totals.peak.max(self.totals.used);
    }

    #[inline]
    fn take_own(&mut self, bytes: usize, stream: &S) -> Option<usize> {
        let (list, slabs) = self.list(stream);
        list.take(bytes, slabs).inspect(|_| self.count_used(bytes))
    }

    /// Takes no more from a live stream than it must, so that each comes to hold what it needs and
    /// they stop waiting for one another. With `None`, all free memory is on this stream's list.
    fn take_any(&mut self, bytes: usize, stream: &S) -> Result<Option<usize>> {
        self.adopt(stream, S::is_retired)?;
        if let Some(address) = self.take_own(bytes, stream) {
            return Ok(Some(address));
        }
        for (owner, list) in self.lists.values_mut() {
            if let Some(address) = list.take(bytes, &self.slabs) {
                let give_back = |_: &_| list.merge(Piece { address, bytes }, &self.slabs);
                stream.follow(owner).inspect_err(give_back)?;
                self.count_used(bytes);
                return Ok(Some(address));
            }
        }
        // Neighbours on different lists may add up to enough.
        self.adopt(stream, |_| true)?;
        Ok(self.take_own(bytes, stream))
    }

    /// Moves the chosen streams' lists onto this one's.
    fn adopt(&mut self, stream: &S, chosen: impl Fn(&S) -> bool) -> Result<()> {
        let others = self.lists.values().map(|(owner, _)| owner);
        let others: Vec<S> =
            others.filter(|owner| owner.id() != stream.id() && chosen(owner)).cloned().collect();
        for owner in others {
            if !self.list(&owner).0.is_empty() {
                stream.follow(&owner)?;
            }
            if let Some((_, theirs)) = self.lists.remove(&owner.id()) {
                let (list, slabs) = self.list(stream);
                list.absorb(theirs, slabs);
            }
        }
        Ok(())
    }

    /// The first `used` bytes go straight to the caller.
    fn add_slab(&mut self, Piece { address, bytes }: Piece, used: usize, stream: &S) {
        self.slabs.insert(address, bytes);
        self.totals.held += bytes;
        self.count_used(used);
        if bytes > used {
            let (list, slabs) = self.list(stream);
            list.merge(Piece { address: address + used, bytes: bytes - used }, slabs);
        }
    }

    fn take_free_slabs(&mut self, stream: &S) -> Vec<Piece> {
        let (list, slabs) = self.list(stream);
        let all = slabs.iter().map(|(&address, &bytes)| Piece { address, bytes });
        let free: Vec<_> = all.filter(|&slab| list.take_whole(slab, slabs)).collect();
        for slab in &free {
            self.slabs.remove(&slab.address);
            self.totals.held -= slab.bytes;
        }
        free
    }
}
