//! The device's own memory, and the query. `resources` has the adaptors.

use std::sync::Arc;

use cuprim::memory::*;
use cuprim::{Device, Error};
use cuprim_tests::{Outcome, on_both_back_ends};

use crate::resources::Hooked;

fn running_out_leaves_the_device_usable(device: &Device) -> Outcome {
    let (first, second) =
        (device.stream_with(Plain::new(device))?, device.stream_with(Plain::new(device))?);
    let (_held, requested) = (first.alloc::<u8>(MIB)?, device.limits().memory & !255);
    assert_eq!(second.alloc::<u8>(requested).map(drop), Err(Error::OutOfMemory { requested }));
    assert_eq!((second.memory_info()?.peak, second.get(&second.scalar(5u8)?)?), (0, 5));
    Ok(())
}

fn the_query_sees_through_adaptors(device: &Device) -> Outcome {
    let limit = Limit::new(AsyncPool::new(device)?, 64 * MIB);
    let stream = device.stream_with(Hooked(limit, |_| Ok(())))?;
    let _held = stream.alloc::<u8>(16 * MIB)?;
    let info = stream.memory_info()?;
    assert_eq!((info.limit, info.used, info.left), (Some(64 * MIB), 16 * MIB, 48 * MIB));
    assert_eq!(info.capacity, device.limits().memory);
    Ok(())
}

fn the_query_reports_the_tightest_limit(device: &Device) -> Outcome {
    let shared = Arc::new(Limit::new(Plain::new(device), 10 * MIB));
    let (stream, rival) =
        (device.stream_with(Limit::new(shared.clone(), 4 * MIB))?, device.stream_with(shared)?);
    let summary =
        || stream.memory_info().map(|info| (info.limit, info.used / MIB, info.left / MIB));
    let _mine = stream.alloc::<u8>(MIB)?;
    assert_eq!(summary()?, (Some(4 * MIB), 1, 3));
    let _theirs = rival.alloc::<u8>(7 * MIB)?;
    assert_eq!(summary()?, (Some(10 * MIB), 8, 2));

    let generous =
        device.stream_with(Limit::new(Plain::new(device), usize::MAX - 1))?.memory_info()?;
    assert!(0 < generous.left && generous.left <= generous.capacity);
    assert_eq!(device.stream()?.memory_info()?.limit, None);
    Ok(())
}

fn each_async_pool_keeps_its_own_accounts_and_memory(device: &Device) -> Outcome {
    let (stream, other) = (device.stream()?, device.stream()?);
    drop([stream.alloc::<u8>(1)?, stream.alloc(256)?, stream.alloc(257)?, stream.alloc(MIB)?]);
    stream.synchronize()?;
    let usage = stream.memory().usage()?.unwrap();
    assert_eq!((usage.used, usage.peak), (0, 256 + 256 + 512 + MIB));
    assert!(usage.cached >= MIB || device.is_emulated(), "a wait must not empty the pool");
    assert_eq!(other.memory().usage()?, Some(Usage::new(0, 0)));
    Ok(())
}

fn a_release_threshold_sheds_spare_memory_at_a_wait(device: &Device) -> Outcome {
    let stream = device.stream_with(AsyncPool::with_release_threshold(device, 0)?)?;
    stream.alloc::<u8>(64 * MIB)?;
    stream.synchronize()?;
    assert_eq!(stream.memory().usage()?, Some(Usage::new(0, 64 * MIB)));
    Ok(())
}

on_both_back_ends!(
    a_release_threshold_sheds_spare_memory_at_a_wait,
    running_out_leaves_the_device_usable,
    the_query_sees_through_adaptors,
    the_query_reports_the_tightest_limit,
    each_async_pool_keeps_its_own_accounts_and_memory,
);
