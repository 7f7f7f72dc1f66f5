use cuprim::device::SortedList;
use cuprim::{Device, Grid, SharedLen};
use cuprim_test_kernels::sorted::*;
use cuprim_tests::{Outcome, on_both_back_ends, random};
use proptest::prelude::*;

/// The list lies between two neighbours, which must stay as they are.
fn insert(
    device: &Device,
    list: &[i32],
    len: usize,
    items: &[i32],
) -> cuprim::Result<(Vec<i32>, Vec<u32>)> {
    let stream = device.stream()?;
    let (mut padded, mut positions) =
        (stream.upload(&[&[-1], list, &[-1]].concat())?, stream.alloc(items.len())?);
    let args = (padded.slice_mut(1..=list.len())?, len, &stream.upload(items)?, &mut positions);
    stream.launch(insert_into_span, Grid(1), args)?;
    let [-1, ref list @ .., -1] = stream.download(&padded)?[..] else {
        panic!("a neighbour was overwritten")
    };
    Ok((list.to_vec(), stream.download(&positions)?))
}

fn a_full_list_refuses_what_is_no_less_than_its_last(device: &Device) -> Outcome {
    assert_eq!(insert(device, &[1, 2, 3], 3, &[9, 3])?, (vec![1, 2, 3], vec![REFUSED; 2]));
    assert_eq!(insert(device, &[1, 2, 3], 3, &[2, 0])?, (vec![0, 1, 2], vec![2, 0]));
    assert_eq!(insert(device, &[5, 0, 0], 1, &[7, 6])?, (vec![5, 6, 7], vec![1, 1]));
    assert_eq!(insert(device, &[], 0, &[4])?, (vec![], vec![REFUSED]));
    Ok(())
}

fn payloads_and_comparators_give_a_stable_top_k(device: &Device) -> Outcome {
    let stream = device.stream()?;
    for len in [0, 3, 8, 200] {
        let keys = random(len as u64, len, |random| random.below(40) as f32);
        let (mut least, mut greatest) = (stream.zeroed_scalar()?, stream.alloc(5)?);
        stream.launch(
            extremes,
            Grid(1),
            (&stream.upload(&keys)?, SharedLen(5), &mut least, &mut greatest),
        )?;
        let first = |count, sign: i32| {
            let mut order: Vec<u32> = (0..len as u32).collect();
            order.sort_by_key(|&i| sign * keys[i as usize] as i32);
            order.resize(count, REFUSED);
            order
        };
        assert_eq!(
            (stream.get(&least)?.to_vec(), stream.download(&greatest)?),
            (first(8, 1), first(5, -1))
        );
    }
    Ok(())
}

on_both_back_ends!(
    a_full_list_refuses_what_is_no_less_than_its_last,
    payloads_and_comparators_give_a_stable_top_k
);

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn an_array_and_a_slice_both_match_a_stable_sort(keys in prop::collection::vec(0u8..9, 0..20)) {
        let (mut room, mut expected) = ([(0, 0); 5], Vec::new());
        let (mut array, mut slice) = (SortedList::new(room), SortedList::new(&mut room[..]));
        for (payload, key) in keys.into_iter().enumerate() {
            let position = expected.partition_point(|&(other, _)| other <= key);
            expected.insert(position, (key, payload));
            let position = (position < 5).then_some(position);
            prop_assert_eq!((array.insert_pair(key, payload), slice.insert_pair(key, payload)), (position, position));
        }
        for index in 0..6 {
            let item = expected.get(index).copied().filter(|_| index < 5);
            prop_assert_eq!((array.get(index), slice.get(index)), (item, item));
        }
    }
}
