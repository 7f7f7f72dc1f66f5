//! The checker of one launch. It is told what each thread does, and stops the launch at a bug.

mod accesses;
mod address_map;
mod clock;
mod convergence;
mod order;
mod progress;
mod regions;
mod shadow;
mod stall;

use std::ops::Range;

pub(crate) use shadow::Kind;

use self::order::Order;
use self::progress::Progress;
use self::regions::{Region, Regions};
use self::shadow::Shadow;
use crate::finding::Checked;
use crate::ledger::{Use, User};
use crate::machine::{Machine, Me};
use crate::memory::LockEvent;
use crate::roster::{Roster, Who};
use crate::site::Site;
use crate::{Checks, Finding, Launch, Stop, Witness};

/// The thread that is being checked, and the line that it is at.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    me: Me,
    site: Site,
    roster: &'a Roster,
}

impl Step<'_> {
    fn witness(self, action: &str) -> Witness {
        self.roster.witness(self.me.who, action, Some(self.site))
    }
}

/// An unwritten read, which may yet turn out to be on a line that races.
struct Suspicion {
    finding: Box<Finding>,
    site: Site,
    grace: u32,
}

pub(crate) struct Checker {
    stream: usize,
    order: Order,
    regions: Regions,
    global_shadow: Shadow,
    shared_shadows: Vec<Shadow>,
    progress: Progress,
    /// The regions into which each thread has a raw pointer.
    exposed: Vec<Vec<(Region, Site)>>,
    /// The thread whose parameters stand for every thread's.
    binder: Option<Who>,
    /// The last bytes that were announced as about to be read.
    announced: Range<usize>,
    suspicion: Option<Suspicion>,
    /// How many reviews the idle steps so far have called for.
    reviews: u64,
    /// A stall that was met by starting the blocks that had been kept back.
    stalled: Option<Box<Finding>>,
}

impl Checker {
    pub(crate) fn new(launch: &Launch, checks: Checks, seats: usize) -> Self {
        let threads = seats * launch.block_size();
        Self {
            stream: checks.stream,
            order: Order::new(launch.block_count(), seats, threads),
            regions: Regions::new(checks.ledger, seats),
            global_shadow: Shadow::default(),
            shared_shadows: std::iter::repeat_with(Shadow::default).take(seats).collect(),
            progress: Progress::new(checks.patience, seats, threads),
            exposed: vec![Vec::new(); threads],
            binder: None,
            announced: 0..0,
            suspicion: None,
            reviews: 0,
            stalled: None,
        }
    }

    pub(crate) fn start_block(&mut self, seat: usize, threads: Range<usize>, shared: Range<usize>) {
        self.order.start_block(seat, threads.clone());
        self.progress.start_block(seat, threads.clone());
        self.exposed[threads].iter_mut().for_each(Vec::clear);
        self.regions.start_block(seat, shared);
        self.shared_shadows[seat].clear();
    }

    pub(crate) fn fence(&mut self, step: Step, block_scope: bool) {
        self.order.fence(step.me, block_scope);
    }

    pub(crate) fn lock(&mut self, step: Step, address: usize, event: LockEvent) {
        self.progress.lock(step, address, event);
    }

    /// Checks what the whole launch touched against the other streams.
    fn settle(&self, roster: &Roster) -> Checked {
        let loans = self.regions.loans.iter();
        let uses = loans.flat_map(|loan| loan.touched.iter().zip([false, true])).filter_map(
            |(touched, writes)| {
                let touched = touched.as_ref()?;
                let action = if writes { "writes it" } else { "reads it" };
                let user = User::Thread(roster.witness(touched.who, action, Some(touched.site)));
                Some(Use { bytes: touched.bytes.clone(), writes, user })
            },
        );
        self.regions.ledger.enter(self.stream, uses)
    }
}

impl Machine {
    pub(crate) fn check_step(
        &mut self,
        site: Site,
        check: impl FnOnce(&mut Checker, Step) -> Checked,
    ) {
        let step = Step { me: self.me(), site, roster: &self.roster };
        let Some(checker) = &mut self.checker else { return };
        let checked = check(checker, step);
        self.note(checked);
        self.review_if_due();
    }

    /// The running thread has switched away.
    #[inline]
    pub(crate) fn check_turn(&mut self) {
        if self.checker.as_ref().is_some_and(|checker| !checker.exposed[self.current].is_empty()) {
            self.check_step(self.threads[self.current].site, |checker, step| {
                checker.check_guards(step)
            });
        }
    }

    pub(crate) fn check_return(&mut self) {
        if let Some(checker) = &mut self.checker {
            checker.progress.advance();
            self.check_turn();
        }
    }

    /// Whether the running thread should go on without a switch.
    #[inline]
    pub(crate) fn is_hurried(&self) -> bool {
        let hurried = self.checker.as_ref().and_then(|checker| checker.progress.hurried);
        hurried == Some(self.current) && self.finding.is_none()
    }

    /// An unwritten read comes before whatever its poison may have led to.
    fn first_finding(&mut self, checker: &mut Option<Box<Checker>>) -> Option<Box<Finding>> {
        let suspicion = checker.as_mut().and_then(|checker| checker.suspicion.take());
        suspicion.map(|suspicion| suspicion.finding).or(self.finding.take())
    }

    /// The verdict on a launch whose running thread `panicked`.
    pub(crate) fn stop_at_panic(&mut self, panicked: String) -> Stop {
        let mut checker = self.checker.take();
        let witness = self.roster.witness(self.who(self.current), panicked, None);
        let fault = Stop::Fault(format!("{witness}; seed {} replays this", self.launch.seed));
        self.first_finding(&mut checker).map_or(fault, Stop::Finding)
    }

    /// The verdict on a launch in which no thread will run again.
    pub(crate) fn conclude(&mut self) -> Checked {
        let mut checker = self.checker.take();
        let finding = self.first_finding(&mut checker).or_else(|| self.standoff());
        match (finding.or_else(|| checker.as_mut()?.stalled.take()), checker) {
            (Some(finding), _) => Err(finding),
            (None, checker) => checker.map_or(Ok(()), |checker| checker.settle(&self.roster)),
        }
    }
}
