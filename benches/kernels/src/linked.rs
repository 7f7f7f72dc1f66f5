//! What is linked and fused at run time. `peers/jit.cu` has the twins.

use cuprim_device::prelude::*;

/// Calls its hook 1,024 times on each element.
#[kernel(block = 256)]
pub fn iterate(
    _: &mut Block,
    mut values: Out<f32>,
    a: f32,
    b: f32,
    step: impl Fn(f32, f32, f32) -> f32,
) {
    if let Some(value) = values.first_mut() {
        *value = (0..1024).fold(*value, |value, _| step(value, a, b));
    }
}

/// `x * a + b`, rounded once.
#[fragment]
pub fn multiply_add(x: f32, a: f32, b: f32) -> f32 {
    math::mul_add(x, a, b)
}

/// `a - b`.
#[fragment]
pub fn subtract(a: f64, b: f64) -> f64 {
    a - b
}

/// A step of `size` against `direction`.
#[fragment]
pub fn descend(x: f64, size: f64, direction: f64) -> f64 {
    x - size * direction
}

/// The nearest point between the bounds.
#[fragment]
pub fn clamp(x: f64, low: f64, high: f64) -> f64 {
    x.max(low).min(high)
}

/// `x * x`.
#[fragment]
pub fn square(x: f64) -> f64 {
    x * x
}
