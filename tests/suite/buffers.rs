use cuprim::lock::Mutex;
use cuprim::memory::{AsyncPool, KIB, Limit};
use cuprim::{AsView, Device, Error, Grid, Scalar, View};
use cuprim_test_kernels::launch::{add_one, slow_copy};
use cuprim_tests::{Outcome, on_both_back_ends};

fn views_reach_only_their_part(device: &Device) -> Outcome {
    let stream = device.stream()?;
    let mut values = stream.upload(&[1u32, 2, 3, 4, 5, 6])?;
    stream.launch(add_one, Grid(1).block(32), (values.slice_mut(1..3)?,))?;
    let (front, back) = values.split_at_mut(3)?;
    stream.copy(back.slice(1..)?, front.as_view().slice(..2)?)?;
    stream.zero(front.slice(..1)?)?;
    stream.set(values.slice_mut(3..=3)?, 9)?;
    let mut read = [7; 6];
    stream.read(&mut read, &values)?;
    assert_eq!(read, [0, 3, 4, 9, 1, 3]);
    assert_eq!(stream.get(values.slice(2..4)?.cast::<u64>().unwrap())?, 9 << 32 | 4);
    assert!(
        values.slice(1..3)?.cast::<u64>().is_none() && values.slice(..3)?.cast::<u64>().is_none()
    );
    Ok(())
}

fn bad_ranges_and_lengths_are_errors(device: &Device) -> Outcome {
    let stream = device.stream()?;
    let mut values = stream.upload(&[1u8, 2, 3])?;
    for (start, end) in [(2, 4), (2, 1), (usize::MAX, usize::MAX)] {
        assert_eq!(
            values.slice(start..end).map(drop),
            Err(Error::OutOfRange { start, end, len: 3 })
        );
    }
    assert!(values.slice(..=usize::MAX).is_err() && values.split_at_mut(4).is_err());
    let mismatch = |expected, found| Err(Error::LengthMismatch { expected, found });
    assert_eq!(stream.write(&mut values, &[0; 4]), mismatch(3, 4));
    assert_eq!(stream.read(&mut [0; 2], &values), mismatch(2, 3));
    assert_eq!(stream.copy(&mut values, &stream.zeroed(1)?), mismatch(3, 1));
    assert_eq!(stream.get(&values).map(drop), mismatch(1, 3));
    assert_eq!(stream.download(&values)?, [1, 2, 3]);
    assert_eq!(Scalar::try_from(values).map(drop), mismatch(1, 3));
    Ok(())
}

fn empty_buffers_work_and_take_no_memory(device: &Device) -> Outcome {
    let stream = device.stream()?;
    let (mut empty, zeroed) = (stream.upload::<u32>(&[])?, stream.zeroed(0)?);
    stream.copy(&mut empty, &zeroed)?;
    stream.launch(add_one, Grid(1).block(32), (&mut empty,))?;
    assert_eq!((stream.download(&empty)?, stream.memory_info()?.peak), (vec![], 0));
    let elsewhere = Device::emulated().stream()?.zero(&mut empty);
    assert_eq!(elsewhere, Err(Error::WrongDevice { what: "buffer" }));
    Ok(())
}

#[test]
fn a_view_of_no_buffer_is_aligned_for_any_type() {
    #[repr(align(512))]
    struct Page;
    assert_eq!(View::<Page>::default().as_ptr().0 % align_of::<Page>(), 0);
}

fn a_scalar_keeps_its_bits(device: &Device) -> Outcome {
    let stream = device.stream()?;
    let mut scalar = stream.scalar(1.0f64)?;
    stream.set(&mut scalar, -0.0)?;
    assert_eq!(stream.get(&scalar)?.to_bits(), 1 << 63);
    Ok(())
}

fn shrinking_keeps_the_memory_until_asked(device: &Device) -> Outcome {
    let stream = device.stream()?;
    let mut values = stream.upload(&[7u8; 1000])?;
    let address = values.as_view().as_ptr();
    values.resize(2)?;
    values.resize(3)?;
    assert_eq!((values.as_view().as_ptr(), values.capacity()), (address, 1000));
    assert_eq!(values.slice(..4).map(drop), Err(Error::OutOfRange { start: 0, end: 4, len: 3 }));
    values.shrink_to_fit()?;
    assert_eq!((stream.download(&values)?, stream.memory_info()?.used), (vec![7, 7, 0], 256));
    values.resize(0)?;
    assert_eq!(values.capacity(), 3);
    values.shrink_to_fit()?;
    assert_eq!((values.capacity(), stream.memory_info()?.used), (0, 0));
    Ok(())
}

fn growing_is_exact_and_waits_for_other_streams(device: &Device) -> Outcome {
    let (stream, other) = (device.stream()?, device.stream()?);
    let (input, mut values) = (stream.upload(&[1, 2])?, stream.zeroed(2)?);
    other.launch(slow_copy, Grid(1), (&input, &mut values))?;
    values.resize(3)?;
    assert_eq!((values.capacity(), other.download(&values)?), (3, vec![1, 2, 0]));
    values.reserve(4)?;
    values.reserve(1)?;
    assert_eq!((values.capacity(), other.download(&values)?), (7, vec![1, 2, 0]));

    let mut cells = stream.zeroed::<Mutex<u32>>(1)?;
    stream.set(&mut cells, 5)?;
    cells.resize(2)?;
    assert_eq!(stream.download(&cells)?, [5, 0]);
    Ok(())
}

fn a_failure_to_grow_changes_nothing(device: &Device) -> Outcome {
    let stream = device.stream_with(Limit::new(AsyncPool::new(device)?, KIB))?;
    let mut values = stream.upload(&[1u64, 2])?;
    assert!(values.resize(KIB).unwrap_err().is_out_of_memory());
    assert_eq!(values.resize(1 << 61), Err(Error::TooLarge { len: 1 << 61, element_size: 8 }));
    assert!(matches!(values.reserve(usize::MAX), Err(Error::TooLarge { .. })));
    assert_eq!((stream.download(&values)?, stream.memory_info()?.used), (vec![1, 2], 256));
    Ok(())
}

on_both_back_ends!(
    shrinking_keeps_the_memory_until_asked,
    growing_is_exact_and_waits_for_other_streams,
    a_failure_to_grow_changes_nothing,
    views_reach_only_their_part,
    bad_ranges_and_lengths_are_errors,
    empty_buffers_work_and_take_no_memory,
    a_scalar_keeps_its_bits,
);
