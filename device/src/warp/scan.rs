//! Warp-wide prefix scans.

use bytemuck::Pod;

use super::{WARP_SIZE, Warp};
use crate::Combine;
use crate::arch::traced;

impl Warp<'_> {
    /// Gives each lane the values of the lanes up to its own, combined in order.
    #[inline(always)]
    #[traced(within)]
    pub fn inclusive_scan<T: Pod>(&self, value: T, op: impl Combine<T>) -> T {
        self.scan_first(value, WARP_SIZE, &op)
    }

    /// Gives each lane `initial` and the values of the lanes below it, combined in order.
    #[inline(always)]
    #[traced(within)]
    pub fn exclusive_scan<T: Pod>(&self, value: T, initial: T, op: impl Combine<T>) -> T {
        let before = self.shuffle_up(self.scan_first(value, WARP_SIZE, &op), 1);
        if self.lane() == 0 { initial } else { op.combine(initial, before) }
    }

    /// An inclusive scan of the first `lanes` lanes. `op` never sees the others' values.
    #[inline(always)]
    pub(crate) fn scan_first<T: Pod>(&self, mut value: T, lanes: usize, op: &impl Combine<T>) -> T {
        for level in 0..WARP_SIZE.ilog2() {
            let below = self.shuffle_up(value, 1 << level);
            if (1 << level..lanes as u32).contains(&self.lane) {
                value = op.combine(below, value);
            }
        }
        value
    }
}
