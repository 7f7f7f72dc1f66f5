//! The strided loop.

/// One thread's share of a range of indices: its rank, then every so many after that.
#[derive(Clone, Debug)]
pub struct Indices {
    next: usize,
    step: usize,
    end: usize,
}

impl Indices {
    #[inline(always)]
    pub(crate) fn new(first: usize, step: usize, end: usize) -> Self {
        Self { next: first, step, end }
    }
}

impl Iterator for Indices {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let index = self.next;
        (index < self.end).then(|| {
            // Cannot wrap for a buffer: its length and the launch's size are both below 2^63.
            self.next = index.wrapping_add(self.step);
            index
        })
    }
}
