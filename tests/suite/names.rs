//! The macros mean the same whatever names the user has in scope.

use cuprim::jit::Jit;
use cuprim::{Device, Grid, SharedLen};
use cuprim_device::abi::RustFragment;
use cuprim_test_kernels::names::{among_look_alikes, repeat};
use cuprim_tests::{Outcome, on_both_back_ends};

fn a_users_names_do_not_reach_the_entry_code(device: &Device) -> Outcome {
    let kernel = Jit::new().plan(among_look_alikes).fill("make", repeat).load(device)?;
    let stream = device.stream()?;
    let mut out = stream.zeroed(100)?;
    stream.launch(&kernel, Grid(1), (SharedLen(100), &mut out))?;
    assert_eq!(stream.download(&out)?, [[7; 2]; 100]);
    Ok(())
}

on_both_back_ends!(a_users_names_do_not_reach_the_entry_code);

#[test]
fn a_fingerprint_covers_what_a_passed_type_stands_for() {
    macro_rules! fingerprint {
        ($items:ty) => {{
            type Items<'a> = $items;

            #[cuprim_device::fragment]
            fn takes(_: Items) {}

            RustFragment::of(takes).info().shape.fingerprint
        }};
    }
    let bytes = fingerprint!(cuprim_device::Global<'a, u8>);
    assert_eq!(bytes, fingerprint!(cuprim_device::Global<'a, u8>));
    assert_ne!(bytes, fingerprint!(cuprim_device::Global<'a, u64>));
    assert_ne!(bytes, fingerprint!(cuprim_device::Shared<'a, u8>));
}
