use std::sync::{Arc, Mutex, OnceLock, Weak};

use cuprim::memory::*;
use cuprim::{Device, Error, Result};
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

type Handler<R> = fn(&Arc<R>) -> Outcome;

/// Makes one request of the stack that `build` puts round a `Retry` whose upstream has no room. The
/// handler is given that whole stack, and the result is what each of its runs came to.
fn handle_within<R: MemoryResource + 'static>(
    device: &Device,
    build: fn(Box<dyn MemoryResource>) -> Result<R>,
    handler: Handler<R>,
) -> Result<Vec<Outcome>> {
    let (stack, outcomes) =
        (Arc::new(OnceLock::<Weak<R>>::new()), Arc::new(Mutex::new(Vec::new())));
    let (inner, log) = (stack.clone(), outcomes.clone());
    let retry = Retry::new(Limit::new(Plain::new(device), 0), move |_, _| {
        let mut log = log.lock().unwrap();
        log.push(handler(&inner.get().and_then(Weak::upgrade).unwrap()));
        false
    });
    let memory = Arc::new(build(Box::new(retry))?);
    stack.get_or_init(|| Arc::downgrade(&memory));
    assert_eq!(request(&memory), NO_ROOM);
    Ok(outcomes.lock().unwrap().clone())
}

const NO_ROOM: Outcome = Err(Error::MemoryLimit { requested: KIB, limit: 0, in_use: 0 });

fn request<R: MemoryResource + 'static>(memory: &Arc<R>) -> Outcome {
    memory.device().stream_with(memory.clone())?.alloc::<u8>(KIB).map(drop)
}

fn a_handler_never_waits_for_the_request_that_called_it(device: &Device) -> Outcome {
    let refused = [Err(Error::RetryNotOutermost)];
    assert_eq!(handle_within(device, |below| Ok(Limit::new(below, KIB)), request)?, refused);
    assert_eq!(handle_within(device, Pool::new, request)?, refused);
    assert_eq!(handle_within(device, Pool::new, |pool| pool.trim())?, refused);
    Ok(())
}

fn a_handler_beneath_a_pool_may_use_another(device: &Device) -> Outcome {
    let use_another: Handler<Pool<_>> = |pool| {
        let other = Arc::new(Pool::new(Plain::new(pool.device()))?);
        request(&other).and(other.trim())
    };
    assert_eq!(handle_within(device, Pool::new, use_another)?, [Ok(())]);
    Ok(())
}

fn a_request_of_the_handler_does_not_call_it_again(device: &Device) -> Outcome {
    assert_eq!(handle_within(device, Ok, request)?, [NO_ROOM]);
    assert_eq!(handle_within(device, |below| Ok(Limit::new(below, MIB)), request)?, [NO_ROOM]);
    Ok(())
}

on_both_back_ends!(
    a_handler_never_waits_for_the_request_that_called_it,
    a_handler_beneath_a_pool_may_use_another,
    a_request_of_the_handler_does_not_call_it_again,
    the_handler_decides_how_often_and_sees_only_lack_of_room,
    a_handler_that_drops_buffers_makes_room,
);
