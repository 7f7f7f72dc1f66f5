//! The checks on one access: its bounds, whether it races, and whether it reads what was written.

use std::ops::Range;

use super::progress::Effect;
use super::regions::Region;
use super::shadow::{Access, Kind};
use super::{Checker, Step, Suspicion};
use crate::finding::Checked;
use crate::memory::{Atomic, Parameter};
use crate::site::same;
use crate::{Bug, Finding};

/// How many more accesses a launch makes after an unwritten read, in case one of them is the write
/// that the read should have waited for. A race says more than an unwritten read does.
const GRACE: u32 = 1 << 16;

fn verb(kind: Kind) -> &'static str {
    match kind {
        Kind::Read => "reads it",
        Kind::Write => "writes it",
        Kind::Atomic { writes: false, block_scope: false } => "reads it atomically",
        Kind::Atomic { writes: true, block_scope: false } => "writes it atomically",
        Kind::Atomic { writes: false, block_scope: true } => "reads it atomically at block scope",
        Kind::Atomic { writes: true, block_scope: true } => "writes it atomically at block scope",
    }
}

impl Checker {
    pub(crate) fn load(&mut self, step: Step, bytes: Range<usize>, ignorable: bool) -> Checked {
        let region = self.locate(step, &bytes, "reads them")?;
        self.progress.read(step, bytes.start);
        self.access(step, region, bytes, Kind::Read, !ignorable)
    }

