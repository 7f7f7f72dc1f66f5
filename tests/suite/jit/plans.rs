//! Plans that are all Rust.

use cuprim::jit::{Fragment, Jit, JitError, Linkage};
use cuprim::{Device, Error, Grid, SharedLen};
use cuprim_test_kernels::fragments::*;
use cuprim_test_kernels::hooks::*;
use cuprim_test_kernels::launch::add_one;
use cuprim_tests::{Outcome, on_both_back_ends};

use super::{assert_says, jit, refusal, settings};

pub fn applied(
    jit: &Jit,
    device: &Device,
    cost: impl cuprim::jit::AsFragment,
    x: &[f64],
) -> cuprim::Result<Vec<f64>> {
    let (stream, kernel) = (device.stream()?, jit.plan(apply).fill("cost", cost).load(device)?);
    let (x, mut y) = (stream.upload(x)?, stream.alloc(x.len())?);
    stream.launch(&kernel, Grid(2), (&x, &mut y))?;
    stream.download(&y)
}

fn a_name_chosen_at_run_time_picks_the_function(device: &Device) -> Outcome {
    let jit = jit();
    jit.register("square", square::<f64>)?;
    jit.register("increment", increment)?;
    assert_eq!(applied(&jit, device, "square", &[3.0, -4.0])?, [9.0, 16.0]);
    assert_eq!(applied(&jit, device, &String::from("increment"), &[3.0, -4.0])?, [4.0, -3.0]);
    Ok(())
}

fn loops_branches_and_inner_calls_survive_inlining(device: &Device) -> Outcome {
    let (jit, x): (_, Vec<f64>) = (jit(), (0..300).map(f64::from).collect());
    assert_eq!(applied(&jit, device, wind, &x)?, x.iter().map(|&x| winding(x)).collect::<Vec<_>>());
    let linkage = jit.plan(apply).fill("cost", wind).compile(device)?.linkage("cost");
    assert_eq!(linkage == Some(Linkage::Inlined), !device.is_emulated());
    Ok(())
}

fn structs_small_integers_and_slices_cross_the_call(device: &Device) -> Outcome {
    let (stream, kernel) =
        (device.stream()?, jit().plan(revise).fill("cost", look_up).load(device)?);
    let term = |weight, power, shift| Term { weight, power, shift };
    let mut terms = stream.upload(&[term(1.5, 2, 0.0), term(2.5, 0, 0.0), term(3.5, 1, 0.0)])?;
    stream.launch(&kernel, Grid(1), (&mut terms, &stream.upload(&[10.0, 20.0, 30.0])?))?;
    assert_eq!(
        stream.download(&terms)?,
        [term(-1.5, 3, 30.0), term(2.5, 1, 9.0), term(-3.5, 2, 18.0)]
    );
    Ok(())
}

fn a_fragment_can_take_spans_and_call_collectives(device: &Device) -> Outcome {
    let kernel =
        jit().plan(cooperate).fill("step", mirror_and_sum).fill("_unused", never).load(device)?;
    let stream = device.stream()?;
    let mut out = stream.zeroed(64)?;
    stream.launch(&kernel, Grid(1), (SharedLen(64), &mut out))?;
    assert_eq!(stream.download(&out)?, (0..64).map(|i| 2016 + 63 - i).collect::<Vec<u32>>());
    Ok(())
}

fn fragments_ab_c_and_a_bc_are_two_kernels(device: &Device) -> Outcome {
    let (jit, stream) = (jit(), device.stream()?);
    for name in ["ab", "bc"] {
        jit.register(name, increment)?;
    }
    for name in ["a", "c"] {
        jit.register(name, square::<f64>)?;
    }
    for (first, second, expected) in [("ab", "c", 17.0), ("a", "bc", 100.0), ("a", "c", 6561.0)] {
        let kernel = jit.plan(compose).fill("first", first).fill("second", second).load(device)?;
        let mut x = stream.upload(&[3.0])?;
        stream.launch(&kernel, Grid(1), (&mut x,))?;
        assert_eq!(stream.get(&x)?, expected);
    }
    let before = jit.stats();
    jit.plan(compose).fill("second", square::<f64>).fill("first", increment).load(device)?;
    assert_eq!(
        (jit.stats().memory_hits, jit.stats().builds),
        (before.memory_hits + 1, before.builds)
    );
    Ok(())
}

fn constants_have_defaults_and_can_be_set(device: &Device) -> Outcome {
    let (stream, plan) =
        (device.stream()?, jit().plan(specialized::<u64>).fill("pick", square::<u64>));
    let run = |plan: &cuprim::jit::Plan<_>| {
        let (mut out, mut generic) = (stream.upload(&[2.0; 3])?, stream.scalar(1 << 20)?);
        stream.launch(&plan.load(device)?, Grid(1), (&mut out, &mut generic))?;
        assert_eq!(stream.get(&generic)?, 1u64 << 40);
        stream.download(&out)
    };
    assert_eq!(run(&plan)?, [3.75, 4.75, 5.75]);
    let plan = plan.set("take_root", true).set("term", Term { weight: 2.0, power: 5, shift: 0.5 });
    assert_eq!(
        run(&plan.set("bias", -128i8).set("digits", [200u8, 0, 255]))?,
        [80.5, -119.5, 135.5]
    );
    let (kernel, mut x) =
        (jit().plan(shift).set("distance", 4u32).load(device)?, stream.scalar(3)?);
    stream.launch(&kernel, Grid(1), (&mut x,))?;
    assert_eq!(stream.get(&x)?, 48);
    Ok(())
}

