//! How much memory the algorithms take beyond their inputs and outputs.

use anyhow::Result;
use cuprim::Stream;

use super::case::Case;
use super::float::Float;

pub fn run(case: &Case, len: usize) -> Result<()> {
    let (mut input, mut output) = (case.uniform::<f32>(len)?, case.stream().alloc(len)?);
    let show_peak = |algorithm: &str, call: &mut dyn FnMut(&Stream) -> cuprim::Result<()>| {
        // A new stream has its own pool, so its peak is this call's alone.
        let stream = case.stream().device().stream()?;
        call(&stream)?;
        stream.synchronize()?;
        let peak = stream.memory_info()?.peak;
        let percent = 100.0 * peak as f64 / (len * size_of::<f32>()) as f64;
        case.bench
            .note(&format!("scratch of {algorithm}: {peak} bytes, {percent:.4}% of the input"));
        anyhow::Ok(())
    };
    show_peak("sum", &mut |stream| f32::sum(stream, &input).map(drop))?;
    show_peak("scan", &mut |stream| f32::scan(stream, &mut output, &input))?;
    show_peak("select", &mut |stream| {
        f32::select_below_half(stream, &mut output, &input).map(drop)
    })?;
    show_peak("sort", &mut |stream| f32::sort(stream, &mut input))
}
