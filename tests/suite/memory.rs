use std::sync::{Arc, Barrier};

use cuprim::memory::*;
use cuprim::{Device, Error, Result, Stream};
use cuprim_tests::{Outcome, on_both_back_ends};

/// A user's adaptor that keeps no accounts, and fails requests of one size.
struct Picky<R>(R, usize);

// SAFETY: every allocation is the upstream's.
unsafe impl<R: MemoryResource> MemoryResource for Picky<R> {
    fn device(&self) -> &Device {
        self.0.device()
    }

    fn allocate(&self, bytes: usize, stream: &Stream) -> Result<DevicePtr> {
        if bytes == self.1 {
            Err(Error::OutOfMemory { requested: bytes })
        } else {
            self.0.allocate(bytes, stream)
        }
    }

    unsafe fn deallocate(&self, pointer: DevicePtr, bytes: usize, stream: &Stream) {
        // SAFETY: the caller's promise.
        unsafe { self.0.deallocate(pointer, bytes, stream) }
    }

    fn upstream(&self) -> Option<&dyn MemoryResource> {
        Some(&self.0)
    }
}

fn every_resource(device: &Device) -> Result<[Stream; 3]> {
    let limited = Limit::new(AsyncPool::new(device)?, GIB);
    Ok([device.stream_with(Plain::new(device))?, device.stream()?, device.stream_with(limited)?])
}

fn of_sixteen_threads_exactly_one_fits_under_the_limit(device: &Device) -> Outcome {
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
    let refusal = Err(Error::MemoryLimit { requested: 768 * KIB, limit: MIB, in_use: 768 * KIB });
    assert_eq!(
        results.into_iter().filter(|result| *result != refusal).collect::<Vec<_>>(),
        [Ok(())]
    );
    let info = MemoryInfo::of(&memory)?;
    assert_eq!((info.used, info.peak), (0, 768 * KIB));
    Ok(())
}

fn an_upstream_failure_leaves_usage_unchanged(device: &Device) -> Outcome {
    let stream = device.stream_with(Limit::new(Picky(Plain::new(device), 1000), MIB))?;
    let _held = stream.alloc::<u8>(1)?;
    assert_eq!(stream.alloc::<u8>(1000).map(drop), Err(Error::OutOfMemory { requested: 1000 }));
    let info = stream.memory_info()?;
    assert_eq!((info.used, info.peak), (256, 256));
    stream.alloc::<u8>(MIB - 256).map(drop)
}

fn absurd_sizes_are_errors_that_use_nothing(device: &Device) -> Outcome {
    for stream in every_resource(device)? {
        let len = (1 << 61) + 1;
        assert_eq!(
            stream.alloc::<f64>(len).map(drop),
            Err(Error::TooLarge { len, element_size: 8 })
        );
        assert!(stream.zeroed::<u8>(usize::MAX).is_err());
        for bytes in [usize::MAX, 1 << 50] {
            let refused = stream.memory().allocate(bytes, &stream);
            assert!(matches!(refused, Err(Error::OutOfMemory { .. } | Error::MemoryLimit { .. })));
        }
        assert_eq!(stream.memory_info()?.used, 0);
        assert_eq!(stream.get(&stream.scalar(5u8)?)?, 5);
    }
    Ok(())
}

fn running_out_leaves_the_device_usable(device: &Device) -> Outcome {
    let (first, second) =
        (device.stream_with(Plain::new(device))?, device.stream_with(Plain::new(device))?);
    let (_held, requested) = (first.alloc::<u8>(MIB)?, device.limits().memory & !255);
    assert_eq!(second.alloc::<u8>(requested).map(drop), Err(Error::OutOfMemory { requested }));
    assert_eq!((second.memory_info()?.peak, second.get(&second.scalar(5u8)?)?), (0, 5));
    Ok(())
}

fn the_query_sees_through_adaptors(device: &Device) -> Outcome {
    let stream = device.stream_with(Picky(Limit::new(AsyncPool::new(device)?, 64 * MIB), 0))?;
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

fn allocations_are_aligned_distinct_and_counted(device: &Device) -> Outcome {
    use cuprim::AsView;
    for stream in every_resource(device)? {
        let sizes = [1, 256, 257, MIB];
        let buffers: Vec<_> = sizes
            .iter()
            .map(|&len| stream.upload(&vec![len as u16; len]))
            .collect::<Result<_>>()?;
        for buffer in &buffers {
            assert_eq!(buffer.as_view().as_ptr().0 % ALIGNMENT, 0);
            assert!(stream.download(buffer)?.iter().all(|&value| value == buffer.len() as u16));
        }
        drop(buffers);
        let info = stream.memory_info()?;
        assert_eq!((info.used, info.peak), (0, 256 + 512 + 768 + 2 * MIB));
    }
    Ok(())
}

on_both_back_ends!(
    of_sixteen_threads_exactly_one_fits_under_the_limit,
    an_upstream_failure_leaves_usage_unchanged,
    absurd_sizes_are_errors_that_use_nothing,
    running_out_leaves_the_device_usable,
    the_query_sees_through_adaptors,
    the_query_reports_the_tightest_limit,
    allocations_are_aligned_distinct_and_counted,
);
