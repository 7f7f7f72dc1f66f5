use std::sync::Arc;

use cuprim::memory::*;
use cuprim::{Buffer, Device, Result, Stream};
use cuprim_tests::{Outcome, on_both_back_ends};

use super::{Hooked, size};

const BLOCK: usize = 10 * MIB;

/// Current, peak and total, where every allocation is a block.
fn blocks(Counts { bytes, allocations: count, .. }: Counts) -> (i64, i64, u64) {
    let block = BLOCK as i64;
    let expected = (count.current * block, count.peak * block, count.total * BLOCK as u64);
    assert_eq!((bytes.current, bytes.peak, bytes.total), expected);
    (count.current, count.peak, count.total)
}

fn take(stream: &Stream, count: usize) -> Result<Vec<Buffer<u8>>> {
    (0..count).map(|_| stream.alloc(BLOCK)).collect()
}

fn current_peak_and_total_follow_the_requests(device: &Device) -> Outcome {
    let memory = Arc::new(Statistics::new(AsyncPool::new(device)?));
    let stream = device.stream_with(memory.clone())?;
    assert!(stream.alloc::<u8>(1 << 50).is_err());
    assert_eq!(memory.counts(), Counts::default());
    let mut held = take(&stream, 10)?;
    held.truncate(5);
    assert_eq!(blocks(memory.counts()), (5, 10, 10));
    drop((take(&stream, 10)?, held));
    assert_eq!(blocks(memory.counts()), (0, 15, 20));
    Ok(())
}

fn stacked_adaptors_each_count_what_passes_them(device: &Device) -> Outcome {
    let inner = Arc::new(Statistics::new(AsyncPool::new(device)?));
    let outer = Arc::new(Statistics::new(inner.clone()));
    let stream = device.stream_with(outer.clone())?;
    let (held, direct) = (take(&stream, 2)?, inner.allocate(size(BLOCK), &stream)?);
    assert_eq!((blocks(inner.counts()), blocks(outer.counts())), ((3, 3, 3), (2, 2, 2)));
    drop(held);
    // SAFETY: the outer adaptor passes the free to the one that allocated it.
    unsafe { outer.deallocate(direct, size(BLOCK), &stream) };
    assert_eq!((blocks(inner.counts()), blocks(outer.counts())), ((0, 3, 3), (-1, 2, 2)));
    Ok(())
}

fn frames_nest(device: &Device) -> Outcome {
    let memory = Arc::new(Statistics::new(AsyncPool::new(device)?));
    let stream = device.stream_with(memory.clone())?;
    let held = take(&stream, 1)?;
    memory.push();
    assert_eq!(memory.counts(), Counts::default());
    take(&stream, 1)?;
    memory.push();
    drop(held);
    assert_eq!(memory.pop().map(blocks), Some((-1, 0, 0)));
    assert_eq!(memory.pop().map(blocks), Some((-1, 1, 1)));
    assert_eq!((memory.pop(), blocks(memory.counts())), (None, (0, 2, 2)));
    Ok(())
}

fn two_threads_over_a_slow_upstream_end_at_zero(device: &Device) -> Outcome {
    let slow = Hooked(AsyncPool::new(device)?, |_| {
        std::thread::yield_now();
        Ok(())
    });
    let memory = Arc::new(Statistics::new(slow));
    let stream = device.stream_with(memory.clone())?;
    let work = || (0..200).try_for_each(|turn| stream.alloc::<u8>(turn % 2 * 256).map(drop));
    std::thread::scope(|scope| {
        [scope.spawn(work), scope.spawn(work)].into_iter().try_for_each(|one| one.join().unwrap())
    })?;
    let Counts { bytes, allocations, .. } = memory.counts();
    assert_eq!((bytes.current, bytes.total), (0, 200 * 256));
    assert_eq!((allocations.current, allocations.total), (0, 200));
    assert!(allocations.peak <= 2);
    Ok(())
}

on_both_back_ends!(
    current_peak_and_total_follow_the_requests,
    stacked_adaptors_each_count_what_passes_them,
    frames_nest,
    two_threads_over_a_slow_upstream_end_at_zero,
);
