//! Seeded inputs, and the plain CPU references that results are held to.

use std::cmp::Ordering;
use std::fmt::Debug;

use cuprim::device::Philox;
use cuprim::{Order, Pod};
use cuprim_test_kernels::custom::{Affine, Tagged};

use crate::random;

/// Maps with odd scales, so that no step of a composition is forgotten.
pub fn maps(seed: u64, len: usize) -> Vec<Affine> {
    random(seed, len, |random| Affine {
        scale: random.next_u32() | 1,
        shift: random.next_u32(),
        steps: 1,
    })
}

/// A key type, with an order written without the library's help.
pub trait Sample: Pod + Debug {
    /// Any bits, or one of a few values that tie or are extreme.
    fn draw(random: &mut Philox) -> Self;

    /// `None` if either is NaN.
    fn compare(&self, other: &Self) -> Option<Ordering>;

    /// `len` seeded keys.
    fn awkward(seed: u64, len: usize) -> Vec<Self> {
        random(seed, len, Self::draw)
    }
}

fn any_bits<T: Pod>(random: &mut Philox) -> T {
    bytemuck::pod_read_unaligned(&random.next_u64().to_le_bytes()[..size_of::<T>()])
}

macro_rules! samples {
    ($($type:ident: $specials:expr;)*) => {$(
        impl Sample for $type {
            fn draw(random: &mut Philox) -> Self {
                let specials: &[Self] = &$specials;
                specials.get(random.below(3 * specials.len() as u32) as usize).copied().unwrap_or_else(|| any_bits(random))
            }

            fn compare(&self, other: &Self) -> Option<Ordering> {
                self.partial_cmp(other)
            }
        }
    )*};
}

samples! {
    u8: [0, 255];
    u32: [0, 1, u32::MAX];
    i32: [0, -1, i32::MIN, i32::MAX];
    u64: [0, 1 << 32, u64::MAX];
    i64: [0, -1, i64::MIN, i64::MAX];
    f32: [0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::from_bits(0xFFC0_0123), 1e-42];
    f64: [0.0, -0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -f64::NAN, -1e-320];
}

impl Sample for Tagged {
    fn draw(random: &mut Philox) -> Self {
        Self { key: [(); 3].map(|()| 51 * random.below(6) as u8), tag: any_bits(random) }
    }

    fn compare(&self, other: &Self) -> Option<Ordering> {
        Some(self.key.iter().rev().cmp(other.key.iter().rev()))
    }
}

/// The indices of a stable sort, with NaN last in either order.
pub fn sorted_indices<T: Sample>(keys: &[T], order: Order) -> Vec<u32> {
    let is_nan = |key: &T| key.compare(key).is_none();
    let mut indices: Vec<u32> = (0..keys.len() as u32).collect();
    indices.sort_by(|&i, &j| {
        let (a, b) = (&keys[i as usize], &keys[j as usize]);
        let ordering = if order == Order::Ascending { a.compare(b) } else { b.compare(a) };
        ordering.unwrap_or(is_nan(a).cmp(&is_nan(b)))
    });
    indices
}

/// The elements at `indices`.
pub fn picked<T: Copy>(items: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|&index| items[index as usize]).collect()
}

/// Compares bit for bit, and names the first difference.
#[track_caller]
pub fn assert_same<T: Pod + Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if let Some(at) = (0..found.len())
        .find(|&at| bytemuck::bytes_of(&found[at]) != bytemuck::bytes_of(&expected[at]))
    {
        panic!("element {at} of {} is {:?}, not {:?}", found.len(), found[at], expected[at]);
    }
}
