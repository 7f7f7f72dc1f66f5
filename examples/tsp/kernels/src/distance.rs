//! TSPLIB's distances. The host calls the same code, so both sides agree on every length.

use bytemuck::{Pod, Zeroable};
use cuprim_device::math;

/// A city's coordinates, aligned so that a kernel reads both with one load.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Point {
    /// For [`Metric::GEO`], the latitude.
    pub x: f64,
    /// For [`Metric::GEO`], the longitude.
    pub y: f64,
}

/// An `EDGE_WEIGHT_TYPE`. Kernel arguments are `Pod`, which an enum cannot be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Metric(u32);

impl Metric {
    /// Euclidean, rounded half up.
    pub const EUC_2D: Self = Self(0);
    /// Euclidean, rounded up.
    pub const CEIL_2D: Self = Self(1);
    /// Euclidean over the square root of ten, rounded up.
    pub const ATT: Self = Self(2);
    /// Kilometres over the globe, between points written as `degrees.minutes`.
    pub const GEO: Self = Self(3);
    /// Looked up in a matrix.
    pub const EXPLICIT: Self = Self(4);
}

/// The distances of an instance.
#[derive(Clone, Copy, Debug)]
pub struct Distances<'a> {
    /// How they are found.
    pub metric: Metric,
    /// The number of cities.
    pub cities: usize,
    /// A point for each city, unless the metric is explicit.
    pub points: &'a [Point],
    /// The full matrix, if the metric is explicit.
    pub matrix: &'a [u32],
}

impl Distances<'_> {
    /// The distance between two cities, widened so that sums and differences cannot overflow.
    #[inline(always)]
    pub fn between(&self, a: u32, b: u32) -> i64 {
        if self.metric == Metric::EXPLICIT {
            return self.matrix[a as usize * self.cities + b as usize].into();
        }
        let (a, b) = (self.points[a as usize], self.points[b as usize]);
        let distance = match self.metric {
            Metric::EUC_2D => math::sqrt(squared(a, b)) + 0.5,
            Metric::CEIL_2D => math::ceil(math::sqrt(squared(a, b))),
            Metric::ATT => math::ceil(math::sqrt(squared(a, b) / 10.0)),
            _ => great_circle(a.x, a.y, b.x, b.y) + 1.0,
        };
        (distance as u32).into()
    }

    /// A number that grows with the distance, and in the plane needs no square root.
    #[inline(always)]
    pub fn remoteness(&self, a: u32, b: u32) -> f64 {
        match self.metric {
            Metric::GEO | Metric::EXPLICIT => self.between(a, b) as f64,
            _ => squared(self.points[a as usize], self.points[b as usize]),
        }
    }
}

#[inline(always)]
fn squared(a: Point, b: Point) -> f64 {
    (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)
}

/// Out of line, or every use of a distance would carry a copy of the trigonometry.
#[inline(never)]
fn great_circle(latitude_a: f64, longitude_a: f64, latitude_b: f64, longitude_b: f64) -> f64 {
    const EARTH_RADIUS: f64 = 6378.388;
    let q1 = math::cos(radians(longitude_a) - radians(longitude_b));
    let q2 = math::cos(radians(latitude_a) - radians(latitude_b));
    let q3 = math::cos(radians(latitude_a) + radians(latitude_b));
    EARTH_RADIUS * math::acos((0.5 * ((1.0 + q1) * q2 - (1.0 - q1) * q3)).clamp(-1.0, 1.0))
}

#[expect(clippy::approx_constant, reason = "the published optima depend on this short pi")]
fn radians(angle: f64) -> f64 {
    let degrees = math::trunc(angle);
    3.141592 * (degrees + 5.0 * (angle - degrees) / 3.0) / 180.0
}
