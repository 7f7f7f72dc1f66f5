//! Keeping the least cost with its payload.

use core::sync::atomic::Ordering;

use bytemuck::{Pod, Zeroable};

use super::word::Word;
use super::{LockSpace, Mutex};
use crate::arch::traced;
use crate::space::{InGlobal, InShared};
use crate::{Block, Element, Key, arch};

/// A [`Best`] in shared memory, for one block.
pub type BlockBest<K, V> = Best<K, V, InShared>;

/// The offer that a [`Best`] has kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Winner<K, V> {
    /// Its cost, with the bits that were offered.
    pub cost: K,
    /// Its tie-break.
    pub id: u64,
    /// What came with it.
    pub payload: V,
}

/// The least cost offered so far, with its payload.
///
/// Costs compare in [`Key`]'s order, and of equal costs the lowest id wins. As long as ids differ,
/// the result does not depend on which thread came first. Most offers lose to one load and never
/// touch the lock. The host sees an `Option<Winner>`, and resets it by writing `None`.
///
/// ```
/// # use cuprim_device::prelude::*;
/// #[kernel]
/// fn cheapest(block: &mut Block, costs: &[f64], moves: &[[u32; 2]], best: &Best<f64, [u32; 2]>) {
///     for i in block.grid_indices(costs.len()) {
///         best.offer(block, costs[i], i as u64, moves[i]);
///     }
/// }
///
/// let stream = cuprim::Device::emulated().stream()?;
/// let costs = stream.upload(&[4.0, 1.5, 1.5])?;
/// let (moves, mut best) = (stream.upload(&[[0, 1], [0, 2], [1, 2]])?, stream.best()?);
/// stream.launch(cheapest, cuprim::Grid(2).block(2), (&costs, &moves, &mut best))?;
/// assert_eq!(stream.get(&best)?.map(|winner| winner.payload), Some([0, 2]));
/// # Ok::<(), cuprim::Error>(())
/// ```
#[derive(Debug)]
#[repr(C)]
pub struct Best<K: Key, V: Pod, S = InGlobal> {
    /// The highest score offered, whether or not it has been stored yet.
    gate: Word<S>,
    /// The stored offer's standing, readable without the lock.
    score: Word<S>,
    seniority: Word<S>,
    stored: Mutex<Stored<K, V>, S>,
}

super::referent!(Best, K: Key, V: Pod);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Stored<K, V> {
    filled: u64,
    id: u64,
    cost: K,
    payload: V,
}

impl<K: Key, V: Pod> core::fmt::Debug for Stored<K, V> {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        formatter.debug_struct("Stored").finish_non_exhaustive()
    }
}

impl<K: Key, V: Pod> Stored<K, V> {
    #[inline(always)]
    fn new(Winner { cost, id, payload }: Winner<K, V>) -> Self {
        Self { filled: 1, id, cost, payload }
    }

    #[inline(always)]
    fn winner(self) -> Option<Winner<K, V>> {
        (self.filled != 0).then_some(Winner { cost: self.cost, id: self.id, payload: self.payload })
    }
}

/// An offer's score and seniority. Higher is better, so that zeroed memory beats nothing.
#[inline(always)]
fn standing<K: Key>(cost: K, id: u64) -> (u64, u64) {
    (!cost.ascending(), !id)
}

/// The lanes among `lanes` that pass the greatest value.
#[inline(always)]
fn greatest(lanes: u32, value: u64) -> u32 {
    let (high, low) = ((value >> 32) as u32, value as u32);
    let leads = high == arch::warp_max(lanes, high);
    let best_low = arch::warp_max(lanes, if leads { low } else { 0 });
    arch::ballot(lanes, leads && low == best_low)
}

impl<K: Key, V: Pod, S: LockSpace> Best<K, V, S> {
    /// Keeps this offer if it is the best so far, and says whether it did. Any set of threads may
    /// call this.
    #[inline(always)]
    #[traced(within)]
    pub fn offer(&self, block: &Block, cost: K, id: u64, payload: V) -> bool {
        if !self.could_win(cost) {
            return false;
        }
        let (score, seniority) = standing(cost, id);
        // One lane speaks for all that arrive together, so an empty cell is not mobbed.
        let me = 1 << block.lane();
        let rivals = arch::match_any(arch::active_mask::<Self>(), self.gate.address() as u64);
        let tied = greatest(rivals, score);
        if tied & me == 0 || (tied != me && greatest(tied, seniority) & me == 0) {
            return false;
        }
        if self.gate.atomic().fetch_max(score) > score {
            return false;
        }
        // Trying rather than queueing lets an offer leave as soon as it is beaten.
        loop {
            if let Some(mut stored) = self.stored.try_lock(block) {
                let wins = stored
                    .winner()
                    .is_none_or(|old| (score, seniority) > standing(old.cost, old.id));
                if wins {
                    *stored = Stored::new(Winner { cost, id, payload });
                    self.seniority.atomic().store(seniority);
                    self.score.atomic().ordered(Ordering::Release).store(score);
                }
                return wins;
            }
            arch::sleep(100);
            // A seniority newer than the score belongs to an offer that is better still.
            let stored_score = self.score.atomic::<u64>().ordered(Ordering::Acquire).load();
            let stored = (stored_score, self.seniority.atomic::<u64>().load());
            if stored > (score, seniority) || !self.could_win(cost) {
                return false;
            }
        }
    }

    /// False if something strictly cheaper has been offered: a cheap test to make before building
    /// a payload, or to prune a search.
    #[inline(always)]
    #[traced(within)]
    pub fn could_win(&self, cost: K) -> bool {
        standing(cost, 0).0 >= self.gate.atomic().load()
    }

    /// The best offer that has been stored so far.
    #[inline(always)]
    #[traced(within)]
    pub fn get(&self, block: &Block) -> Option<Winner<K, V>> {
        self.stored.lock(block).winner()
    }
}

// SAFETY: any bits are valid for every field, and zeros are the empty cell.
unsafe impl<K: Key, V: Pod> Element for Best<K, V> {
    type Value = Option<Winner<K, V>>;

    fn set_value(&mut self, winner: Self::Value) {
        let Some(winner) = winner else { return };
        let (score, seniority) = standing(winner.cost, winner.id);
        self.gate.set(score);
        self.score.set(score);
        self.seniority.set(seniority);
        self.stored.set_value(Stored::new(winner));
    }

    fn into_value(self) -> Self::Value {
        self.stored.into_value().winner()
    }
}
