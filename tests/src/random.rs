//! Seeded inputs. The benchmarks include this file too.

use cuprim::device::Philox;

/// `len` seeded values.
pub fn random<T>(seed: u64, len: usize, mut draw: impl FnMut(&mut Philox) -> T) -> Vec<T> {
    let mut generator = Philox::new(seed, 0);
    (0..len).map(|_| draw(&mut generator)).collect()
}
