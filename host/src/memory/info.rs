//! The memory query.

use super::MemoryResource;
use crate::Result;

/// One resource's own accounts, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Allocated through it and not yet given back.
    pub used: usize,
    /// The most that `used` has been.
    pub peak: usize,
    /// The most that it lets `used` be.
    pub limit: Option<usize>,
    /// Taken from its upstream or the device, and ready to hand out.
    pub cached: usize,
}

impl Usage {
    /// Accounts with no limit and no cache.
    pub fn new(used: usize, peak: usize) -> Self {
        Self { used, peak, limit: None, cached: 0 }
    }
}

/// The state of a whole stack of resources, in bytes.
///
/// `limit`, `used` and `peak` are those of the limit with the least room left, or with no limit, of
/// the outermost resource that keeps accounts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// All of the device's memory.
    pub capacity: usize,
    /// The limit, if the stack has one.
    pub limit: Option<usize>,
    /// In use now.
    pub used: usize,
    /// The most that has been in use.
    pub peak: usize,
    /// What could still be allocated, given every limit and the device's free memory. Fragmentation
    /// and other processes can make it less.
    pub left: usize,
}

impl MemoryInfo {
    /// Looks through `resource` and everything upstream of it.
    pub fn of(resource: &dyn MemoryResource) -> Result<Self> {
        let stack: Vec<Usage> = std::iter::successors(Some(resource), |layer| layer.upstream())
            .filter_map(|layer| layer.usage().transpose())
            .collect::<Result<_>>()?;
        let room = |usage: &Usage| {
            usage.limit.map_or(usize::MAX, |limit| limit.saturating_sub(usage.used))
        };
        let device = resource.device();
        let left = stack.iter().rfold(device.backend().free_memory()?, |below, usage| {
            below.saturating_add(usage.cached).min(room(usage))
        });
        let tightest = stack.iter().copied().min_by_key(room).unwrap_or(Usage::new(0, 0));
        let Usage { used, peak, limit, .. } = tightest;
        Ok(Self { capacity: device.limits().memory, limit, used, peak, left })
    }
}
