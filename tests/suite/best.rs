use cuprim::lock::{Best, Winner};
use cuprim::param::{Slice, SliceMut};
use cuprim::{AsKernel, Device, Grid, Key};
use cuprim_test_kernels::best::*;
use cuprim_tests::{Outcome, on_both_back_ends, random};

/// The id of each cell's winner, which must have kept its own cost and payload.
fn winners<K: Key>(
    device: &Device,
    kernel: impl AsKernel<Params = (Slice<K>, SliceMut<Best<K, [u64; 2]>>)>,
    costs: &[K],
    cells: usize,
) -> cuprim::Result<Vec<Option<usize>>> {
    let stream = device.stream()?;
    let mut cells = stream.zeroed(cells)?;
    stream.launch(kernel, Grid(7).block(100), (&stream.upload(costs)?, &mut cells))?;
    let check = |winner: Winner<K, [u64; 2]>| {
        let id = winner.id as usize;
        assert_eq!(bytemuck::bytes_of(&winner.cost), bytemuck::bytes_of(&costs[id]));
        assert_eq!(winner.payload, payload(id));
        id
    };
    Ok(stream.download(&cells)?.into_iter().map(|winner| winner.map(check)).collect())
}

fn equal_costs_go_to_the_lowest_id_on_every_run(device: &Device) -> Outcome {
    for _ in 0..20 {
        assert_eq!(winners(device, offer_all::<f64>, &[2.5; 1000], 1)?, [Some(0)]);
    }
    Ok(())
}

fn each_cell_keeps_its_least(device: &Device) -> Outcome {
    for (seed, cells, spread) in [(1, 1, 1 << 30), (2, 3, 5), (3, 50, 100)] {
        let costs = random(seed, 5000, |random| random.below(spread) as i32 - 3);
        let least = |cell| (cell..costs.len()).step_by(cells).min_by_key(|&i| costs[i]);
        let expected: Vec<_> = (0..cells).map(least).collect();
        assert_eq!(winners(device, offer_all::<i32>, &costs, cells)?, expected);
        let costs: Vec<_> = costs.iter().map(|&cost| f64::from(cost) * 1e-300).collect();
        assert_eq!(winners(device, offer_all::<f64>, &costs, cells)?, expected);
    }
    Ok(())
}

fn extreme_costs_are_ordinary(device: &Device) -> Outcome {
    let (inf, nan) = (f32::INFINITY, f32::from_bits(0xFFC0_1234));
    let cases: [(&[f32], _); 6] = [
        (&[], None),
        (&[nan, nan], Some(0)),
        (&[nan, inf, inf], Some(1)),
        (&[nan, 2.0, 1.0, 1.0], Some(2)),
        (&[1.0, 0.0, -0.0], Some(1)),
        (&[f32::MIN, -inf], Some(1)),
    ];
    for (costs, expected) in cases {
        assert_eq!(winners(device, offer_all::<f32>, costs, 1)?, [expected], "{costs:?}");
    }
    assert_eq!(winners(device, offer_all::<u64>, &[u64::MAX; 3], 1)?, [Some(0)]);
    Ok(())
}

fn the_host_can_seed_and_reset_a_cell(device: &Device) -> Outcome {
    let stream = device.stream()?;
    let (costs, mut best) = (stream.upload(&[3.0, 2.0])?, stream.best()?);
    let seed = |cost, id| Some(Winner { cost, id, payload: [7, 7] });
    let offered = Some(Winner { cost: 2.0, id: 1, payload: payload(1) });
    for (before, after) in [
        (seed(1.0, 9), seed(1.0, 9)),
        (seed(2.0, 0), seed(2.0, 0)),
        (seed(2.0, 9), offered),
        (None, offered),
    ] {
        stream.set(&mut best, before)?;
        stream.launch(offer_all::<f64>, Grid(1).block(2), (&costs, &mut best))?;
        assert_eq!(stream.get(&best)?, after);
    }
    Ok(())
}

fn each_block_has_its_own_block_best(device: &Device) -> Outcome {
    let (stream, costs) = (device.stream()?, random(4, 10 * 70, |random| random.below(9) as f32));
    let mut ids = stream.alloc(10)?;
    stream.launch(best_in_block, Grid(10).block(70), (&stream.upload(&costs)?, (), &mut ids))?;
    let least = |block: u64| {
        (70 * block..70 * block + 70).min_by_key(|&i| costs[i as usize] as u32).unwrap()
    };
    assert_eq!(stream.download(&ids)?, (0..10).map(least).collect::<Vec<_>>());
    Ok(())
}

on_both_back_ends!(
    equal_costs_go_to_the_lowest_id_on_every_run,
    each_cell_keeps_its_least,
    extreme_costs_are_ordinary,
    the_host_can_seed_and_reset_a_cell,
    each_block_has_its_own_block_best,
);
