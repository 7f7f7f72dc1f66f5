//! Exists so that this crate has an `OUT_DIR`, where the build scripts that use it share a cache.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
