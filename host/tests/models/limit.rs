//! The meter, which is all of a limit's accounting.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::meter::Meter;
use crate::sync::AtomicUsize;
use crate::{Error, FAILURE, Result, model_with_preemptions, race};

const LIMIT: usize = 4;

#[derive(Default)]
struct Limit {
    meter: Meter,
    /// What the upstream has lent out. It is relaxed, so only the meter can order it.
    lent: AtomicUsize,
}

impl Limit {
    fn allocate(&self, (bytes, upstream_fails): (usize, bool)) -> Result<()> {
        let refusal = |in_use| Error::MemoryLimit { requested: bytes, limit: LIMIT, in_use };
        self.meter.charge(bytes, LIMIT, refusal, || {
            assert!(self.lent.load(Relaxed) + bytes <= LIMIT, "the limit was passed");
            if upstream_fails {
                return Err(FAILURE);
            }
            assert!(self.lent.fetch_add(bytes, Relaxed) + bytes <= LIMIT, "the limit was passed");
            Ok(())
        })
    }

    fn free(&self, bytes: usize) {
        self.lent.fetch_sub(bytes, Relaxed);
        self.meter.refund(bytes);
    }

    fn accounts(&self) -> (usize, usize) {
        (self.meter.used(), self.meter.peak())
    }
}

#[test]
fn of_two_that_fit_only_alone_exactly_one_succeeds() {
    loom::model(|| {
        let limit = Arc::new(Limit::default());
        let mut results = race(&limit, [(3, false); 2], Limit::allocate);
        results.sort_by_key(Result::is_err);
        let refusal = Error::MemoryLimit { requested: 3, limit: LIMIT, in_use: 3 };
        assert_eq!((results, limit.accounts()), (vec![Ok(()), Err(refusal)], (3, 3)));
    });
}

#[test]
fn a_doomed_request_neither_fails_another_nor_shows_in_the_peak() {
    for doomed in [(LIMIT + 1, false), (usize::MAX, false), (LIMIT, true), (1, true)] {
        loom::model(move || {
            let limit = Arc::new(Limit::default());
            let results = race(&limit, [doomed, (2, false)], Limit::allocate);
            assert!(results[0].is_err() && results[1].is_ok());
            assert_eq!(limit.accounts(), (2, 2));
        });
    }
}

#[test]
fn a_free_makes_room_only_once_it_has_gone_upstream() {
    loom::model(|| {
        let limit = Arc::new(Limit::default());
        let results = race(&limit, [3, 2], |limit, bytes| {
            limit.allocate((bytes, false)).map(|()| limit.free(bytes)).is_ok()
        });
        assert!(results.contains(&true));
        assert_eq!(limit.accounts(), (0, if results[0] { 3 } else { 2 }));
        assert_eq!(limit.allocate((LIMIT, false)), Ok(()));
    });
}

#[test]
fn three_that_fit_together_all_succeed_and_make_the_peak() {
    model_with_preemptions(2, || {
        let limit = Arc::new(Limit::default());
        let results = race(&limit, [(1, false), (1, false), (2, false)], Limit::allocate);
        assert_eq!((results, limit.accounts()), (vec![Ok(()); 3], (LIMIT, LIMIT)));
    });
}
