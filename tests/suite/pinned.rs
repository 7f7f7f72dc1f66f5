use cuprim::{Buffer, Device, Error, Grid, Result, Stream};
use cuprim_test_kernels::launch::slow_copy;
use cuprim_tests::{Outcome, on_both_back_ends};

/// A buffer that will hold these values, once the stream gets there.
fn slowly(stream: &Stream, values: &[u32]) -> Result<Buffer<u32>> {
    let (input, mut output) = (stream.upload(values)?, stream.zeroed(values.len())?);
    stream.launch(slow_copy, Grid(1), (&input, &mut output)).map(|()| output)
}

fn the_host_waits_for_a_copy_before_it_reads(device: &Device) -> Outcome {
    let (stream, mut pinned) = (device.stream()?, device.pinned(2)?);
    assert_eq!(pinned.as_slice()?, [0, 0]);
    stream.read_async(&mut pinned, slowly(&stream, &[1, 2, 3])?.slice(1..)?)?;
    assert_eq!(pinned.as_slice()?, [2, 3]);
    Ok(())
}

fn the_host_waits_for_a_copy_before_it_writes_or_drops(device: &Device) -> Outcome {
    let (stream, mut pinned) = (device.stream()?, device.pinned(2)?);
    pinned.as_mut_slice()?.fill(7);
    let mut sevens = slowly(&stream, &[0, 0])?;
    stream.write_async(&mut sevens, &pinned)?;
    pinned.as_mut_slice()?.fill(9);
    let mut nines = slowly(&stream, &[0, 0])?;
    stream.write_async(&mut nines, &pinned)?;
    drop(pinned);
    assert_eq!([stream.download(&sevens)?, stream.download(&nines)?], [[7, 7], [9, 9]]);
    Ok(())
}

fn copies_on_different_streams_happen_in_program_order(device: &Device) -> Outcome {
    let (slow, quick, mut pinned) = (device.stream()?, device.stream()?, device.pinned(1)?);
    let (mut after_write, nine) = (quick.zeroed(1)?, quick.upload(&[9])?);
    slow.read_async(&mut pinned, &slowly(&slow, &[7])?)?;
    quick.write_async(&mut after_write, &pinned)?;
    let mut before_write = slowly(&slow, &[0])?;
    slow.write_async(&mut before_write, &pinned)?;
    quick.read_async(&mut pinned, &nine)?;
    assert_eq!(pinned.as_slice()?, [9]);
    assert_eq!([quick.get(&after_write)?, slow.get(&before_write)?], [7, 7]);
    Ok(())
}

fn bad_sizes_and_devices_are_errors(device: &Device) -> Outcome {
    let (stream, mut pinned) = (device.stream()?, device.pinned::<u32>(2)?);
    let mut three = stream.zeroed(3)?;
    let mismatch = Err(Error::LengthMismatch { expected: 2, found: 3 });
    assert_eq!(stream.write_async(&mut three, &pinned), mismatch);
    assert_eq!(stream.read_async(&mut pinned, &three), mismatch);
    let foreign = stream.write_async(&mut three, &Device::emulated().pinned(3)?);
    assert_eq!(foreign, Err(Error::WrongDevice { what: "pinned memory" }));
    assert!(matches!(device.pinned::<u64>(1 << 61), Err(Error::TooLarge { .. })));
    let requested = 1 << 50;
    assert_eq!(device.pinned::<u8>(requested).map(drop), Err(Error::OutOfHostMemory { requested }));

    let mut empty = device.pinned(0)?;
    stream.read_async(&mut empty, three.slice(..0)?)?;
    assert!(empty.is_empty() && empty.as_slice()?.is_empty());
    Ok(())
}

on_both_back_ends!(
    the_host_waits_for_a_copy_before_it_reads,
    the_host_waits_for_a_copy_before_it_writes_or_drops,
    copies_on_different_streams_happen_in_program_order,
    bad_sizes_and_devices_are_errors,
);
