//! The float functions that are single instructions.

use core::intrinsics;

pub mod float32 {
    pub use super::intrinsics::{
        ceilf32 as ceil, floorf32 as floor, fmaf32 as fma, round_ties_even_f32 as round_ties_even,
        sqrtf32 as sqrt, truncf32 as trunc,
    };

    unsafe extern "C" {
        #[link_name = "llvm.nvvm.sqrt.approx.ftz.f"]
        pub safe fn sqrt_approx(x: f32) -> f32;
        #[link_name = "llvm.nvvm.rsqrt.approx.ftz.f"]
        pub safe fn rsqrt_approx(x: f32) -> f32;
        #[link_name = "llvm.nvvm.lg2.approx.ftz.f"]
        pub safe fn log2_approx(x: f32) -> f32;
    }

    /// This is not an intrinsic, because LLVM 21 and 22 give that different names.
    #[inline(always)]
    pub fn exp2_approx(x: f32) -> f32 {
        let power;
        // SAFETY: only computes a value.
        unsafe {
            core::arch::asm!("ex2.approx.ftz.f32 {}, {};", out(reg32) power, in(reg32) x, options(pure, nomem, nostack));
        }
        power
    }
}

pub mod float64 {
    pub use super::intrinsics::{
        ceilf64 as ceil, floorf64 as floor, fmaf64 as fma, round_ties_even_f64 as round_ties_even,
        sqrtf64 as sqrt, truncf64 as trunc,
    };
}
