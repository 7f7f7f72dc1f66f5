//! Warp-wide reductions.

use bytemuck::Pod;

use super::{WARP_SIZE, Warp};
use crate::arch::traced;
use crate::ops::Indexed;
use crate::{Combine, Key};

impl Warp<'_> {
    /// Combines every lane's value, in lane order and with a fixed grouping.
    #[inline(always)]
    #[traced(within)]
    pub fn reduce<T: Pod>(&self, value: T, op: impl Combine<T>) -> T {
        self.shuffle(self.reduce_first(value, WARP_SIZE, &op), 0)
    }

    /// The least value that any lane passes, with its index. Of equal values, the one with the
    /// lowest index wins.
    #[inline(always)]
    #[traced(within)]
    pub fn argmin<T: Key>(&self, index: usize, value: T) -> (usize, T) {
        self.reduce(Indexed::new(index, value), Indexed::least).into_pair()
    }

    /// Like [`argmin`](Self::argmin), for the greatest value.
    #[inline(always)]
    #[traced(within)]
    pub fn argmax<T: Key>(&self, index: usize, value: T) -> (usize, T) {
        self.reduce(Indexed::new(index, value), Indexed::greatest).into_pair()
    }

    /// Combines the values of the first `lanes` lanes. Only lane 0 gets the result.
    #[inline(always)]
    pub(crate) fn reduce_first<T: Pod>(
        &self,
        mut value: T,
        lanes: usize,
        op: &impl Combine<T>,
    ) -> T {
        let lanes = lanes.min(self.size()) as u32;
        for level in 0..WARP_SIZE.ilog2() {
            let delta = 1 << level;
            if delta < lanes {
                let above = self.shuffle_down(value, delta as usize);
                // The test also keeps `op` from ever seeing a value twice, which could overflow.
                if self.lane < lanes - delta {
                    value = op.combine(value, above);
                }
            }
        }
        value
    }
}
