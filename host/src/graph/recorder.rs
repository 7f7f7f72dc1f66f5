//! Writing work down during a capture.
//!
//! The driver's own stream capture is not used, since it fails whenever another thread waits for
//! the device, frees pinned memory or unloads code. Here the driver sees nothing until the end.

use std::collections::BTreeMap;

use crate::backend::Step;
use crate::buffer::{Allocation, Use};
use crate::sync::{Mutex, MutexGuard, lock};
use crate::{Device, Result};

#[derive(Default)]
pub(crate) struct Recording {
    pub(super) steps: Vec<Step>,
    /// Each allocation that a step uses, and whether any step writes it.
    pub(super) memory: BTreeMap<usize, (Allocation, bool)>,
    ended: bool,
}

impl Recording {
    /// Adds the step, if it has any work. A failure changes nothing.
    pub(crate) fn add(
        &mut self,
        device: &Device,
        uses: &[Option<Use>],
        step: Option<Step>,
    ) -> Result<()> {
        let check = |used: &Use| device.require_same(used.allocation.stream().device(), "buffer");
        uses.iter().flatten().try_for_each(check)?;
        for &Use { allocation, writes } in uses.iter().flatten() {
            let held = || (allocation.share_with_graph(), false);
            self.memory.entry(allocation.id()).or_insert_with(held).1 |= writes;
        }
        self.steps.extend(step);
        Ok(())
    }
}

/// Holds a recording until its capture ends.
#[derive(Default)]
pub(crate) struct Recorder(Mutex<Recording>);

impl Recorder {
    /// `None` once the capture has ended.
    pub(crate) fn open(&self) -> Option<MutexGuard<'_, Recording>> {
        Some(lock(&self.0)).filter(|recording| !recording.ended)
    }

    pub(super) fn end(&self) -> Recording {
        std::mem::replace(&mut lock(&self.0), Recording { ended: true, ..Recording::default() })
    }
}