fn bad_plans_are_named_before_anything_is_built(device: &Device) -> Outcome {
    let jit = jit();
    let (plan, path) = (|| jit.plan(apply), "cuprim_test_kernels::hooks::apply");
    jit.register("taken", increment)?;
    assert_eq!(
        refusal(jit.register("taken", wind)),
        JitError::Duplicate { what: "fragment", name: "taken".into() }
    );
    assert_eq!(
        refusal(plan().load(device)),
        JitError::Unfilled { caller: path.into(), hook: "cost".into() }
    );
    assert_says(
        plan().fill("cost", wind).fill("cost", wind).load(device),
        &["hook `cost` is defined twice"],
    );
    assert_says(
        plan().fill("cost", "absent").load(device),
        &["the registry has no fragment `absent`"],
    );
    assert_says(plan().fill("price", wind).load(device), &[path, "has no hook `price`"]);
    assert_says(
        plan().fill("cost", square::<u64>).load(device),
        &["square<u64>", "`cost`", "`fn(u64) -> u64`", "`fn(f64) -> f64`"],
    );
    assert_says(plan().fill("cost", subtract).load(device), &["subtract", "`fn(f64, f64) -> f64`"]);
    assert_says(
        plan().fill("cost", subtract_greatest).load(device),
        &["for any block", "for one thread"],
    );
    assert_says(plan().fill("cost", wind).set("size", 1).load(device), &["has no constant `size`"]);
    assert_says(plan().fill("cost", wind).optimization(4).load(device), &["from 0 to 3"]);
    assert_says(
        jit.plan(cooperate).fill("step", needs_a_warp).load(device),
        &["32 x 1 x 1", "64 x 1 x 1"],
    );
    let generic = || jit.plan(specialized::<f32>).fill("pick", square::<f32>);
    assert_says(generic().set("bias", 1u8).load(device), &["constant `bias`", "`u8`", "`i8`"]);
    assert_says(generic().fill("take_root", never).load(device), &["has no hook `take_root`"]);
    assert_eq!(jit.stats().builds, 0);
    assert_eq!(applied(&jit, device, "taken", &[1.0])?, [2.0]);
    Ok(())
}

fn an_evicted_kernel_outlives_its_holders_and_its_launches(device: &Device) -> Outcome {
    let mut settings = settings();
    settings.memory_bytes = 30_000;
    let (jit, stream) = (Jit::with(settings), device.stream()?);
    let plan =
        |bias: i8| jit.plan(specialized::<f32>).fill("pick", square::<f32>).set("bias", bias);
    let (held, mut generic) = (plan(0).load(device)?, stream.scalar(1.0)?);
    let mut outs: Vec<_> = (0..12).map(|_| stream.zeroed::<f64>(500)).collect::<Result<_, _>>()?;
    let (last, others) = outs.split_last_mut().unwrap();
    for (bias, out) in others.iter_mut().enumerate() {
        stream.launch(&plan(bias as i8).load(device)?, Grid(1), (out, &mut generic))?;
        assert!(jit.stats().memory_bytes <= 30_000);
    }
    let (graph, ()) = stream.capture(|stream| {
        stream.launch(&plan(11).load(device)?, Grid(1), (&mut *last, &mut generic))
    })?;
    jit.clear_memory();
    assert_eq!(jit.stats().memory_bytes, 0);
    graph.replay()?;
    drop(graph);
    for (bias, out) in outs.iter().enumerate() {
        assert_eq!(stream.download(out)?[0], 0.75 + bias as f64);
    }
    stream.launch(&held, Grid(1), (&mut outs[0], &mut generic))?;
    assert_eq!(stream.download(&outs[0])?[0], 1.5 * 0.75 * 0.75 + 0.75);
    Ok(())
}

fn a_plain_kernel_can_be_planned_and_each_device_gets_its_own(device: &Device) -> Outcome {
    let (jit, other) = (jit(), Device::emulated());
    jit.warm_up(device)?;
    let (here, there) = (jit.plan(add_one).load(device)?, jit.plan(add_one).load(&other)?);
    device.load(&here).and(other.load(&there))?;
    assert_eq!(other.load(&here), Err(Error::WrongDevice { what: "function" }));
    Ok(())
}

fn a_panic_in_a_fragment_names_the_kernel(device: &Device) -> Outcome {
    let (stream, kernel) =
        (device.stream()?, jit().plan(revise).fill("cost", look_up).load(device)?);
    let mut terms = stream.upload(&[Term { weight: 0.0, power: 1, shift: 0.0 }])?;
    stream.launch(&kernel, Grid(1), (&mut terms, &stream.upload(&[0.0])?))?;
    let clue = if device.is_emulated() { "index is 1" } else { "src/fragments.rs:" };
    assert_says(stream.synchronize(), &["kernel cuprim_test_kernels::hooks::revise failed", clue]);
    Ok(())
}

on_both_back_ends!(
    a_name_chosen_at_run_time_picks_the_function,
    loops_branches_and_inner_calls_survive_inlining,
    structs_small_integers_and_slices_cross_the_call,
    a_fragment_can_take_spans_and_call_collectives,
    fragments_ab_c_and_a_bc_are_two_kernels,
    constants_have_defaults_and_can_be_set,
    bad_plans_are_named_before_anything_is_built,
    an_evicted_kernel_outlives_its_holders_and_its_launches,
    a_plain_kernel_can_be_planned_and_each_device_gets_its_own;
    isolated: a_panic_in_a_fragment_names_the_kernel,
);

#[test]
fn the_emulator_refuses_cpp() -> Outcome {
    // SAFETY: it is never run.
    let cost = unsafe { Fragment::cpp("cost", "__device__ double cost(double x) { return x; }") }?;
    assert!(matches!(
        applied(&jit(), &Device::emulated(), &cost, &[1.0]),
        Err(Error::Unsupported { .. })
    ));
    Ok(())
}
