//! What `core` expects to be linked with: the body of the builder's panic handler, and `memcmp`.

use core::arch::nvptx;
use core::cell::UnsafeCell;
use core::panic::Location;

use super::{atomic_update, fence, sleep};
use crate::abi::PanicRecord;
use crate::arch::{Memory, Order, Scope, Target, Update};

#[repr(C)]
struct PanicState {
    /// Set by the host when it loads the kernel, to a record in mapped host memory.
    record: *mut PanicRecord,
    /// Also set by the host: the number by which it knows this kernel.
    kernel: u32,
    claimed: UnsafeCell<u32>,
}

// SAFETY: only `claimed` is written on the device, and atomically.
unsafe impl Sync for PanicState {}

#[unsafe(export_name = "cuprim_panic")]
#[used]
static STATE: PanicState =
    PanicState { record: core::ptr::null_mut(), kernel: 0, claimed: UnsafeCell::new(0) };

/// Tells the host where the panic was, then traps.
#[inline(never)]
#[unsafe(export_name = "cuprim_report_panic")]
fn report_panic(location: Option<&Location>) -> ! {
    let address = STATE.claimed.get() as usize;
    let claim = Target { memory: Memory::Global, scope: Scope::Device, address, wide: false };
    // SAFETY: `STATE` is in global memory, and its record, when set, is live and mapped. The reads
    // are volatile because the compiler cannot see the host's writes.
    unsafe {
        let record = (&raw const STATE.record).read_volatile();
        if atomic_update(claim, Update::Swap, 1, Order::Relaxed) != 0 {
            // A trap from here would cut short the thread that is writing the record.
            loop {
                sleep(1_000_000);
            }
        }
        if let (false, Some(location)) = (record.is_null(), location) {
            let file = location.file().as_bytes();
            let tail = file.get_unchecked(file.len().saturating_sub(PanicRecord::FILE_BYTES)..);
            for (index, &byte) in tail.iter().enumerate() {
                (&raw mut (*record).file).cast::<u8>().add(index).write_volatile(byte);
            }
            (&raw mut (*record).line).write_volatile(location.line());
            (&raw mut (*record).kernel).write_volatile((&raw const STATE.kernel).read_volatile());
            fence(Scope::System, true);
        }
        nvptx::trap()
    }
}

/// `==` on slices and arrays calls this.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    for index in 0..len {
        // SAFETY: callers pass `len` readable bytes on each side.
        let (a, b) = unsafe { (*left.add(index), *right.add(index)) };
        if a != b {
            return i32::from(a) - i32::from(b);
        }
    }
    0
}
