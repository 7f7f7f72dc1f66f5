use std::fmt::Debug;

use cuprim::{Builtin, Device, Numeric, Order, Pod, Sortable};
use cuprim_test_kernels::custom::Tagged;
use cuprim_tests::*;

use super::{Padded, for_each_number, lengths};

fn check_pairs<K: Sortable<Home> + Sample, V: Pod + Debug, Home>(
    device: &Device,
    keys: &[K],
    values: &[V],
    order: Order,
) -> Outcome {
    let (stream, expected) = (device.stream()?, sorted_indices(keys, order));
    let (mut sorted, mut moved) = (Padded::new(&stream, keys)?, Padded::new(&stream, values)?);
    cuprim::sort_pairs(&stream, &mut sorted, &mut moved, order)?;
    assert_same(&sorted.values()?, &picked(keys, &expected));
    assert_same(&moved.values()?, &picked(values, &expected));
    Ok(())
}

fn check<K: Sortable<Home> + Sample, Home>(device: &Device, keys: &[K], order: Order) -> Outcome {
    let (stream, expected) = (device.stream()?, sorted_indices(keys, order));
    let mut sorted = Padded::new(&stream, keys)?;
    assert_same(&stream.download(cuprim::argsort(&stream, &sorted, order)?)?, &expected);
    cuprim::sort(&stream, &mut sorted, order)?;
    assert_same(&sorted.values()?, &picked(keys, &expected));
    Ok(())
}

fn check_key<K: Sortable<Home> + Sample, Home>(device: &Device) -> Outcome {
    let len = if device.is_emulated() { 9001 } else { 100_001 };
    check(device, &K::awkward(1, len), Order::Ascending)?;
    check(device, &K::awkward(2, 1000), Order::Descending)?;
    check_pairs(device, &K::awkward(3, 4000), &u64::awkward(4, 4000), Order::Descending)
}

fn check_number<K: Numeric + Sample>(device: &Device) -> Outcome {
    check_key::<K, Builtin>(device)
}

fn every_key_type_sorts_stably_both_ways(device: &Device) -> Outcome {
    check_key::<u8, _>(device)?;
    check_key::<Tagged, _>(device)?;
    for_each_number!(check_number(device))
}

fn every_length_sorts(device: &Device) -> Outcome {
    let mut lengths = lengths(device, &[6656, 7168]).into_iter().chain([70_000]);
    lengths.try_for_each(|len| check(device, &f32::awkward(len as u64, len), Order::Descending))
}

fn equal_and_ordered_keys_sort(device: &Device) -> Outcome {
    check(device, &[u32::MAX; 9000], Order::Ascending)?;
    check(device, &(0..9000).collect::<Vec<u32>>(), Order::Descending)
}

fn values_of_any_size_follow_their_keys(device: &Device) -> Outcome {
    let keys = i32::awkward(5, 6001);
    check_pairs(device, &keys, &f32::awkward(6, 6001), Order::Ascending)?;
    check_pairs(device, &keys, &u8::awkward(7, 6001), Order::Ascending)?;
    check_pairs(device, &keys, &maps(8, 6001), Order::Descending)?;
    check_pairs::<i32, Tagged, _>(device, &[], &[], Order::Descending)
}

on_both_back_ends!(
    every_key_type_sorts_stably_both_ways,
    every_length_sorts,
    equal_and_ordered_keys_sort,
    values_of_any_size_follow_their_keys
);
