use cuprim::memory::{Plain, Pool};
use cuprim::{AsView, Buffer, Bug, Compare, Device, Grid, Result, Stream, counted};
use cuprim_device::prelude::*;
use cuprim_test_kernels::gallery::memory::dropped_buffer;
use cuprim_tests::Outcome;

use super::{expect, stream};

#[kernel(block = 1)]
fn read_all(_: &mut Block, values: Global<u32>) {
    values.iter().for_each(drop);
}

fn pooled() -> Result<Stream> {
    let device = Device::emulated();
    device.stream_with(Pool::with_sizes(Plain::new(&device), 1 << 20, 1 << 20)?)
}

fn all_but_the_last(stream: &Stream, len: usize) -> Result<Buffer<u32>> {
    let mut buffer = stream.alloc(len)?;
    stream.zero(buffer.slice_mut(..len - 1)?).map(|()| buffer)
}

#[test]
fn recycled_memory_is_unwritten_again() -> Outcome {
    let stream = pooled()?;
    let address = stream.upload(&[1u32; 64])?.as_view().as_ptr();
    let mut recycled = stream.alloc(64)?;
    assert_eq!(recycled.as_view().as_ptr(), address);
    stream.launch(read_all, Grid(1), (&mut recycled,))?;
    expect(&stream, Bug::UnwrittenRead);
    Ok(())
}

#[test]
fn bounds_are_the_buffers_and_not_the_pools() -> Outcome {
    let stream = pooled()?;
    let (short, _next) = (stream.zeroed::<u32>(64)?, stream.zeroed::<u32>(64)?);
    stream.launch(dropped_buffer, Grid(1), (short.as_view().as_ptr().0, &mut stream.alloc(65)?))?;
    assert!(expect(&stream, Bug::OutOfBounds).summary.contains("260 bytes from byte 0"));
    Ok(())
}

#[test]
fn a_copy_carries_what_is_unwritten() -> Outcome {
    let stream = stream();
    let mut copy = stream.zeroed(10)?;
    stream.copy(&mut copy, &all_but_the_last(&stream, 10)?)?;
    stream.launch(read_all, Grid(1), (copy.slice_mut(..9)?,))?;
    stream.synchronize()?;
    stream.launch(read_all, Grid(1), (&mut copy,))?;
    assert!(expect(&stream, Bug::UnwrittenRead).summary.contains("element 9 of 10"));
    Ok(())
}

#[test]
fn an_algorithm_needs_all_that_its_count_covers_and_no_more() -> Outcome {
    let stream = stream();
    let (input, mut chosen) = (stream.upload(&[1u32; 10])?, stream.alloc(10)?);
    let none = cuprim::select(&stream, &mut chosen, &input, Compare::greater(1))?;
    assert_eq!(stream.get(&cuprim::sum(&stream, counted(&chosen, &none))?)?, 0);
    let _ = cuprim::sum(&stream, &all_but_the_last(&stream, 10)?);
    assert!(expect(&stream, Bug::UnwrittenRead).summary.contains("element 9 of 10"));
    Ok(())
}

#[kernel(block = 1)]
fn write_unseen(_: &mut Block, address: usize) {
    // SAFETY: the host passes a live buffer's address.
    unsafe { std::ptr::with_exposed_provenance_mut::<u32>(address).write(0x0000_A5A5) };
}

#[test]
fn what_a_bare_pointer_wrote_counts_as_written() -> Outcome {
    let stream = stream();
    let mut value = stream.alloc(1)?;
    stream.launch(write_unseen, Grid(1), (value.as_view().as_ptr().0,))?;
    stream.launch(read_all, Grid(1), (&mut value,))?;
    assert_eq!(stream.get(&value)?, 0xA5A5);
    Ok(())
}
