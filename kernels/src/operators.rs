//! The ready-made operators as fragments, for the reductions of a fusion.

use cuprim_device::prelude::*;
use cuprim_device::{Combine, Number};

macro_rules! operators {
    ($($name:ident: $operator:ident),*) => {$(
        #[doc = concat!("[`", stringify!($operator), "`] of two values.")]
        #[fragment(for(T = [i32, u32, i64, u64, f32, f64]))]
        pub fn $name<T: Number>(left: T, right: T) -> T {
            $operator.combine(left, right)
        }
    )*};
}

operators!(sum: Sum, min: Min, max: Max);
