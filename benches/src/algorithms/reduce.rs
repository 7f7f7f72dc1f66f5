//! Sum and argmin against CUB.

use anyhow::{Result, ensure};

use super::case::{Case, kept};
use super::float::Float;
use crate::peers::address;

pub fn sum<T: Float>(case: &Case, len: usize) -> Result<()> {
    let input = case.uniform::<T>(len)?;
    case.race(
        "cub",
        (None, case.poisoned::<T>(1)?),
        |total| case.time_keeping(total, |stream| T::sum(stream, &input)),
        // SAFETY: there is room for one value, and the input is this long.
        |total| unsafe { case.time_peer::<T>("cub_sum", &[address(total), address(&input), len]) },
        |ours, theirs| {
            // Seven standard deviations. This shows that the input is what it should be.
            let (total, spread) = (case.stream().get(theirs)?.into(), 2.0 * (len as f64).sqrt());
            ensure!((total - len as f64 / 2.0).abs() < spread, "{len} items sum to {total}");
            case.require_close(kept(ours)?, theirs, T::SUM_TOLERANCE)
        },
    )
}

pub fn argmin<T: Float>(case: &Case, len: usize) -> Result<()> {
    let (stream, input) = (case.stream(), case.uniform::<T>(len)?);
    case.race(
        "cub",
        (None, (case.poisoned::<T>(1)?, stream.scalar(usize::MAX)?)),
        |least| case.time_keeping(least, |stream| T::argmin(stream, &input)),
        // SAFETY: there is room for a value and a 64-bit index, and the input is this long.
        |(least, index)| unsafe {
            case.time_peer::<T>(
                "cub_argmin",
                &[address(least), address(index), address(&input), len],
            )
        },
        |ours, (least, index)| {
            let ours = stream.get(kept(ours)?)?.map(|(index, least)| (index, least.into()));
            let theirs: (usize, f64) = (stream.get(index)?, stream.get(least)?.into());
            ensure!(ours == Some(theirs), "{ours:?} against {theirs:?}");
            Ok(())
        },
    )
}
