//! Tells the build scripts of dependent crates whether there is a GPU back end to build PTX for.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=cuda={}", cfg!(feature = "cuda"));
}
