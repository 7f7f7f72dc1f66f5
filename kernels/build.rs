//! Tells `cuprim`'s build script where this source is. `cargo package` leaves nested crates out, so
//! a relative path would not survive publishing.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=source={}", env!("CARGO_MANIFEST_DIR"));
}
