use cuprim::{Device, Grid, SharedLen};
use cuprim_test_kernels::collectives::*;
use cuprim_tests::{Outcome, on_both_back_ends, random};

fn a_barrier_between_guarded_accesses_is_met_by_all(device: &Device) -> Outcome {
    let (stream, input) = (device.stream()?, random(1, 1000, |random| random.next_u32()));
    let mut output = stream.zeroed(1000)?;
    stream.launch(
        guarded_copy,
        Grid(2).block(512),
        (&stream.upload(&input)?, SharedLen(512), &mut output),
    )?;
    assert_eq!(stream.download(&output)?, input);
    Ok(())
}

fn every_thread_of_any_block_gets_the_result(device: &Device) -> Outcome {
    let stream = device.stream()?;
    let sizes = [1, 2, 7, 31, 32, 33, 64, 65, 100, 993, 1023, 1024].map(|size| (size, 1, 1));
    for (x, y, z) in sizes.into_iter().chain([(3, 5, 7)]) {
        let n = x * y * z;
        let mut out = stream.zeroed(2 * n)?;
        stream.launch(block_collectives, Grid(2).block((x, y, z)), (&mut out,))?;
        let expected = BlockResults {
            sum: n * (n + 1) / 2,
            least: [n - 1, 1],
            greatest: [0, n],
            tied: 1,
            last: 3 * (n - 1),
            votes: [n.div_ceil(3), 1, (n == 1).into()],
            run: [n, 9],
        };
        stream
            .download(&out)?
            .iter()
            .for_each(|results| assert_eq!(*results, expected, "{n} threads"));
    }
    Ok(())
}

fn reduce_floats(device: &Device, values: &[f32]) -> cuprim::Result<Vec<f32>> {
    let stream = device.stream()?;
    let mut out = stream.zeroed(5)?;
    stream.launch(
        float_reductions,
        Grid(1).block(values.len()),
        (&stream.upload(values)?, &mut out),
    )?;
    stream.download(&out)
}

fn nan_is_neither_least_nor_greatest(device: &Device) -> Outcome {
    assert_eq!(reduce_floats(device, &[f32::NAN, 2.0, 1.0, 1.0, 2.0])?[1..], [1.0, 2.0, 2.0, 1.0]);
    assert_eq!(reduce_floats(device, &[f32::INFINITY; 40])?[3..], [0.0, 0.0]);
    let nan = f32::from_bits(0xFFC0_0001);
    assert_eq!(reduce_floats(device, &[nan, f32::NAN])?[1].to_bits(), nan.to_bits());
    assert_eq!(reduce_floats(device, &[0.0, -0.0])?[1].to_bits(), 0);
    Ok(())
}

fn a_float_sum_is_a_fixed_tree(device: &Device) -> Outcome {
    fn tree(values: &[f32]) -> f32 {
        let half = values.len().next_power_of_two() / 2;
        if half == 0 { values[0] } else { tree(&values[..half]) + tree(&values[half..]) }
    }
    let values = random(2, 777, |random| random.next_f32() - 0.3);
    assert_eq!(reduce_floats(device, &values)?[0].to_bits(), tree(&values).to_bits());
    Ok(())
}

fn warp_operations_respect_a_short_last_warp(device: &Device) -> Outcome {
    let stream = device.stream()?;
    for threads in [1, 4, 32, 38, 95] {
        let mut out = stream.zeroed(threads as usize)?;
        stream.launch(warp_operations, Grid(1).block(threads as usize), (&mut out,))?;
        for (rank, results) in (0u64..).zip(stream.download(&out)?) {
            let (first, lane) = (rank & !31, rank % 32);
            let warp = first..threads.min(first + 32);
            let from = |lane: u64| {
                Some(first.wrapping_add(lane)).filter(|other| warp.contains(other)).unwrap_or(rank)
            };
            let mask = |test: &dyn Fn(u64) -> bool| {
                warp.clone().filter(|&r| test(r)).map(|r| 1 << (r % 32)).sum()
            };
            let last = warp.end - 1;
            let expected = [
                from(2),
                rank,
                from(lane.wrapping_sub(3)),
                from(lane + 3),
                rank,
                from(lane ^ 5),
                mask(&|other| other % 2 == 1),
                mask(&|other| other % 3 == rank % 3),
                if last % 32 >= 4 { 1 } else { 2 },
                warp.clone().sum(),
                last,
                last & !1,
            ];
            assert_eq!(results, expected, "thread {rank} of {threads}");
        }
    }
    Ok(())
}

on_both_back_ends!(
    a_barrier_between_guarded_accesses_is_met_by_all,
    every_thread_of_any_block_gets_the_result,
    nan_is_neither_least_nor_greatest,
    a_float_sum_is_a_fixed_tree,
    warp_operations_respect_a_short_last_warp,
);
