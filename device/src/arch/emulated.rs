//! The CPU side of the seam. An address is a host pointer, in either state space.
//!
//! A launch runs on one OS thread and switches between its GPU threads only inside calls to the
//! emulator, so plain host accesses are atomic here. Each function has the contract of its PTX twin.

use core::ptr::with_exposed_provenance_mut;
use core::sync::atomic::{AtomicU32, Ordering};

use bytemuck::Pod;
use cuprim_emulator::thread;
pub use cuprim_emulator::thread::{
    ballot, barrier_count, block_dim, block_index, grid_dim, match_any, shared_base, sleep,
    sync_warp, thread_index, warp_max,
};

use super::{Lane, Memory, Order, Scope, Target, Update};

pub type ReadPointer = *const [u8; 0];

/// Evaluates to the function with which the emulator starts each thread of a `#[kernel]`.
#[doc(hidden)]
#[macro_export]
macro_rules! __kernel_entry {
    ($run:ident, $path:expr, $shape:ident, $(($pointer:ident, $data:ident, $kind:ty)),*) => {{
        unsafe fn entry(mut arguments: $crate::abi::Arguments, hooks: $crate::abi::Bindings) {
            // SAFETY: the host passes arguments of these kinds, then the spill area.
            unsafe {
                $(let $data = arguments.take::<$kind>();)*
                $run(arguments.spill(), hooks, $($data),*)
            }
        }
        Some(entry)
    }};
}

pub fn opaque(value: u32) -> u32 {
    value
}

pub fn spread_bit(value: u32, bit: u32) -> u32 {
    if value & bit == 0 { 0 } else { u32::MAX }
}

pub fn barrier() {
    barrier_count(false);
}

pub fn active_mask<Site>() -> u32 {
    thread::active_mask(core::any::type_name::<Site>())
}

pub fn shuffle<T: Pod>(mask: u32, value: T, from: Lane) -> T {
    let own = thread::lane();
    let source = match from {
        Lane::Index(lane) => Some(lane % 32),
        Lane::Up(delta) => own.checked_sub(delta % 32),
        Lane::Down(delta) => Some(own + delta % 32).filter(|&lane| lane < 32),
        Lane::Xor(bits) => Some(own ^ (bits % 32)),
    };
    let mut result = value;
    let (mine, theirs) = (bytemuck::bytes_of(&value), bytemuck::bytes_of_mut(&mut result));
    thread::shuffle(mask, mine, source.unwrap_or(own), theirs);
    result
}

pub fn is_global(_: *const u8) -> bool {
    true
}

pub fn to_pointer(_: Memory, address: usize) -> *mut u8 {
    with_exposed_provenance_mut(address)
}

pub fn to_address(_: Memory, pointer: *const u8) -> usize {
    pointer.expose_provenance()
}

/// Gives other threads their chance to run, and refuses what the GPU would.
#[inline]
fn access<T>(address: usize) -> *mut T {
    thread::step();
    assert!(address.is_multiple_of(align_of::<T>()), "misaligned address {address:#x}");
    with_exposed_provenance_mut(address)
}

#[inline]
pub unsafe fn load<T: Pod>(_: Memory, address: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { access::<T>(address).read() }
}

#[inline]
pub unsafe fn store<T: Pod>(_: Memory, address: usize, value: T) {
    // SAFETY: the caller's promise.
    unsafe { access::<T>(address).write(value) }
}

pub unsafe fn read<T: Pod>(pointer: *const T) -> T {
    // SAFETY: the caller's promise.
    unsafe { access::<T>(pointer.expose_provenance()).read() }
}

pub const ASYNC_COPY: bool = true;

pub unsafe fn copy_async<U: Pod>(shared: usize, global: usize) {
    // SAFETY: the caller's promise.
    unsafe { store::<U>(Memory::Shared, shared, load(Memory::Global, global)) }
}

pub fn wait_async() {}

/// Replaces the target's value with what `change` makes of it, and returns the old one.
unsafe fn modify(target: Target, change: impl FnOnce(u64) -> u64) -> u64 {
    thread::yield_now();
    // SAFETY: the caller's promise; no other thread runs between the read and the write.
    unsafe {
        if target.wide {
            let word = access::<u64>(target.address);
            word.replace(change(*word))
        } else {
            let word = access::<u32>(target.address);
            word.replace(change((*word).into()) as u32).into()
        }
    }
}

pub unsafe fn atomic_load(target: Target, _acquire: bool) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { modify(target, |old| old) }
}

pub unsafe fn atomic_store(target: Target, value: u64, _release: bool) {
    if target.scope == Scope::System && !target.wide {
        // A stream's status word is the one thing that other OS threads share with a launch.
        // SAFETY: the caller's promise.
        let word = unsafe { AtomicU32::from_ptr(access(target.address)) };
        return word.store(value as u32, Ordering::Relaxed);
    }
    // SAFETY: the caller's promise.
    unsafe { modify(target, |_| value) };
}

pub unsafe fn add_release(target: Target, value: u64) {
    // SAFETY: the caller's promise.
    unsafe { atomic_update(target, Update::Add, value, Order::Release) };
}

pub unsafe fn atomic_update(target: Target, update: Update, value: u64, _: Order) -> u64 {
    let signed = |bits: u64| if target.wide { bits as i64 } else { i64::from(bits as i32) };
    let change = |old: u64| match update {
        Update::Swap => value,
        Update::Add => old.wrapping_add(value),
        Update::AddFloat if target.wide => (f64::from_bits(old) + f64::from_bits(value)).to_bits(),
        Update::AddFloat => {
            (f32::from_bits(old as u32) + f32::from_bits(value as u32)).to_bits().into()
        }
        Update::MinSigned => signed(old).min(signed(value)) as u64,
        Update::MaxSigned => signed(old).max(signed(value)) as u64,
        Update::MinUnsigned => old.min(value),
        Update::MaxUnsigned => old.max(value),
        Update::And => old & value,
        Update::Or => old | value,
        Update::Xor => old ^ value,
    };
    // SAFETY: the caller's promise.
    unsafe { modify(target, change) }
}

pub unsafe fn compare_and_swap(target: Target, expected: u64, new: u64, _: Order) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { modify(target, |old| if old == expected { new } else { old }) }
}

pub fn fence(_: Scope, _sequential: bool) {
    thread::step();
}

pub mod float32 {
    pub use libm::{
        ceilf as ceil, exp2f as exp2_approx, floorf as floor, fmaf as fma, log2f as log2_approx,
        roundevenf as round_ties_even, sqrtf as sqrt, sqrtf as sqrt_approx, truncf as trunc,
    };

    pub fn rsqrt_approx(x: f32) -> f32 {
        sqrt(x).recip()
    }
}

pub mod float64 {
    pub use libm::{ceil, floor, fma, roundeven as round_ties_even, sqrt, trunc};
}
