//! What only the emulator promises.

use std::collections::BTreeSet;

use cuprim::Grid;
use cuprim_test_kernels::launch::{diverge, meet, race};
use cuprim_tests::{Outcome, unchecked};

fn race_with(seed: u64) -> u64 {
    let stream = unchecked(seed).stream().unwrap();
    let mut cell = stream.scalar(0).unwrap();
    stream.launch(race, Grid(20), (&mut cell,)).unwrap();
    stream.get(&cell).unwrap()
}

#[test]
fn a_seed_replays_its_schedule_and_seeds_differ() {
    let outcomes: Vec<_> = (0..6).map(race_with).collect();
    assert_eq!(outcomes, (0..6).map(race_with).collect::<Vec<_>>());
    assert_eq!(BTreeSet::from_iter(outcomes).len(), 6);
}

#[test]
fn as_many_blocks_are_in_flight_as_occupancy_says() -> Outcome {
    let device = unchecked(0);
    let blocks = device.occupancy(meet, 1, 0)? * device.limits().multiprocessors;
    let stream = device.stream()?;
    let mut arrived = stream.scalar(0)?;
    stream.launch(meet, Grid(blocks), (&mut arrived,))?;
    assert_eq!(stream.get(&arrived)?, 8);
    Ok(())
}

#[test]
fn lanes_that_can_never_meet_are_reported_even_unchecked() -> Outcome {
    let stream = unchecked(0).stream()?;
    stream.launch(diverge, Grid(1), ())?;
    let message = stream.synchronize().unwrap_err().to_string();
    assert!(
        message.contains("diverge") && message.contains("waits in a shuffle (like 30 others)"),
        "{message}"
    );
    Ok(())
}
