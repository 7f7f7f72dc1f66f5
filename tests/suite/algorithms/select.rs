use std::fmt::Debug;

use cuprim::device::Predicate;
use cuprim::{Builtin, Compare, Device, Numeric, Selectable};
use cuprim_test_kernels::custom::ShiftIs;
use cuprim_tests::*;

use super::{Padded, for_each_number, guard, lengths};

pub(super) fn check<T: Selectable<P, Home> + Debug, P: Predicate<T>, Home>(
    device: &Device,
    values: &[T],
    predicate: P,
    passes: fn(&T) -> bool,
) -> Outcome {
    let (stream, len) = (device.stream()?, values.len());
    let (passed, failed): (Vec<T>, Vec<T>) = values.iter().partition(|value| passes(value));
    let expect = |output: Padded<T>, count, mut expected: Vec<T>| {
        assert_eq!(stream.get(count)?, expected.len());
        expected.resize(len, guard());
        output.values().map(|values| assert_same(&values, &expected))
    };
    let (input, output) = (Padded::new(&stream, values)?, || Padded::output(&stream, len));
    let (mut alone, mut selected, mut rejected) = (output()?, output()?, output()?);
    let count = cuprim::select(&stream, &mut alone, &input, predicate)?;
    let counts = cuprim::partition(&stream, &mut selected, &mut rejected, &input, predicate)?;
    expect(alone, count, passed.clone())?;
    expect(selected, counts.0, passed)?;
    expect(rejected, counts.1, failed)
}

fn check_number<T: Numeric + Sample>(device: &Device) -> Outcome {
    lengths(device, &[1536, 13_824]).into_iter().try_for_each(|len| {
        check::<T, _, Builtin>(
            device,
            &T::awkward(1, len),
            Compare::greater(T::zeroed()),
            |&value| value > T::zeroed(),
        )
    })
}

fn selection_and_partition_keep_order(device: &Device) -> Outcome {
    for_each_number!(check_number(device))
}

fn everything_or_nothing_may_pass(device: &Device) -> Outcome {
    let bytes = u8::awkward(2, 30_001);
    check(device, &bytes, Compare::at_least(0), |_| true)?;
    check(device, &bytes, Compare::less(0), |_| false)?;
    check(device, &bytes, Compare::equal(255), |&byte| byte == 255)
}

fn a_users_predicate_selects(device: &Device) -> Outcome {
    let predicate = ShiftIs { modulus: 5, remainder: 2 };
    let mut lengths = lengths(device, &[3072]).into_iter().chain([160_000, 900_000]);
    lengths.try_for_each(|len| check(device, &maps(3, len), predicate, |map| map.shift % 5 == 2))
}

on_both_back_ends!(
    [cuprim_tests::smallest_card()]
    selection_and_partition_keep_order,
    everything_or_nothing_may_pass,
    a_users_predicate_selects,
);
