//! The kinds of step. Each draws its own sizes, checks its own result, and keeps nothing.

use cuprim::space::InShared;
use cuprim::{Compare, Grid, Order, SharedLen, Stream, Sum, counted};
use cuprim_test_kernels::cooperative::relay;
use cuprim_test_kernels::fragments::{Term, square};
use cuprim_test_kernels::hooks::specialized;
use cuprim_test_kernels::launch::add_one;
use cuprim_test_kernels::workloads::staged_sum;
use cuprim_tests::Outcome;

use super::Worker;

type Kind = (&'static str, fn(&mut Worker) -> Outcome);

pub(super) const KINDS: &[Kind] = &[
    ("allocate up to the limit", allocate_up_to_the_limit),
    ("grow and shrink", grow_and_shrink),
    ("launch at a new shared size", launch_at_a_new_shared_size),
    ("sort", sort),
    ("select, scan and sum", select_scan_and_sum),
    ("capture and replay", capture_and_replay),
    ("launch cooperatively", launch_cooperatively),
    ("copy through pinned memory", copy_through_pinned_memory),
    ("use a passing stream", use_a_passing_stream),
    ("link at run time", link_at_run_time),
];

fn allocate_up_to_the_limit(worker: &mut Worker) -> Outcome {
    let (mut held, len) = (Vec::new(), worker.common.max_len);
    loop {
        let wanted = len / 2 + worker.size(len);
        match worker.stream.alloc::<u32>(wanted) {
            Ok(buffer) => held.push((buffer, worker.random.next_u32())),
            Err(error) if error.is_out_of_memory() => break,
            Err(error) => return Err(error),
        }
    }
    // Both ends of a few, so that the limit stays full for no longer than it must.
    held.truncate(3);
    let ends = |len| [0..1, len - 1..len];
    for (buffer, mark) in &mut held {
        for end in ends(buffer.len()) {
            worker.stream.set(buffer.slice_mut(end)?, *mark)?;
        }
    }
    for (buffer, mark) in &held {
        for end in ends(buffer.len()) {
            assert_eq!(worker.stream.get(buffer.slice(end)?)?, *mark);
        }
    }
    Ok(())
}

fn grow_and_shrink(worker: &mut Worker) -> Outcome {
    let mut values = worker.values(worker.common.max_len);
    let mut buffer = worker.stream.upload(&values)?;
    for _ in 0..3 {
        let len = worker.size(worker.common.max_len);
        values.resize(len, 0);
        buffer.resize(len)?;
    }
    buffer.shrink_to_fit()?;
    assert!(worker.stream.download(&buffer)? == values);
    Ok(())
}

fn launch_at_a_new_shared_size(worker: &mut Worker) -> Outcome {
    let most = worker.stream.device().max_shared_bytes(staged_sum)? / 4;
    let room = 1 + worker.random.below(most as u32) as usize;
    let len = worker.size(room.min(worker.common.max_len));
    let (input, mut total) = (worker.common.table.slice(..len)?, worker.stream.zeroed_scalar()?);
    worker.stream.launch(staged_sum, Grid(1), (input, SharedLen(room), &mut total))?;
    assert_eq!(worker.stream.get(&total)?, (0..len as u32).sum());
    Ok(())
}

fn sort(worker: &mut Worker) -> Outcome {
    let (mut values, stream) = (worker.values(worker.common.max_len), &worker.stream);
    let mut keys = stream.upload(&values)?;
    cuprim::sort(stream, &mut keys, Order::Ascending)?;
    values.sort_unstable();
    assert!(stream.download(&keys)? == values);
    Ok(())
}

fn select_scan_and_sum(worker: &mut Worker) -> Outcome {
    let (values, stream) = (worker.values(worker.common.max_len), &worker.stream);
    let (mut input, mut small) = (stream.upload(&values)?, stream.alloc(values.len())?);
    let count = cuprim::select(stream, &mut small, &input, Compare::less(500))?;
    cuprim::inclusive_scan(stream, &mut input, counted(&small, &count), Sum)?;
    let total = cuprim::sum(stream, counted(&small, &count))?;
    let mut sum = 0;
    let running = |value| {
        sum += value;
        sum
    };
    let sums: Vec<u32> = values.into_iter().filter(|&value| value < 500).map(running).collect();
    assert!(stream.download(input.slice(..stream.get(&count)?)?)? == sums);
    assert_eq!(stream.get(&total)?, sum);
    Ok(())
}

fn capture_and_replay(worker: &mut Worker) -> Outcome {
    let (replays, values) = (worker.size(4) as u32, worker.values(worker.common.max_len));
    let mut buffer = worker.stream.upload(&values)?;
    let (graph, total) = worker.stream.capture(|stream| {
        stream.launch(add_one, Grid(2).block(64), (&mut buffer,))?;
        cuprim::sum(stream, &buffer)
    })?;
    drop(buffer);
    (0..replays).try_for_each(|_| graph.replay())?;
    drop(graph);
    assert_eq!(worker.stream.get(&total)?, values.iter().map(|value| value + replays).sum());
    Ok(())
}

fn launch_cooperatively(worker: &mut Worker) -> Outcome {
    let (len, threads) = (worker.size(worker.common.max_len / 2), worker.size(64));
    let stream = &worker.stream;
    let (mut values, mut blocks) = (stream.alloc(2 * len)?, stream.zeroed_scalar()?);
    stream.copy(&mut values, worker.common.table.slice(..2 * len)?)?;
    let arguments = (&mut values, 2, SharedLen(1), &mut blocks, ());
    stream.launch(relay::<InShared>, Grid::resident(len).block(threads), arguments)?;
    assert!(stream.download(values.slice(..len)?)?.into_iter().eq(4..4 + len as u32));
    Ok(())
}

fn copy_through_pinned_memory(worker: &mut Worker) -> Outcome {
    let (values, stream) = (worker.values(worker.common.max_len), &worker.stream);
    let mut buffer = stream.alloc(values.len())?;
    let mut pinned = stream.device().pinned(values.len())?;
    pinned.as_mut_slice()?.copy_from_slice(&values);
    stream.write_async(&mut buffer, &pinned)?;
    stream.launch(add_one, Grid(2).block(64), (&mut buffer,))?;
    stream.read_async(&mut pinned, &buffer)?;
    drop(buffer);
    assert!(pinned.as_slice()?.iter().copied().eq(values.iter().map(|value| value + 1)));
    Ok(())
}

fn use_a_passing_stream(worker: &mut Worker) -> Outcome {
    let (values, stream) = (worker.values(worker.common.max_len), &worker.stream);
    let (input, mut output) = (stream.upload(&values)?, stream.alloc(values.len())?);
    stream.device().stream()?.copy(&mut output, &input)?;
    drop(input);
    stream.zeroed::<u32>(values.len())?;
    assert!(stream.download(&output)? == values);
    Ok(())
}

/// Small shifts come often and hit the cache, and large ones are linked anew.
fn link_at_run_time(worker: &mut Worker) -> Outcome {
    let (shift, in_graph) = (worker.size(1 << 12) as f64, worker.random.below(2) == 0);
    let (stream, term) = (&worker.stream, Term { weight: 2.0, power: 1, shift });
    let (mut out, mut squared) = (stream.upload(&[5.0])?, stream.scalar(3.0)?);
    let plan = worker.common.jit.plan(specialized::<f32>).fill("pick", square::<f32>);
    let plan = plan.set("term", term).set("bias", 0i8).set("digits", [0u8; 3]);
    let mut launch = |stream: &Stream| {
        stream.launch(&plan.load(stream.device())?, Grid(1), (&mut out, &mut squared))
    };
    if in_graph {
        stream.capture(launch)?.0.replay()?
    } else {
        launch(stream)?
    }
    assert_eq!((stream.get(&out)?, stream.get(&squared)?), (10.0 + shift, 9.0));
    Ok(())
}
