//! Locks under contention, and `Best`.

use anyhow::Result;
use cuprim::lock::{Mutex, Winner};
use cuprim::{Grid, Kernel};
use cuprim_bench_kernels::{contend, hash, offer};

use crate::harness::{Bench, measure};
use crate::peers::address;
use crate::random::random;

const THREADS: usize = 256;

pub fn run(bench: &Bench) -> Result<()> {
    for (locks, blocks, every_thread) in
        [(1, 8192, false), (1024, 8192, false), (1, 64, true), (32, 264, true), (1024, 1056, true)]
    {
        let case = format!("lock_{locks}_by_{}", if every_thread { "threads" } else { "blocks" });
        if bench.wants(&case) {
            contention(bench, &case, locks, blocks, every_thread)?;
        }
    }
    if bench.wants("best_offer") { best(bench) } else { Ok(()) }
}

fn contention(
    bench: &Bench,
    case: &str,
    locks: usize,
    blocks: usize,
    every_thread: bool,
) -> Result<()> {
    let (stream, fresh) = (&bench.stream, vec![[0, u32::MAX]; locks]);
    let mut expected = fresh.clone();
    for value in (0..blocks * THREADS)
        .step_by(if every_thread { 1 } else { THREADS })
        .map(|id| hash(id as u32))
    {
        let [count, least] = &mut expected[value as usize % locks];
        (*count, *least) = (*count + 1, value.min(*least));
    }

    let mut forms = vec![(case.to_owned(), Kernel::of(contend::<false>))];
    if every_thread {
        forms[0].0 += "_guard";
        forms.insert(0, (case.to_owned(), Kernel::of(contend::<true>)));
    }
    let mut ours = Vec::new();
    for (name, kernel) in forms {
        let run = |cells: &mut cuprim::Buffer<Mutex<[u32; 2]>>| {
            stream.write(&mut *cells, &fresh)?;
            bench.time(|stream| {
                stream.launch(kernel, Grid(blocks), (u32::from(every_thread), cells))
            })
        };
        let time = measure(&name, &mut stream.zeroed(locks)?, run, |cells| {
            Ok(stream.download(cells)? == expected)
        })?;
        ours.push((name, time));
    }

    for (peer, function) in [("cuopt", "cuopt_contend"), ("libcu++", "libcudacxx_contend")] {
        let theirs = measure(
            peer,
            &mut stream.zeroed::<[[u32; 2]; 2]>(locks)?,
            // SAFETY: there is room for this many cells, each a lock and then its data.
            |cells| unsafe {
                bench.time_peer(function, &[address(cells), locks, blocks, every_thread.into()])
            },
            |cells| Ok(stream.download(cells)?.iter().map(|[_, data]| data).eq(&expected)),
        )?;
        ours.iter().for_each(|(name, time)| bench.report(name, peer, *time, theirs));
    }
    Ok(())
}

fn best(bench: &Bench) -> Result<()> {
    const BLOCKS: usize = 1056;
    let (stream, values) = (&bench.stream, random(1, BLOCKS * THREADS, |random| random.next_f64()));
    let (id, &cost) = (0u64..).zip(&values).min_by(|a, b| a.1.total_cmp(b.1)).expect("some costs");
    let costs = stream.upload(&values)?;

    let ours = measure(
        "best_offer",
        &mut stream.best()?,
        |best| {
            stream.set(&mut *best, None)?;
            bench.time(|stream| stream.launch(offer, Grid(BLOCKS), (&costs, best)))
        },
        |best| Ok(stream.get(best)? == Some(Winner { cost, id, payload: [id, !id] })),
    )?;
    let theirs = measure(
        "cuopt",
        &mut stream.zeroed_scalar::<[u64; 3]>()?,
        |cell| {
            stream.set(&mut *cell, [f64::INFINITY.to_bits(), 0, 0])?;
            // SAFETY: there is a cost for each thread, and the cell has the peer's layout.
            unsafe { bench.time_peer("cuopt_offer", &[address(&costs), address(cell), BLOCKS]) }
        },
        |cell| Ok(stream.get(cell)? == [cost.to_bits(), id, !id]),
    )?;
    bench.report("best_offer", "cuopt", ours, theirs);
    Ok(())
}
