//! The one part of the CUDA toolkit that a build needs: a `libcuda.so` to link with.

use std::env;
use std::path::{Path, PathBuf};

use super::Finding;
use crate::shell::quoted;
use crate::tools::{Tools, installed_driver};

const INSTALL: &str = "micromamba create -y -p ~/cuda -c conda-forge cuda-version=13.0 \
    cuda-driver-dev cuda-cudart-dev && export CUDA_LIBRARY_PATH=~/cuda";

pub(super) fn examine(tools: &Tools) -> Finding {
    let named = env::var_os("CUDA_LIBRARY_PATH");
    let mut roots: Vec<_> = named.iter().flat_map(env::split_paths).collect();
    roots.extend(["/opt/cuda", "/usr/local/cuda"].map(PathBuf::from));
    let local = Path::new("/usr/local").read_dir().into_iter().flatten().flatten();
    let versioned = local.filter(|entry| entry.file_name().to_string_lossy().starts_with("cuda-"));
    roots.extend(versioned.map(|entry| entry.path()));

    let elsewhere = ["CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    let elsewhere: Vec<_> =
        elsewhere.map(PathBuf::from).chain([tools.folder().join("link")]).collect();
    judge(&roots, &elsewhere, installed_driver)
}

/// The build looks in `roots`. A toolkit `elsewhere`, or the driver itself, would do if it were told.
fn judge(
    roots: &[PathBuf],
    elsewhere: &[PathBuf],
    driver: impl FnOnce() -> Option<PathBuf>,
) -> Finding {
    if let Some(library) = roots.iter().find_map(|root| library_in(root)) {
        return Finding::found("toolkit", library.display().to_string());
    }
    let mend = if let Some(root) = elsewhere.iter().find(|root| library_in(root).is_some()) {
        format!("export CUDA_LIBRARY_PATH={}", quoted(root))
    } else if let Some(driver) = driver() {
        format!(
            "mkdir -p ~/cuda/lib64 && ln -s {} ~/cuda/lib64/libcuda.so && \
             export CUDA_LIBRARY_PATH=~/cuda",
            quoted(&driver)
        )
    } else {
        INSTALL.into()
    };
    let roots: Vec<_> = roots.iter().map(|root| root.display().to_string()).collect();
    Finding::gap("toolkit", format!("no libcuda.so to link with in {}", roots.join(", ")), mend)
}

/// Where cust's build script tells the linker to look.
fn library_in(root: &Path) -> Option<PathBuf> {
    let target = root.join("targets/x86_64-linux");
    let with_headers = target.join("include/cuda.h").is_file().then(|| target.join("lib"));
    let folders = [root.join("lib64")].into_iter().chain(with_headers);
    let mut files =
        folders.flat_map(|folder| ["libcuda.so", "stubs/libcuda.so"].map(|file| folder.join(file)));
    files.find(|file| file.is_file())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_mend_uses_what_the_machine_already_has() {
        let home = tempfile::tempdir().unwrap();
        let add = |file: &str| {
            let file = home.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "")).unwrap();
        };
        let conda = &[home.path().join("my conda")];
        let no_driver = || None;

        // Without the header, the build passes over this layout.
        add("my conda/targets/x86_64-linux/lib/stubs/libcuda.so");
        assert_eq!(judge(conda, conda, no_driver).mend.unwrap(), INSTALL);
        let linked = judge(conda, &[], || Some("/lib/libcuda.so.1".into())).mend.unwrap();
        assert!(linked.contains("ln -s /lib/libcuda.so.1 ~/cuda/lib64/libcuda.so"), "{linked}");

        add("my conda/targets/x86_64-linux/include/cuda.h");
        let named = format!("export CUDA_LIBRARY_PATH='{}'", conda[0].display());
        assert_eq!(judge(&[], conda, no_driver).mend.unwrap(), named);
        assert_eq!(judge(conda, &[], no_driver).mend, None);
    }
}
