use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Barrier};

use cuprim::memory::*;
use cuprim::{Device, Error};
use cuprim_tests::{Outcome, on_both_back_ends};

use super::Hooked;

fn refusal(requested: usize, limit: usize, in_use: usize) -> Outcome {
    Err(Error::MemoryLimit { requested, limit, in_use })
}

fn the_tighter_of_two_limits_refuses(device: &Device) -> Outcome {
    let stream = device.stream_with(Limit::new(Plain::new(device), 5 * MIB))?;
    assert_eq!(stream.alloc::<u8>(5 * MIB + 1).map(drop), refusal(5 * MIB + 1, 5 * MIB, 0));
    stream.alloc::<u8>(5 * MIB)?;
    let stream =
        device.stream_with(Limit::new(Limit::new(Plain::new(device), 2 * MIB), 5 * MIB))?;
    assert_eq!(stream.alloc::<u8>(4 * MIB).map(drop), refusal(4 * MIB, 2 * MIB, 0));
    Ok(())
}

fn freed_bytes_can_be_taken_again(device: &Device) -> Outcome {
    let stream = device.stream_with(Limit::new(AsyncPool::new(device)?, 10 * MIB))?;
    let (_first, second) = (stream.alloc::<u8>(4 * MIB)?, stream.alloc::<u8>(4 * MIB)?);
    assert_eq!(stream.alloc::<u8>(3 * MIB).map(drop), refusal(3 * MIB, 10 * MIB, 8 * MIB));
    assert_eq!(stream.memory_info()?.used, 8 * MIB);
    drop(second);
    let _third = stream.alloc::<u8>(6 * MIB)?;
    assert_eq!(stream.memory_info()?.left, 0);
    Ok(())
}

fn of_sixteen_threads_exactly_one_fits(device: &Device) -> Outcome {
    let (memory, all_asked) =
        (Arc::new(Limit::new(AsyncPool::new(device)?, MIB)), Barrier::new(16));
    let ask = || {
        let held =
            device.stream_with(memory.clone()).and_then(|stream| stream.alloc::<u8>(768 * KIB));
        all_asked.wait();
        held.map(drop)
    };
    let results = std::thread::scope(|scope| {
        [(); 16].map(|()| scope.spawn(ask)).map(|thread| thread.join().unwrap())
    });
    let others = results.into_iter().filter(|result| *result != refusal(768 * KIB, MIB, 768 * KIB));
    assert_eq!(others.collect::<Vec<_>>(), [Ok(())]);
    let info = MemoryInfo::of(&memory)?;
    assert_eq!((info.used, info.peak), (0, 768 * KIB));
    Ok(())
}

fn an_upstream_failure_or_panic_leaves_usage_unchanged(device: &Device) -> Outcome {
    let picky = Hooked(Plain::new(device), |requested| match requested {
        1000 => Err(Error::OutOfMemory { requested }),
        2000 => std::panic::resume_unwind(Box::new(())),
        _ => Ok(()),
    });
    let stream = device.stream_with(Limit::new(picky, MIB))?;
    let _held = stream.alloc::<u8>(1)?;
    assert_eq!(stream.alloc::<u8>(1000).map(drop), Err(Error::OutOfMemory { requested: 1000 }));
    assert!(catch_unwind(AssertUnwindSafe(|| stream.alloc::<u8>(2000))).is_err());
    let info = stream.memory_info()?;
    assert_eq!((info.used, info.peak), (256, 256));
    stream.alloc::<u8>(MIB - 256).map(drop)
}

/// One request is too large for the limit, and the other fits it but dawdles and fails upstream.
fn doomed_requests_never_fail_another(device: &Device) -> Outcome {
    let picky = Hooked(AsyncPool::new(device)?, |requested| {
        std::thread::yield_now();
        if requested == MIB { Err(Error::OutOfMemory { requested }) } else { Ok(()) }
    });
    let stream = device.stream_with(Limit::new(picky, MIB))?;
    let successes = |bytes| (0..300).filter(|_| stream.alloc::<u8>(bytes).is_ok()).count();
    let counts = std::thread::scope(|scope| {
        let spawn = |bytes| scope.spawn(move || successes(bytes));
        [2 * MIB, MIB, KIB].map(spawn).map(|thread| thread.join().unwrap())
    });
    assert_eq!((counts, stream.memory_info()?.peak), ([0, 0, 300], KIB));
    Ok(())
}

on_both_back_ends!(
    the_tighter_of_two_limits_refuses,
    freed_bytes_can_be_taken_again,
    of_sixteen_threads_exactly_one_fits,
    an_upstream_failure_or_panic_leaves_usage_unchanged,
    doomed_requests_never_fail_another,
);
