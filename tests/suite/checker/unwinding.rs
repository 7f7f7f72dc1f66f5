//! Unlike a GPU, the emulator runs a kernel's destructors when its launch stops.

use cuprim::{Bug, Error, Grid, Stream};
use cuprim_device::prelude::*;
use cuprim_tests::Outcome;

use super::{expect, stream};

/// Meets the rest of the block when it goes out of scope.
struct Phase<'a, 'b>(&'a mut Block<'b>);

impl Drop for Phase<'_, '_> {
    fn drop(&mut self) {
        self.0.reduce(1u32, Sum);
    }
}

#[kernel(block = 64)]
fn write_in_a_phase(block: &mut Block, values: Global<u32>, stride: usize) {
    let phase = Phase(block);
    phase.0.sync();
    values.set(phase.0.rank() * stride, 1);
}

#[test]
fn a_destructor_that_meets_other_threads_hides_no_finding() -> Outcome {
    let stream = stream();
    stream.launch(write_in_a_phase, Grid(1), (&mut stream.zeroed(1)?, 0))?;
    expect(&stream, Bug::DataRace);
    Ok(())
}

#[test]
fn nor_does_it_hide_a_panic() -> Outcome {
    let stream = stream();
    stream.launch(write_in_a_phase, Grid(1), (&mut stream.zeroed(32)?, 1))?;
    let Err(Error::KernelFault { detail, .. }) = stream.synchronize() else { panic!("no fault") };
    assert!(detail.contains("out of bounds for a span of length 32"), "{detail}");
    Ok(())
}

#[kernel(block = 64)]
fn race_under_own_locks(block: &mut Block, locks: &[Lock], total: GlobalSlot<u32>) {
    let _guard = locks[block.rank()].lock(block);
    total.set(total.get() + 1);
}

#[test]
fn a_launch_may_stop_while_its_caller_unwinds() {
    struct LaunchOnDrop<'a>(&'a Stream);
    impl Drop for LaunchOnDrop<'_> {
        fn drop(&mut self) {
            let (mut locks, mut total) = (self.0.zeroed(64).unwrap(), self.0.scalar(0).unwrap());
            self.0.launch(race_under_own_locks, Grid(1), (&mut locks, &mut total)).unwrap();
        }
    }
    let stream = stream();
    let unwind = std::panic::AssertUnwindSafe(|| {
        let _launch = LaunchOnDrop(&stream);
        panic!("on purpose");
    });
    assert!(std::panic::catch_unwind(unwind).is_err());
    expect(&stream, Bug::DataRace);
}
