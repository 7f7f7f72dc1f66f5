//! What every algorithm's case does: make inputs, compare the two sides, and time them.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result, ensure};
use cuprim::{AsView, Buffer, Stream};

use super::float::Float;
use crate::harness::{Bench, measure};

pub struct Case<'a> {
    pub bench: &'a Bench,
    pub name: &'a str,
}

impl Case<'_> {
    pub fn stream(&self) -> &Stream {
        &self.bench.stream
    }

    /// Differs between cases, so that reused memory cannot already hold the answer.
    pub fn seed(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.name.hash(&mut hasher);
        hasher.finish()
    }

    pub fn uniform<T: Float>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.stream().alloc(len)?;
        T::fill_uniform(self.stream(), &mut buffer, self.seed())?;
        Ok(buffer)
    }

    /// An output that fails every check until it is written.
    pub fn poisoned<T: Float>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.stream().alloc(len)?;
        T::fill(self.stream(), &mut buffer, T::NAN)?;
        Ok(buffer)
    }

    /// Times a call that allocates its result, and leaves the result in `kept`.
    pub fn time_keeping<R>(
        &self,
        kept: &mut Option<R>,
        call: impl FnOnce(&Stream) -> cuprim::Result<R>,
    ) -> Result<f64> {
        *kept = None;
        self.bench.time(|stream| call(stream).map(|result| *kept = Some(result)))
    }

    /// Runs the peer `{function}_f32` or `{function}_f64`.
    ///
    /// # Safety
    /// As for [`Bench::time_peer`].
    pub unsafe fn time_peer<T: Float>(&self, function: &str, arguments: &[usize]) -> Result<f64> {
        // SAFETY: the caller's promise.
        let time = unsafe { self.bench.time_peer(&format!("{function}_{}", T::NAME), arguments) }?;
        ensure!(!time.is_nan(), "`{function}` failed");
        Ok(time)
    }

    /// Runs each side once and gives both outputs to `check`; then reports their median times.
    pub fn race<A, B>(
        &self,
        peer: &str,
        (mut our_output, mut their_output): (A, B),
        mut ours: impl FnMut(&mut A) -> Result<f64>,
        mut theirs: impl FnMut(&mut B) -> Result<f64>,
        check: impl FnOnce(&A, &B) -> Result<()>,
    ) -> Result<()> {
        ours(&mut our_output).context("running cuprim")?;
        theirs(&mut their_output).with_context(|| format!("running {peer}"))?;
        check(&our_output, &their_output).with_context(|| format!("checking against {peer}"))?;
        let ours = measure(self.name, &mut our_output, ours, |_| Ok(true))?;
        let theirs = measure(peer, &mut their_output, theirs, |_| Ok(true))?;
        self.bench.report(self.name, peer, ours, theirs);
        Ok(())
    }

    /// Fails unless the values agree to a relative `tolerance`.
    pub fn require_close<T: Float>(
        &self,
        ours: impl AsView<Item = T>,
        theirs: impl AsView<Item = T>,
        tolerance: f64,
    ) -> Result<()> {
        let (ours, theirs) = (ours.as_view(), theirs.as_view());
        ensure!(ours.len() == theirs.len(), "{} values against {}", ours.len(), theirs.len());
        let different = T::count_different(self.stream(), ours, theirs, tolerance)?;
        ensure!(different == 0, "{different} of {} values differ", ours.len());
        Ok(())
    }
}

/// What [`Case::time_keeping`] left.
pub fn kept<R>(result: &Option<R>) -> Result<&R> {
    result.as_ref().context("there is no result")
}
