//! NVRTC and nvJitLink, found and matched by the source files that `cuprim-jit` does it with.

#[path = "../../../jit/src/toolkit/find.rs"]
mod find;
#[path = "../../../jit/src/toolkit/versions.rs"]
mod versions;

use std::env;
use std::path::{Path, PathBuf};

use libloading::Library;

use self::versions::Machine;
use super::Finding;
use super::driver::{self, Examined};
use crate::shell::quoted;
use crate::tools::{NVCC, Tools};

type Version = (u32, u32);

/// A name, the file's stem, and the function that gives the version.
const LIBRARIES: [(&str, &str, &str); 2] =
    [("NVRTC", "libnvrtc", "nvrtcVersion"), ("nvJitLink", "libnvJitLink", "nvJitLinkVersion")];

pub(super) fn examine(tools: &Tools, driver: &Examined) -> Vec<Finding> {
    let root = env::var_os("CUPRIM_CUDA_LIBRARIES").filter(|root| !root.is_empty());
    let arch = driver.oldest_card.map(|(major, minor)| (10 * major + minor) as u32);
    let machine = Machine { arch, driver: driver.cuda };
    let found = load_both(root.map(PathBuf::from).as_deref(), machine);
    let (mut findings, problems) = (Vec::new(), problems(&found, machine));
    for (((name, ..), found), problem) in LIBRARIES.into_iter().zip(found).zip(problems) {
        let text =
            found.ok().map(|(file, (major, minor))| format!("{major}.{minor}, {}", file.display()));
        let text = text.iter().chain(&problem).cloned().collect::<Vec<_>>().join("\n");
        findings.push(match problem {
            None => Finding::found(name, text),
            Some(_) => Finding::gap(name, text, mend(tools, machine)),
        });
    }
    findings
}

type Loaded = Result<(PathBuf, Version), String>;

fn load_both(root: Option<&Path>, machine: Machine) -> [Loaded; 2] {
    let found = LIBRARIES.map(|(_, stem, _)| find::find(stem, root));
    let both_have = |major| found.iter().flatten().all(|all| all.iter().any(|one| one.0 == major));
    let suits = |major| machine.obstacle(major).is_none() && both_have(major);
    let compiler_major = found[0].as_ref().ok().map(|all| find::prefer(all, suits).0);
    [0, 1].map(|index| {
        let (_, _, function) = LIBRARIES[index];
        // The list of usual places would be mostly folders that `cargo run` adds for xtask alone.
        let brief = |listed| root.map_or("it is in none of the usual places".into(), |_| listed);
        let all = found[index].clone().map_err(brief)?;
        let file = find::prefer(&all, |major| Some(major) == compiler_major).1.path.clone();
        let version =
            version(&file, function).map_err(|error| format!("it does not load: {error}"))?;
        Ok((file, version))
    })
}

fn version(file: &Path, function: &str) -> Result<Version, libloading::Error> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the file is one that cuprim would load, and both functions have this signature. It is
    // never unloaded, since it leaves destructors behind.
    unsafe {
        let library = Box::leak(Box::new(Library::new(file)?));
        library.get::<unsafe extern "C" fn(*mut u32, *mut u32) -> u32>(function.as_bytes())?(
            &mut major, &mut minor,
        );
    }
    Ok((major, minor))
}

fn problems(found: &[Loaded; 2], machine: Machine) -> [Option<String>; 2] {
    let alone = |found: &Loaded| match found {
        Err(problem) => Some(problem.clone()),
        Ok((_, (major, _))) => machine.obstacle(*major),
    };
    let together = match found {
        [Ok((_, nvrtc)), Ok((_, nvjitlink))] => versions::check_versions(*nvrtc, *nvjitlink).err(),
        _ => None,
    };
    [alone(&found[0]), alone(&found[1]).or(together)]
}

fn mend(tools: &Tools, machine: Machine) -> String {
    if machine.obstacle(12).is_some() {
        return format!("first a driver of 525 or later: {}", driver::INSTALL);
    }
    let needs_12 = machine.obstacle(13).is_some();
    if let Some(prefix) = tools.installed(NVCC.name, NVCC.packages).filter(|_| !needs_12) {
        return format!("export CUPRIM_CUDA_LIBRARIES={}", quoted(&prefix));
    }
    let version = if needs_12 { "12.9" } else { "13.0" };
    format!(
        "micromamba create -y -p ~/nvrtc -c conda-forge cuda-nvrtc={version} \
         libnvjitlink={version} && export CUPRIM_CUDA_LIBRARIES=~/nvrtc"
    )
}
