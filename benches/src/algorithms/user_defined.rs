//! A user's own operator and predicate against the ready-made ones, which stand as the peer.

use anyhow::Result;
use cuprim_bench_kernels::user_defined::{Add, Below};

use super::case::{Case, kept};
use super::float::Float;
use super::scan::require_same_selection;

pub fn operator(case: &Case, len: usize) -> Result<()> {
    let input = case.uniform::<f32>(len)?;
    case.race(
        "ready_made",
        (case.poisoned::<f32>(len)?, case.poisoned(len)?),
        |sums| case.bench.time(|stream| cuprim::inclusive_scan(stream, sums, &input, Add)),
        |sums| case.bench.time(|stream| f32::scan(stream, sums, &input)),
        |own, ready_made| case.require_close(own, ready_made, f32::SUM_TOLERANCE),
    )
}

pub fn predicate(case: &Case, len: usize) -> Result<()> {
    let (input, below_half) = (case.uniform::<f32>(len)?, Below { limit: 0.5 });
    case.race(
        "ready_made",
        ((case.poisoned::<f32>(len)?, None), (case.poisoned(len)?, None)),
        |(output, count)| {
            case.time_keeping(count, |stream| cuprim::select(stream, output, &input, below_half))
        },
        |(output, count)| {
            case.time_keeping(count, |stream| f32::select_below_half(stream, output, &input))
        },
        |(own, own_count), (ready_made, count)| {
            require_same_selection(case, (own, kept(own_count)?), (ready_made, kept(count)?))
        },
    )
}
