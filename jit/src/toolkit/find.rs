//! Where NVRTC and nvJitLink are. `cargo xtask doctor` compiles this file too.

use std::env;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Where a toolkit, a conda prefix and NVIDIA's Python wheels keep them.
const SUBFOLDERS: [&str; 6] = ["", "lib64", "lib", "cu13/lib", "cuda_nvrtc/lib", "nvjitlink/lib"];
const MAJORS: [u32; 2] = [13, 12];

/// A library's file. It tells one build from another without being loaded, which a hit on the disk
/// cache then need not wait for.
#[derive(Clone, Debug, Hash)]
pub(crate) struct LibraryFile {
    pub(super) path: PathBuf,
    len: u64,
    modified: SystemTime,
}

/// A library of each major version of CUDA that has one, in the order they were found. Never empty.
pub(super) type Found = Vec<(u32, LibraryFile)>;

fn usual_roots() -> Vec<PathBuf> {
    let named = ["CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX", "LD_LIBRARY_PATH"].map(env::var_os);
    let named = named.iter().flatten().flat_map(env::split_paths).filter(|root| root.is_absolute());
    let system = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
    // Toolkits that are installed side by side each have a link for their major version.
    let by_major = MAJORS.map(|major| format!("/usr/local/cuda-{major}").into());
    let fixed = ["/usr/local/cuda", "/opt/cuda", &system, "/usr"].map(PathBuf::from);
    named.chain(fixed).chain(by_major).collect()
}

/// Looks only in `root` if there is one. The error says where it looked.
pub(super) fn find(stem: &str, root: Option<&Path>) -> Result<Found, String> {
    let roots = root.map_or_else(usual_roots, |root| vec![root.into()]);
    let describe = |path: PathBuf| {
        let (metadata, path) = (path.metadata().ok()?, path.canonicalize().ok()?);
        Some(LibraryFile { path, len: metadata.len(), modified: metadata.modified().ok()? })
    };
    let mut found = Found::new();
    for folder in roots.iter().flat_map(|root| SUBFOLDERS.map(|folder| root.join(folder))) {
        for major in MAJORS {
            if found.iter().all(|&(earlier, _)| earlier != major) {
                let file = describe(folder.join(format!("{stem}.so.{major}")));
                found.extend(file.map(|file| (major, file)));
            }
        }
    }
    if found.is_empty() {
        let roots: Vec<_> = roots.iter().map(|root| root.display().to_string()).collect();
        return Err(format!("there is no {stem}.so.13 or .12 in {}", roots.join(", ")));
    }
    Ok(found)
}

/// The first library whose major version suits, or else the first of all.
pub(super) fn prefer(found: &Found, suits: impl Fn(u32) -> bool) -> &(u32, LibraryFile) {
    found.iter().find(|&&(major, _)| suits(major)).unwrap_or(&found[0])
}
