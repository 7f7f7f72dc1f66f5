//! Names on a profiler's timeline.

/// Runs `work` inside an NVTX range, which Nsight Systems and Nsight Compute show by `name` and
/// tie to the GPU work that was queued in it. Ranges nest on each thread.
///
/// Without the `nvtx` feature this only runs `work`.
///
/// ```
/// # use cuprim_host::{Device, nvtx_range};
/// let stream = Device::emulated().stream()?;
/// let costs = nvtx_range("load the problem", || stream.upload(&[1.0, 2.0]))?;
/// assert_eq!(costs.len(), 2);
/// # Ok::<(), cuprim_host::Error>(())
/// ```
#[inline]
pub fn nvtx_range<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let _range = Range::push(name);
    work()
}

/// Ends the range even if the work panics.
struct Range;

impl Range {
    #[inline]
    #[cfg_attr(not(feature = "nvtx"), expect(unused_variables))]
    fn push(name: &str) -> Self {
        #[cfg(feature = "nvtx")]
        nvtx::range_push!("{}", name.replace('\0', " "));
        Self
    }
}

#[cfg(feature = "nvtx")]
impl Drop for Range {
    fn drop(&mut self) {
        nvtx::range_pop!();
    }
}
