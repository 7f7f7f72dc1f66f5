//! Compiles the library's own kernels, as a user's build script would.

use std::env;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    // Passed on for the build scripts of packages that depend on this one.
    println!("cargo::metadata=cuda={}", env::var("DEP_CUPRIM_HOST_CUDA")?);
    Ok(cuprim_builder::Builder::ready_made(env::var("DEP_CUPRIM_KERNELS_SOURCE")?).build()?)
}
