//! Scoped atomics and fences. `core`'s atomics lose their ordering and take system scope here.
//!
//! Every selector is a constant at the call site, so each function folds to one instruction.

use core::arch::asm;

use crate::arch::{Memory, Order, Scope, Target, Update};

/// Emits `head.scope.space tail`, with `{at}` bound to the target's address.
macro_rules! scoped {
    ($target:ident, $head:expr, $tail:expr, $($operands:tt)*) => {
        match ($target.memory, $target.scope) {
            // No other block can see shared memory, so no wider scope means anything.
            (Memory::Shared, _) => asm!(concat!($head, ".cta.shared", $tail),
                at = in(reg32) $target.address as u32, $($operands)*, options(nostack)),
            (Memory::Global, Scope::Block) => asm!(concat!($head, ".cta.global", $tail),
                at = in(reg64) $target.address, $($operands)*, options(nostack)),
            (Memory::Global, Scope::Device) => asm!(concat!($head, ".gpu.global", $tail),
                at = in(reg64) $target.address, $($operands)*, options(nostack)),
            (Memory::Global, Scope::System) => asm!(concat!($head, ".sys.global", $tail),
                at = in(reg64) $target.address, $($operands)*, options(nostack)),
        }
    };
}

/// Emits an instruction at the target's width. It takes the named inputs and gives `{old}`.
macro_rules! returning {
    ($target:ident, $head:expr, $kind:expr, $text:literal $(, $input:ident)*) => {
        if $target.wide {
            let old: u64;
            scoped!($target, $head, concat!($kind, "64 ", $text),
                old = out(reg64) old $(, $input = in(reg64) $input)*);
            old
        } else {
            let old: u32;
            scoped!($target, $head, concat!($kind, "32 ", $text),
                old = out(reg32) old $(, $input = in(reg32) $input as u32)*);
            u64::from(old)
        }
    };
}

/// Like `returning`, for an instruction with the one input `{value}` and no result.
macro_rules! writing {
    ($target:ident, $head:literal, $kind:literal, $value:ident) => {
        if $target.wide {
            scoped!($target, $head, concat!($kind, "64 [{at}], {value};"), value = in(reg64) $value)
        } else {
            scoped!($target, $head, concat!($kind, "32 [{at}], {value};"),
                value = in(reg32) $value as u32)
        }
    };
}

macro_rules! atom {
    ($target:ident, $order:ident, $($rest:tt)*) => {
        match $order {
            Order::Relaxed => returning!($target, "atom.relaxed", $($rest)*),
            Order::Acquire => returning!($target, "atom.acquire", $($rest)*),
            Order::Release => returning!($target, "atom.release", $($rest)*),
            Order::AcqRel => returning!($target, "atom.acq_rel", $($rest)*),
        }
    };
}

/// # Safety
/// The target is aligned and in bounds. The same holds for the functions below.
#[inline(always)]
pub unsafe fn atomic_load(target: Target, acquire: bool) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        if acquire {
            returning!(target, "ld.acquire", ".b", "{old}, [{at}];")
        } else {
            returning!(target, "ld.relaxed", ".b", "{old}, [{at}];")
        }
    }
}

#[inline(always)]
pub unsafe fn atomic_store(target: Target, value: u64, release: bool) {
    // SAFETY: the caller's promise.
    unsafe {
        if release {
            writing!(target, "st.release", ".b", value);
        } else {
            writing!(target, "st.relaxed", ".b", value);
        }
    }
}

/// Adds with release ordering, and does not wait for the old value.
#[inline(always)]
pub unsafe fn add_release(target: Target, value: u64) {
    // SAFETY: the caller's promise.
    unsafe { writing!(target, "red.release", ".add.u", value) }
}

#[inline(always)]
pub unsafe fn atomic_update(target: Target, update: Update, value: u64, order: Order) -> u64 {
    macro_rules! emit {
        ($kind:literal) => {
            atom!(target, order, $kind, "{old}, [{at}], {value};", value)
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        match update {
            Update::Swap => emit!(".exch.b"),
            Update::Add => emit!(".add.u"),
            Update::AddFloat => emit!(".add.f"),
            Update::MinSigned => emit!(".min.s"),
            Update::MaxSigned => emit!(".max.s"),
            Update::MinUnsigned => emit!(".min.u"),
            Update::MaxUnsigned => emit!(".max.u"),
            Update::And => emit!(".and.b"),
            Update::Or => emit!(".or.b"),
            Update::Xor => emit!(".xor.b"),
        }
    }
}

#[inline(always)]
pub unsafe fn compare_and_swap(target: Target, expected: u64, new: u64, order: Order) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { atom!(target, order, ".cas.b", "{old}, [{at}], {expected}, {new};", expected, new) }
}

#[inline(always)]
pub fn fence(scope: Scope, sequential: bool) {
    // SAFETY: a fence has no precondition.
    unsafe {
        match (scope, sequential) {
            (Scope::Block, false) => asm!("fence.acq_rel.cta;", options(nostack)),
            (Scope::Device, false) => asm!("fence.acq_rel.gpu;", options(nostack)),
            (Scope::System, false) => asm!("fence.acq_rel.sys;", options(nostack)),
            (Scope::Block, true) => asm!("fence.sc.cta;", options(nostack)),
            (Scope::Device, true) => asm!("fence.sc.gpu;", options(nostack)),
            (Scope::System, true) => asm!("fence.sc.sys;", options(nostack)),
        }
    }
}