    /// # Safety
    /// As for [`crate::memory::store`].
    pub(crate) unsafe fn store(&mut self, step: Step, address: usize, value: &[u8]) -> Checked {
        let bytes = address..address + value.len();
        let region = self.locate(step, &bytes, "writes them")?;
        // SAFETY: the caller's promise, now that the bytes are known to be in bounds.
        let old: &[u8] = unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address), value.len())
        };
        if old != value {
            self.progress.advance();
        }
        self.access(step, region, bytes, Kind::Write, false)
    }

    pub(crate) fn approach(&mut self, step: Step, word: Range<usize>) -> Checked {
        self.locate(step, &word, "accesses them atomically").map(drop)
    }

    pub(crate) fn atomic(
        &mut self,
        step: Step,
        word: Range<usize>,
        mut operation: Atomic,
    ) -> Checked {
        let (region, address) = (self.locate(step, &word, "accesses them atomically")?, word.start);
        operation.block_scope |= matches!(region, Region::Shared(_));
        let Atomic { reads, writes, changes, block_scope, .. } = operation;
        if reads {
            self.order.read(step.me, address, operation);
        }
        self.access(step, region, word, Kind::Atomic { writes, block_scope }, reads)?;
        if writes {
            self.order.write(step.me, address, operation);
        }
        let effect = if changes {
            Effect::Changed
        } else if reads {
            Effect::Polled
        } else {
            Effect::None
        };
        self.progress.atomic(step, address, effect);
        Ok(())
    }

    pub(crate) fn borrow(&mut self, step: Step, bytes: Range<usize>, kind: Kind) -> Checked {
        if bytes.is_empty() {
            return Ok(());
        }
        let region = self.locate(step, &bytes, "borrows them")?;
        if kind.writes() {
            self.progress.advance();
        }
        self.access(step, region, bytes, kind, false)
    }

    pub(crate) fn will_read(&mut self, step: Step, bytes: Range<usize>) -> Checked {
        // Every thread of a warp, and often of the launch, announces the same bytes.
        if bytes.is_empty() || !step.me.who.rank.is_multiple_of(32) || bytes == self.announced {
            return Ok(());
        }
        let region = self.locate(step, &bytes, "reads them")?;
        self.announced = bytes.clone();
        self.unwritten(step, region, bytes).map_or(Ok(()), |suspicion| Err(suspicion.finding))
    }

    pub(crate) fn bind(
        &mut self,
        step: Step,
        bytes: Range<usize>,
        parameter: Parameter,
    ) -> Checked {
        // Every thread binds the same parameters, and none runs its body before the first is done.
        if *self.binder.get_or_insert(step.me.who) != step.me.who || bytes.is_empty() {
            return Ok(());
        }
        let region = self.regions.bind(step.me.seat, bytes.clone(), parameter);
        if parameter.read_only {
            self.touch(step, region, bytes.clone(), false);
        }
        match self.regions.buffer(region) {
            Some(buffer) if !parameter.read_only => buffer.offer_for_writing(),
            Some(buffer) if buffer.is_untouched(bytes.clone()) => {
                let name = self.regions.name(region, bytes.start);
                let summary =
                    format!("nothing has written {name}, or any other part of its buffer");
                let witness = step.witness("takes it as an input");
                return Err(step.roster.finding(Bug::UnwrittenRead, summary, vec![witness]));
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn adopt(&mut self, step: Step, bytes: Range<usize>) -> Checked {
        const ACTION: &str = "makes a span of them";
        if !bytes.is_empty() {
            let region = self.locate(step, &bytes, ACTION)?;
            self.regions.buffer(region).ok_or_else(|| self.stray(step, &bytes, ACTION))?;
        }
        Ok(())
    }

    /// What goes through a raw pointer is not seen, so all of the span may have been written.
    pub(crate) fn expose(&mut self, step: Step, bytes: Range<usize>) -> Checked {
        if bytes.is_empty() {
            return Ok(());
        }
        let region = self.locate(step, &bytes, "takes a pointer to them")?;
        let exposed = &mut self.exposed[step.me.thread];
        exposed.retain(|&(earlier, _)| earlier != region);
        exposed.push((region, step.site));
        self.regions.written(region).inspect(|written| written.set(bytes));
        Ok(())
    }

    /// No other thread has run since the guards were last looked at, so this one broke any that is.
    pub(super) fn check_guards(&self, step: Step) -> Checked {
        for &(region, site) in &self.exposed[step.me.thread] {
            if let Some(address) = self.regions.broken_guard(region) {
                let summary =
                    format!("a raw pointer strayed to {}", self.regions.name(region, address));
                let witness =
                    Step { site, ..step }.witness("wrote it through the pointer that it took");
                return Err(step.roster.finding(Bug::OutOfBounds, summary, vec![witness]));
            }
        }
        Ok(())
    }

    #[inline]
    fn locate(&mut self, step: Step, bytes: &Range<usize>, action: &str) -> Checked<Region> {
        self.regions.find(step.me.seat, bytes).ok_or_else(|| self.stray(step, bytes, action))
    }

    #[cold]
    fn stray(&self, step: Step, bytes: &Range<usize>, action: &str) -> Box<Finding> {
        let summary = self.regions.name_stray(step.me.seat, bytes);
        step.roster.finding(Bug::OutOfBounds, summary, vec![step.witness(action)])
    }

    fn touch(&mut self, step: Step, region: Region, bytes: Range<usize>, writes: bool) {
        if let Region::Loan(index) = region {
            self.regions.loans[index].touch(bytes, writes, step.me.who, step.site);
        }
    }

    fn access(
        &mut self,
        step: Step,
        region: Region,
        bytes: Range<usize>,
        kind: Kind,
        uses_value: bool,
    ) -> Checked {
        let shadow = match region {
            Region::Foreign => return Ok(()),
            Region::Shared(seat) => &mut self.shared_shadows[seat],
            Region::Loan(_) => &mut self.global_shadow,
        };
        let (order, new) = (&self.order, Access::new(step.me.who, kind, self.order.now, step.site));
        let raced =
            shadow.record(bytes.clone(), new, |old| order.precedes(old.who(), old.time, step.me));
        if let Err((address, rival)) = raced {
            self.suspicion.take_if(|suspicion| {
                same(suspicion.site, rival.site) || same(suspicion.site, new.site)
            });
            return Err(self.race(step, self.regions.name(region, address), rival, new));
        }
        if let Some(suspicion) = &mut self.suspicion {
            suspicion.grace =
                suspicion.grace.checked_sub(1).ok_or_else(|| suspicion.finding.clone())?;
        } else if uses_value {
            self.suspicion = self.unwritten(step, region, bytes.clone());
        }
        if kind.writes() {
            self.regions.written(region).inspect(|written| written.set(bytes.clone()));
        }
        self.touch(step, region, bytes, kind.writes());
        Ok(())
    }

    #[inline]
    fn unwritten(&self, step: Step, region: Region, bytes: Range<usize>) -> Option<Suspicion> {
        let address = self.regions.written(region)?.first_unwritten(bytes)?;
        let summary = format!("nothing has written {}", self.regions.name(region, address));
        let finding =
            step.roster.finding(Bug::UnwrittenRead, summary, vec![step.witness("reads it")]);
        Some(Suspicion { finding, site: step.site, grace: GRACE })
    }

    #[cold]
    fn race(&self, step: Step, name: String, old: Access, new: Access) -> Box<Finding> {
        let apart = old.who().block != new.who().block;
        let hint = if old.kind.is_atomic() && new.kind.is_atomic() {
            "; block scope is not atomic between blocks"
        } else if apart && self.holds_block_lock(step) {
            "; a block lock does not exclude other blocks"
        } else {
            ""
        };
        let witness = |access: Access| {
            step.roster.witness(access.who(), verb(access.kind), Some(access.site))
        };
        let summary = format!("nothing orders two accesses to {name}{hint}");
        step.roster.finding(Bug::DataRace, summary, vec![witness(old), witness(new)])
    }

    fn holds_block_lock(&self, step: Step) -> bool {
        self.progress.locks_of(step.me.who).any(|lock| self.regions.is_shared(step.me.seat, lock))
    }
}
