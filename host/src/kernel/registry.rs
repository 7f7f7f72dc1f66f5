//! The PTX that the program was built with.
#![cfg_attr(not(feature = "cuda"), allow(dead_code))]

use cuprim_device::abi::KernelInfo;

use crate::{Error, Result};

/// Puts the PTX that this package's build script made into the program, where launches find it.
///
/// Write it once, among the items of the package that calls `cuprim_builder`. It does nothing in a
/// build without the `cuda` feature.
#[macro_export]
macro_rules! include_kernels {
    () => {
        const _: () = {
            use $crate::__private::{PTX_BUNDLES, PtxBundle, linkme};

            #[linkme::distributed_slice(PTX_BUNDLES)]
            #[linkme(crate = linkme)]
            // SAFETY: the builder wrote this file from kernels compiled by `#[kernel]`.
            static BUNDLE: PtxBundle =
                unsafe { PtxBundle::new(include!(concat!(env!("OUT_DIR"), "/cuprim_kernels.rs"))) };
        };
    };
}

/// A kernel's path, an architecture, the entry's name and the PTX.
type Row = (&'static str, u32, &'static str, &'static str);

/// One module for each kernel of a crate and each architecture.
#[derive(Debug)]
pub struct PtxBundle(&'static [Row]);

impl PtxBundle {
    /// # Safety
    /// Each module was compiled from the kernel whose fingerprint it carries.
    pub const unsafe fn new(rows: &'static [Row]) -> Self {
        Self(rows)
    }
}

/// Filled by the linker, from every `include_kernels!` in the program.
#[linkme::distributed_slice]
pub static PTX_BUNDLES: [PtxBundle];

#[derive(Debug, PartialEq)]
pub(crate) struct Part {
    pub(crate) entry: &'static str,
    pub(crate) ptx: &'static str,
}

/// The kernel's PTX for the newest architecture up to `arch`.
pub(crate) fn find_ptx(kernel: &KernelInfo, arch: u32) -> Result<Part> {
    let rows = PTX_BUNDLES.iter().flat_map(|bundle| bundle.0);
    choose(rows, kernel.path, kernel.shape.fingerprint, arch)
}

fn choose<'a>(
    rows: impl Iterator<Item = &'a Row>,
    path: &str,
    fingerprint: u64,
    arch: u32,
) -> Result<Part> {
    let mut named = rows.filter(|row| row.0 == path && row.1 <= arch).peekable();
    if named.peek().is_none() {
        return Err(Error::MissingPtx { kernel: path.into() });
    }
    let mark = format!("// cuprim fingerprint={fingerprint} ");
    let best = named.filter(|row| row.3.contains(&mark)).max_by_key(|row| row.1);
    best.map(|&(_, _, entry, ptx)| Part { entry, ptx })
        .ok_or_else(|| Error::StalePtx { kernel: path.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: [Row; 3] = [
        ("a::k", 70, "old", "// cuprim fingerprint=12 "),
        ("a::k", 80, "new", "// cuprim fingerprint=12 "),
        ("a::k", 80, "other version", "// cuprim fingerprint=123 "),
    ];

    #[test]
    fn takes_the_best_architecture_with_the_right_fingerprint() {
        let entry =
            |fingerprint, arch| choose(ROWS.iter(), "a::k", fingerprint, arch).unwrap().entry;
        assert_eq!([entry(12, 75), entry(12, 90), entry(123, 90)], ["old", "new", "other version"]);
    }

    #[test]
    fn refuses_missing_and_stale_ptx() {
        assert_eq!(
            choose(ROWS.iter(), "a::j", 12, 90),
            Err(Error::MissingPtx { kernel: "a::j".into() })
        );
        assert_eq!(
            choose(ROWS.iter(), "a::k", 1, 90),
            Err(Error::StalePtx { kernel: "a::k".into() })
        );
    }
}
