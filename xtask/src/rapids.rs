//! RAFT, RMM and the CUB that they ship with, from NVIDIA's wheels on PyPI.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::shell::output;
use crate::tools::{Missing, Tools};

const WHEELS: [&str; 3] = ["librmm-cu13==26.10.0", "libraft-cu13==26.10.0", "rapids-logger==0.3.0"];
const HEADERS: [&str; 3] = ["libraft/include", "librmm/include", "rapids_logger/include"];
const LIBRARIES: [(&str, &str); 2] =
    [("librmm/lib64", "librmm.so"), ("rapids_logger/lib64", "librapids_logger.so")];

/// The folder of unpacked wheels.
pub struct Rapids(PathBuf);

impl Rapids {
    pub fn install(tools: &Tools) -> Result<Self> {
        let (folder, wanted) = (tools.folder().join("rapids"), WHEELS.join(" "));
        let stamp = folder.join("installed");
        if fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
            return Ok(Self(folder));
        }
        eprintln!("installing {wanted}");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:"]);
        output(pip.arg("--target").arg(&folder).args(WHEELS)).map_err(|error| {
            Missing(format!(
                "CUB, RAFT and RMM are missing: they need python3, pip and PyPI ({error:#})"
            ))
        })?;
        fs::write(stamp, wanted)?;
        Ok(Self(folder))
    }

    /// Puts this CUB ahead of the toolkit's older one.
    pub fn add_cub(&self, nvcc: &mut Command) {
        nvcc.arg("-I").arg(self.0.join("librmm/include/rapids"));
    }

    /// Adds RAFT and RMM to a library that is built in `folder`, and copies there what it loads.
    pub fn add_raft_and_rmm(&self, nvcc: &mut Command, folder: &Path) -> Result<()> {
        self.add_cub(nvcc);
        nvcc.args(["--expt-relaxed-constexpr", "--extended-lambda"]);
        for headers in HEADERS {
            nvcc.arg("-isystem").arg(self.0.join(headers));
        }
        for (from, name) in LIBRARIES {
            fs::copy(self.0.join(from).join(name), folder.join(name))?;
        }
        // Not `-rpath`: nvcc passes its options through a shell, which would expand the `$`.
        nvcc.env("LD_RUN_PATH", "$ORIGIN").arg("-L").arg(folder).args(["-lrmm", "-lrapids_logger"]);
        Ok(())
    }
}
