//! The stages of a projected gradient step.
#![no_std]
#![forbid(unsafe_code)]

use cuprim_device::prelude::*;

/// Element `row` of `Qx - c`, where every row of `Q` has the same number of entries.
#[fragment]
pub fn gradient(row: usize, columns: &[u32], values: &[f64], x: &[f64], c: f64) -> f64 {
    let width = columns.len() / x.len();
    (row * width..(row + 1) * width).fold(-c, |sum, at| sum + values[at] * x[columns[at] as usize])
}

/// The slope of `x^2 / 2`.
#[fragment]
pub fn ridge(x: f64) -> f64 {
    x
}

/// The slope of Huber's function, which is quadratic near zero and linear past 0.1.
#[fragment]
pub fn huber(x: f64) -> f64 {
    x.clamp(-0.1, 0.1)
}

/// A step downhill, and back into the box.
#[fragment]
pub fn project(x: f64, gradient: f64, slope: f64, size: f64, low: f64, high: f64) -> f64 {
    (x - size * (gradient + slope)).max(low).min(high)
}

/// How far a variable moved.
#[fragment]
pub fn distance(from: f64, to: f64) -> f64 {
    (to - from).abs()
}
