use std::sync::{Arc, Mutex};

use cuprim::memory::*;
use cuprim::{Device, Error};
use cuprim_tests::{Outcome, on_both_back_ends};

use super::Hooked;

fn the_handler_decides_how_often_and_sees_only_lack_of_room(device: &Device) -> Outcome {
    let other = Error::InvalidSetting { setting: "this size", expected: "another" };
    let (failure, calls) = (other.clone(), Arc::new(Mutex::new(Vec::new())));
    let failing = Hooked(Plain::new(device), move |requested| {
        Err(if requested == 1 { failure.clone() } else { Error::OutOfMemory { requested } })
    });
    let log = calls.clone();
    let stream = device.stream_with(Retry::new(failing, move |error, failures| {
        log.lock().unwrap().push((error.clone(), failures));
        failures == 1
    }))?;
    let full = Error::OutOfMemory { requested: 2 };
    assert_eq!(stream.alloc::<u8>(1).map(drop), Err(other));
    assert_eq!(stream.alloc::<u8>(2).map(drop), Err(full.clone()));
    assert_eq!(*calls.lock().unwrap(), [(full.clone(), 1), (full, 2)]);
    Ok(())
}

fn a_handler_that_drops_buffers_makes_room(device: &Device) -> Outcome {
    let budget = Arc::new(Limit::new(Pool::new(Plain::new(device))?, 4 * KIB));
    let filler = device.stream_with(budget.clone())?;
    let cache: Vec<_> = (0..4).map(|_| filler.alloc::<u8>(KIB)).collect::<Result<_, _>>()?;
    let cache = Mutex::new(cache);
    let evict = move |_: &_, _| cache.lock().unwrap().pop().is_some();
    let stream = device.stream_with(Retry::new(budget, evict))?;
    let _held = stream.alloc::<u8>(3 * KIB)?;
    assert_eq!(stream.memory_info()?.used, 4 * KIB, "it evicts no more than it must");
    assert!(stream.alloc::<u8>(2 * KIB).unwrap_err().is_out_of_memory());
    assert_eq!(stream.memory_info()?.used, 3 * KIB);
    Ok(())
}

on_both_back_ends!(
    the_handler_decides_how_often_and_sees_only_lack_of_room,
    a_handler_that_drops_buffers_makes_room,
);
