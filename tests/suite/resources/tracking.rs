use std::backtrace::BacktraceStatus;
use std::sync::Arc;

use cuprim::memory::*;
use cuprim::{AsView, Device};
use cuprim_tests::{Outcome, on_both_back_ends};

use super::size;

fn leaks_are_listed_with_and_without_backtraces(device: &Device) -> Outcome {
    let bare = Arc::new(Tracking::new(Plain::new(device)));
    let traced = Arc::new(Tracking::with_backtraces(bare.clone()));
    let stream = device.stream_with(traced.clone())?;
    let (_empty, held) = (stream.alloc::<u8>(0)?, stream.alloc::<u8>(1000)?);
    stream.alloc::<u8>(2000)?;

    let ([plain], [full]) = (&bare.outstanding()[..], &traced.outstanding()[..]) else {
        panic!("{:?}", bare.outstanding())
    };
    let line = format!("1000 bytes at {:#x}", held.as_view().as_ptr().0);
    assert_eq!(plain.to_string(), line);
    assert!(full.to_string().starts_with(&format!("{line}, allocated by\n")));
    assert_eq!(full.backtrace.as_ref().unwrap().status(), BacktraceStatus::Captured);
    drop(held);
    assert!(bare.outstanding().is_empty() && traced.outstanding().is_empty());
    assert_eq!(traced.bad_frees(), 0);
    Ok(())
}

fn bad_frees_are_counted_and_leave_the_accounts_right(device: &Device) -> Outcome {
    let below = Arc::new(Plain::new(device));
    let (memory, stream) = (Tracking::new(below.clone()), device.stream()?);
    let tracked = memory.allocate(size(KIB), &stream)?;
    let untracked = below.allocate(size(MIB), &stream)?;
    // SAFETY: both reach the resource that allocated them, and `Tracking` mends the size.
    unsafe {
        memory.deallocate(untracked, size(MIB), &stream);
        assert_eq!((memory.bad_frees(), memory.outstanding().len()), (1, 1));
        memory.deallocate(tracked, size(2 * KIB), &stream);
    }
    assert_eq!((memory.bad_frees(), memory.outstanding().len()), (2, 0));
    assert_eq!(MemoryInfo::of(&below)?.used, 0);
    Ok(())
}

on_both_back_ends!(
    leaks_are_listed_with_and_without_backtraces,
    bad_frees_are_counted_and_leave_the_accounts_right,
);
