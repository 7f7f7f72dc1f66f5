//! The table of loaded kernels, and each one's shared-memory limit.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::high_water::HighWater;
use crate::sync::AtomicUsize;
use crate::table::Table;
use crate::{FAILURE, model_with_preemptions, race};

#[test]
fn a_launch_always_finds_the_limit_that_it_asked_for() {
    model_with_preemptions(3, || {
        // The driver's limit is relaxed, so only the mirror can order it.
        let limits = Arc::new((HighWater::new(1), AtomicUsize::new(1)));
        let requests = [(2, false), (3, false), (4, true)];
        let results = race(&limits, requests, |(mirror, driver), (bytes, fails)| {
            let set = |bytes| {
                let set = || assert!(driver.swap(bytes, Relaxed) < bytes, "the limit fell");
                (!fails).then(set).ok_or(FAILURE)
            };
            if bytes > mirror.get() {
                mirror.raise(bytes, set)?;
            }
            assert!(driver.load(Relaxed) >= bytes);
            Ok(())
        });
        assert_eq!(results, [Ok(()), Ok(()), Err(FAILURE)]);
        assert_eq!((limits.0.get(), limits.1.load(Relaxed)), (3, 3));
    });
}

/// Gives the serial number of each thread's load, if it got one, and how many loads succeeded.
fn load_together(requests: [(usize, bool); 2]) -> (Vec<Option<usize>>, usize) {
    let shared = Arc::new((Table::new(), AtomicUsize::new(0)));
    let serials = race(&shared, requests, |(table, loads), (number, fails)| {
        let load = || (!fails).then(|| (number, loads.fetch_add(1, Relaxed))).ok_or(FAILURE);
        let &(found, serial) =
            table.get(number).or_else(|| table.get_or_load(number, load).ok())?;
        assert_eq!(found, number);
        Some(serial)
    });
    (serials, shared.1.load(Relaxed))
}

#[test]
fn threads_that_want_one_kernel_share_one_load() {
    loom::model(|| assert_eq!(load_together([(1, false); 2]), (vec![Some(0); 2], 1)));
}

#[test]
fn kernels_in_one_new_row_each_load() {
    loom::model(|| {
        let (mut serials, loads) = load_together([(2, false), (3, false)]);
        serials.sort();
        assert_eq!((serials, loads), (vec![Some(0), Some(1)], 2));
    });
}

#[test]
fn a_failed_load_does_not_fail_another_thread() {
    loom::model(|| {
        let (serials, loads) = load_together([(1, true), (1, false)]);
        assert_eq!((serials[1], loads), (Some(0), 1));
    });
}
