use cuprim::{Device, Error, Grid, Stream};
use cuprim_test_kernels::copies::copy_within;
use cuprim_test_kernels::launch::read_at;
use cuprim_tests::{Outcome, on_both_back_ends};

/// The GPU knows where a panic was, and the emulator what it said.
fn expect_panic(stream: &Stream, kernel: &str, file: &str, message: &str) {
    let fault = stream.synchronize().unwrap_err();
    let Error::KernelFault { kernel: named, detail } = &fault else { panic!("{fault}") };
    assert_eq!(named, &format!("cuprim_test_kernels::{file}::{kernel}"));
    let clue =
        if stream.device().is_emulated() { message.into() } else { format!("src/{file}.rs:") };
    assert!(detail.contains(&clue), "{detail}");
    assert_eq!(stream.device().synchronize(), Err(fault), "the fault stays");
}

fn a_failed_bounds_check_names_its_kernel(device: &Device) -> Outcome {
    let stream = device.stream()?;
    let (mut span, mut mutex) = (stream.zeroed(4)?, stream.mutex(0)?);
    stream.launch(read_at, Grid(3).block(64), (&mut span, 3, &mut mutex))?;
    stream.synchronize()?;
    stream.launch(read_at, Grid(3).block(64), (&mut span, 4, &mut mutex))?;
    expect_panic(&stream, "read_at", "launch", "index 4 is out of bounds for a span of length 4");
    Ok(())
}

fn bad_copy(device: &Device, to: [usize; 2], from: [usize; 2], message: &str) -> Outcome {
    let stream = device.stream()?;
    let mut span = stream.zeroed(8)?;
    stream.launch(copy_within, Grid(1), (&mut span, [0, 4], [4, 8]))?;
    stream.synchronize()?;
    stream.launch(copy_within, Grid(1), (&mut span, to, from))?;
    expect_panic(&stream, "copy_within", "copies", message);
    Ok(())
}

fn an_overlapping_copy_panics(device: &Device) -> Outcome {
    bad_copy(device, [0, 4], [3, 7], "overlap")
}

fn a_copy_of_unequal_lengths_panics(device: &Device) -> Outcome {
    bad_copy(device, [0, 3], [4, 8], "differ in length")
}

fn a_slice_past_the_end_panics(device: &Device) -> Outcome {
    bad_copy(device, [0, 4], [5, 9], "range 5..9")
}

on_both_back_ends!(; isolated:
    a_failed_bounds_check_names_its_kernel,
    an_overlapping_copy_panics,
    a_copy_of_unequal_lengths_panics,
    a_slice_past_the_end_panics,
);
