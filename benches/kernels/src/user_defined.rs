//! A user's own copies of a ready-made operator and predicate.

cuprim_device::operator!(
    /// Does what `Sum` does.
    pub Add = |a: f32, b| a + b
);

cuprim_device::predicate!(
    /// Does what `Compare::less` does.
    pub Below { limit: f32 } = |value: f32| value < limit
);
