use std::fmt::Debug;

use cuprim::{Device, Index, Numeric, Pod};
use cuprim_test_kernels::custom::{Excess, Tagged};
use cuprim_test_kernels::launch::Wide;
use cuprim_tests::*;

use super::{Padded, for_each_number, guard, lengths};

fn check_moves<T: Pod + Debug, I: Index + TryFrom<u32, Error: Debug>>(device: &Device) -> Outcome {
    let stream = device.stream()?;
    for len in lengths(device, &[2048]) {
        let bytes = random(1, (len + 1) * size_of::<T>(), |random| random.next_u32() as u8);
        let values: Vec<T> =
            bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect();
        let (input, mut output) = (Padded::new(&stream, &values)?, Padded::output(&stream, len)?);
        cuprim::fill(&stream, &mut output, values[0])?;
        assert_same(&output.values()?, &vec![values[0]; len]);

        let order = &sorted_indices(&u32::awkward(2, len + 1), cuprim::Order::Ascending)[1..];
        let indices = Padded::<I>::new(
            &stream,
            &order.iter().map(|&index| index.try_into().unwrap()).collect::<Vec<_>>(),
        )?;
        cuprim::gather(&stream, &mut output, &input, &indices)?;
        assert_same(&output.values()?, &picked(&values, order));

        let (mut scattered, mut expected) =
            (Padded::output(&stream, len + 1)?, vec![guard(); len + 1]);
        order.iter().for_each(|&index| expected[index as usize] = values[index as usize]);
        cuprim::scatter(&stream, &mut scattered, &output, &indices)?;
        assert_same(&scattered.values()?, &expected);
        cuprim::copy(&stream, &mut scattered, &input)?;
        assert_same(&scattered.values()?, &values);
    }
    Ok(())
}

fn fill_copy_gather_and_scatter_take_any_type(device: &Device) -> Outcome {
    check_moves::<u8, u32>(device)?;
    check_moves::<Tagged, i32>(device)?;
    check_moves::<f32, i64>(device)?;
    check_moves::<f64, u64>(device)?;
    check_moves::<[u8; 19], usize>(device)?;
    check_moves::<Wide, isize>(device)
}

fn fill_takes_an_element_larger_than_a_launchs_arguments(device: &Device) -> Outcome {
    let stream = device.stream()?;
    let value: [u16; 2100] = std::array::from_fn(|index| index as u16);
    let mut output = Padded::output(&stream, 3)?;
    cuprim::fill(&stream, &mut output, value)?;
    assert_same(&output.values()?, &[value; 3]);
    Ok(())
}

fn check_sequence<T: Numeric + Debug>(device: &Device) -> Outcome {
    let stream = device.stream()?;
    for len in lengths(device, &[2048]) {
        let mut output = Padded::output(&stream, len)?;
        cuprim::sequence(&stream, &mut output, T::from_index(5), T::from_index(3))?;
        assert_same(
            &output.values()?,
            &(0..len).map(|i| T::from_index(5 + 3 * i)).collect::<Vec<_>>(),
        );
    }
    Ok(())
}

fn sequences_count_in_every_type(device: &Device) -> Outcome {
    for_each_number!(check_sequence(device))
}

fn a_users_transform_maps(device: &Device) -> Outcome {
    let stream = device.stream()?;
    for len in lengths(device, &[2048]) {
        let (loads, mut output) =
            (random(3, len, |random| random.next_f32()), Padded::output(&stream, len)?);
        cuprim::map(
            &stream,
            &mut output,
            Padded::new(&stream, &loads)?,
            Excess { capacity: 0.25 },
        )?;
        assert_same(
            &output.values()?,
            &loads.iter().map(|load| f64::from(load - 0.25).max(0.0)).collect::<Vec<_>>(),
        );
    }
    Ok(())
}

on_both_back_ends!(
    [cuprim_tests::smallest_card()]
    fill_copy_gather_and_scatter_take_any_type,
    fill_takes_an_element_larger_than_a_launchs_arguments,
    sequences_count_in_every_type,
    a_users_transform_maps,
);
