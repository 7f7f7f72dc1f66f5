//! `f32` and `f64` behind one trait, so that each case is written once.

use cuprim::device::Number;
use cuprim::{Buffer, Compare, Grid, Located, Order, Result, Scalar, Stream, Sum, View};
use cuprim_bench_kernels::{checks, inputs};

/// The helper kernels stride over any length.
pub const HELPER_GRID: Grid = Grid(2048);

/// The least values of each row, and their places in it.
pub type Ranking<T> = (Buffer<T>, Buffer<u32>);

pub trait Float: Number + Into<f64> {
    const NAME: &str;
    const NAN: Self;
    /// How far two sums of the same positive items may differ, relative to either.
    const SUM_TOLERANCE: f64;

    fn sum(stream: &Stream, input: &Buffer<Self>) -> Result<Scalar<Self>>;
    fn argmin(stream: &Stream, input: &Buffer<Self>) -> Result<Scalar<Located<Self>>>;
    fn scan(stream: &Stream, output: &mut Buffer<Self>, input: &Buffer<Self>) -> Result<()>;
    fn select_below_half(
        stream: &Stream,
        output: &mut Buffer<Self>,
        input: &Buffer<Self>,
    ) -> Result<Scalar<usize>>;
    fn segmented_sum(
        stream: &Stream,
        sums: &mut Buffer<Self>,
        input: &Buffer<Self>,
        offsets: &Buffer<u32>,
    ) -> Result<()>;
    fn sort(stream: &Stream, keys: &mut Buffer<Self>) -> Result<()>;
    fn sort_pairs(stream: &Stream, pairs: &mut Ranking<Self>) -> Result<()>;
    fn top_k(
        stream: &Stream,
        input: &Buffer<Self>,
        row_len: usize,
        k: usize,
    ) -> Result<Ranking<Self>>;

    fn fill_uniform(stream: &Stream, output: &mut Buffer<Self>, seed: u64) -> Result<()>;
    fn fill(stream: &Stream, output: &mut Buffer<Self>, value: Self) -> Result<()>;
    fn count_different(
        stream: &Stream,
        found: View<Self>,
        expected: View<Self>,
        tolerance: f64,
    ) -> Result<u64>;
    fn count_unsorted(stream: &Stream, values: &Buffer<Self>) -> Result<u64>;
    fn count_misplaced(
        stream: &Stream,
        rows: &Buffer<Self>,
        ranking: &Ranking<Self>,
        k: usize,
        stable: bool,
    ) -> Result<u64>;
}

fn faults(stream: &Stream, count: impl FnOnce(&mut Scalar<u64>) -> Result<()>) -> Result<u64> {
    let mut faults = stream.zeroed_scalar()?;
    count(&mut faults)?;
    stream.get(&faults)
}

macro_rules! float {
    ($type:ident, $tolerance:literal) => {
        impl Float for $type {
            const NAME: &str = stringify!($type);
            const NAN: Self = $type::NAN;
            const SUM_TOLERANCE: f64 = $tolerance;

            fn sum(stream: &Stream, input: &Buffer<Self>) -> Result<Scalar<Self>> {
                cuprim::sum(stream, input)
            }

            fn argmin(stream: &Stream, input: &Buffer<Self>) -> Result<Scalar<Located<Self>>> {
                cuprim::argmin(stream, input)
            }

            fn scan(
                stream: &Stream,
                output: &mut Buffer<Self>,
                input: &Buffer<Self>,
            ) -> Result<()> {
                cuprim::inclusive_scan(stream, output, input, Sum)
            }

            fn select_below_half(
                stream: &Stream,
                output: &mut Buffer<Self>,
                input: &Buffer<Self>,
            ) -> Result<Scalar<usize>> {
                cuprim::select(stream, output, input, Compare::less(0.5))
            }

            fn segmented_sum(
                stream: &Stream,
                sums: &mut Buffer<Self>,
                input: &Buffer<Self>,
                offsets: &Buffer<u32>,
            ) -> Result<()> {
                cuprim::segmented_reduce(stream, sums, input, offsets, 0.0, Sum)
            }

            fn sort(stream: &Stream, keys: &mut Buffer<Self>) -> Result<()> {
                cuprim::sort(stream, keys, Order::Ascending)
            }

            fn sort_pairs(stream: &Stream, (keys, values): &mut Ranking<Self>) -> Result<()> {
                cuprim::sort_pairs(stream, keys, values, Order::Ascending)
            }

            fn top_k(
                stream: &Stream,
                input: &Buffer<Self>,
                row_len: usize,
                k: usize,
            ) -> Result<Ranking<Self>> {
                if row_len == input.len() {
                    cuprim::top_k(stream, input, k, Order::Ascending)
                } else {
                    cuprim::top_k_rows(stream, input, row_len, k, Order::Ascending)
                }
            }

            fn fill_uniform(stream: &Stream, output: &mut Buffer<Self>, seed: u64) -> Result<()> {
                stream.launch(inputs::fill_uniform::<Self>, HELPER_GRID, (seed, output))
            }

            fn fill(stream: &Stream, output: &mut Buffer<Self>, value: Self) -> Result<()> {
                cuprim::sequence(stream, output, value, 0.0)
            }

            fn count_different(
                stream: &Stream,
                found: View<Self>,
                expected: View<Self>,
                tolerance: f64,
            ) -> Result<u64> {
                faults(stream, |faults| {
                    let arguments = (found, expected, tolerance, faults);
                    stream.launch(checks::count_different::<Self>, HELPER_GRID, arguments)
                })
            }

            fn count_unsorted(stream: &Stream, values: &Buffer<Self>) -> Result<u64> {
                faults(stream, |faults| {
                    stream.launch(checks::count_unsorted::<Self>, HELPER_GRID, (values, faults))
                })
            }

            fn count_misplaced(
                stream: &Stream,
                rows: &Buffer<Self>,
                (values, places): &Ranking<Self>,
                k: usize,
                stable: bool,
            ) -> Result<u64> {
                faults(stream, |faults| {
                    let arguments = (rows, values, places, k, u32::from(stable), faults);
                    stream.launch(checks::count_misplaced::<Self>, HELPER_GRID, arguments)
                })
            }
        }
    };
}

float!(f32, 1e-4);
float!(f64, 1e-11);
