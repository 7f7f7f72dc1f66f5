//! The calling thread's warp: shuffles, votes and collectives.

mod list;
mod reduce;
mod scan;
mod sort;

use core::marker::PhantomData;

use bytemuck::Pod;
pub use list::WarpList;

use crate::arch::{self, Lane, traced};

/// The lanes in a full warp.
pub const WARP_SIZE: usize = 32;

/// A thread's handle on its warp, from [`Block::warp`](crate::Block::warp).
///
/// Every lane of the warp calls each collective, and every lane gets the result. The last warp of
/// a block may be short. A shuffle from a lane that does not exist gives the caller its own value.
///
/// ```
/// # use cuprim_device::prelude::*;
/// #[kernel(block = 4)]
/// fn arrivals(block: &mut Block, times: Global<f32>) {
///     let warp = block.warp();
///     times.set(warp.lane(), warp.exclusive_scan(times.get(warp.lane()), 8.0, Sum));
/// }
///
/// let stream = cuprim::Device::emulated().stream()?;
/// let mut times = stream.upload(&[0.5, 1.0, 2.0, 1.0])?;
/// stream.launch(arrivals, cuprim::Grid(1), (&mut times,))?;
/// assert_eq!(stream.download(&times)?, [8.0, 8.5, 9.5, 11.5]);
/// # Ok::<(), cuprim::Error>(())
/// ```
#[derive(Debug)]
pub struct Warp<'a> {
    lane: u32,
    size: u32,
    marker: PhantomData<(&'a mut (), *mut ())>,
}

impl Warp<'_> {
    #[inline(always)]
    pub(crate) fn new(lane: u32, size: u32) -> Self {
        Self { lane, size, marker: PhantomData }
    }

    /// This thread's lane.
    #[inline(always)]
    pub fn lane(&self) -> usize {
        self.lane as usize
    }

    /// The number of lanes.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// A bit for each lane.
    #[inline(always)]
    pub fn mask(&self) -> u32 {
        u32::MAX >> (32 - self.size)
    }

    /// A bit for each lane below this one.
    #[inline(always)]
    pub fn lanes_below(&self) -> u32 {
        (1 << self.lane) - 1
    }

    /// Waits for the whole warp. Afterwards each lane sees what the others wrote before.
    #[inline(always)]
    #[traced]
    pub fn sync(&self) {
        arch::sync_warp(self.mask());
    }

    /// The value that lane `source` passes. With one `source` in every lane, this is a broadcast.
    #[inline(always)]
    #[traced]
    pub fn shuffle<T: Pod>(&self, value: T, source: usize) -> T {
        let source = if source < self.size() { source as u32 } else { self.lane };
        arch::shuffle(self.mask(), value, Lane::Index(source))
    }

    /// The value from `delta` lanes below.
    #[inline(always)]
    #[traced]
    pub fn shuffle_up<T: Pod>(&self, value: T, delta: usize) -> T {
        arch::shuffle(self.mask(), value, Lane::Up(within_warp(delta)))
    }

    /// The value from `delta` lanes above.
    #[inline(always)]
    #[traced]
    pub fn shuffle_down<T: Pod>(&self, value: T, delta: usize) -> T {
        let delta = within_warp(delta);
        let exists = self.size == 32 || self.lane + delta < self.size;
        arch::shuffle(self.mask(), value, Lane::Down(if exists { delta } else { 0 }))
    }

    /// The value from the lane whose number differs in `bits`.
    #[inline(always)]
    #[traced]
    pub fn shuffle_xor<T: Pod>(&self, value: T, bits: usize) -> T {
        let bits = within_warp(bits);
        let exists = self.size == 32 || self.lane ^ bits < self.size;
        arch::shuffle(self.mask(), value, Lane::Xor(if exists { bits } else { 0 }))
    }

    /// A bit for each lane that votes true.
    #[inline(always)]
    #[traced]
    pub fn ballot(&self, vote: bool) -> u32 {
        arch::ballot(self.mask(), vote)
    }

    /// Whether any lane votes true.
    #[inline(always)]
    #[traced]
    pub fn any(&self, vote: bool) -> bool {
        self.ballot(vote) != 0
    }

    /// Whether every lane votes true.
    #[inline(always)]
    #[traced]
    pub fn all(&self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// A bit for each lane that passes the same value as this one.
    #[inline(always)]
    #[traced]
    pub fn match_any(&self, value: u64) -> u32 {
        arch::match_any(self.mask(), value)
    }
}

/// The hardware takes a distance modulo 32; one that large should reach no lane at all.
#[inline(always)]
fn within_warp(distance: usize) -> u32 {
    if distance < WARP_SIZE { distance as u32 } else { 0 }
}
