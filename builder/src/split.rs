//! One module for each kernel and fragment, so that the driver compiles only those that are used.

use std::collections::HashSet;

use cuprim_ptx::{HOOK_PREFIX, Item, Module};

use crate::arch::{self, Arch};
use crate::error::{Error, Result};
use crate::modules::host_path;

/// The comment that `#[kernel]` and `#[fragment]` leave in each entry.
const MARK: &str = "// cuprim fingerprint=";

/// A dependency cannot put this in the PTX, so each module gets it here.
const DYNAMIC_SHARED: &str = ".extern .shared .align 128 .b8 cuprim_shared[];";

/// A kernel or a fragment, with all that it reaches.
#[derive(Debug)]
pub(crate) struct Part {
    /// Its Rust path.
    pub(crate) kernel: String,
    pub(crate) entry: String,
    header: String,
    /// The text up to where the launch bounds go.
    head: String,
    /// A fragment has none.
    bounds: Option<Bounds>,
    body: String,
}

impl Part {
    /// The module for one architecture.
    pub(crate) fn module(&self, arch: Arch) -> String {
        let header = cuprim_ptx::rename(&self.header, |word| {
            word.starts_with("sm_").then(|| arch.to_string())
        });
        let bounds = self.bounds.as_ref().map(|bounds| bounds.directives(arch)).unwrap_or_default();
        let code = arch::specialize(&format!("{}{bounds}{}", self.head, self.body), arch);
        format!("{header}\n\n{DYNAMIC_SHARED}\n\n{code}\n")
    }
}

pub(crate) fn split(text: &str) -> Result<Vec<Part>> {
    let malformed = |problem| Error::MalformedPtx { problem };
    let module = Module::parse(text).map_err(|error| malformed(error.to_string()))?;
    let mut entries = HashSet::new();
    let mut parts = Vec::new();
    for item in &module.items {
        let Some(mark) = item.text.lines().find_map(|line| line.trim().strip_prefix(MARK)) else {
            continue;
        };
        let (path, bounds) =
            read_mark(mark).ok_or_else(|| malformed(format!("a kernel is marked `{mark}`")))?;
        let kernel = host_path(path);
        let mut entry = identifier(&kernel);
        while !entries.insert(entry.clone()) {
            entry.push('_');
        }
        let (support, text) = (support(&module, item, &kernel)?, arch::with_supplied(item.text)?);
        let (signature, body) = text.split_at(item.body.unwrap_or_default());
        let signature = signature.trim_start_matches(".visible ");
        let signature = match bounds {
            Some(_) => without_unused_spill(signature, item),
            None => signature.into(),
        };
        let renamed = |text: &str| {
            // Parameters and jump tables are named after the entry too.
            let text = text.replace(item.name, &entry);
            if text.contains(HOOK_PREFIX) { cuprim_ptx::rename(&text, untagged_hook) } else { text }
        };
        let (head, body) = (renamed(&format!("{support}.visible {signature}")), renamed(body));
        parts.push(Part { kernel, entry, header: module.header.into(), head, bounds, body });
    }
    Ok(parts)
}

/// A hook's symbol has a tag that keeps it apart from other kernels' hooks of the same name.
fn untagged_hook(token: &str) -> Option<String> {
    let (symbol, tag) = token.split_once('$').filter(|_| token.starts_with(HOOK_PREFIX))?;
    (!tag.contains("_param_")).then(|| symbol.into())
}

/// Drops the last parameter, which is the spill area, if the kernel never reads it. The driver
/// ignores the spare argument, and copies less at every launch.
fn without_unused_spill(signature: &str, entry: &Item) -> String {
    let last = signature
        .rfind(".param")
        .and_then(|at| Some((at, signature[at..].split([' ', '[']).nth(4)?)));
    match last {
        Some((at, name))
            if entry.mentions.iter().filter(|&&mention| mention == name).count() == 1 =>
        {
            format!("{}\n)\n", signature[..at].trim_end().trim_end_matches(','))
        }
        _ => signature.into(),
    }
}

/// A kernel's launch bounds, which Rust has no way to write.
#[derive(Debug)]
struct Bounds {
    /// The only block that it runs with, or `0,0,0`.
    block: String,
    max_threads: u32,
    min_blocks: u32,
}

impl Bounds {
    fn directives(&self, arch: Arch) -> String {
        let mut min_blocks = self.min_blocks;
        if arch == Arch::Sm70 {
            // Turing's multiprocessors hold 1,024 threads in 16 blocks, and ptxas ignores a request
            // for more.
            min_blocks = min_blocks.min(1024 / self.max_threads.max(1)).min(16);
        }
        let mut directives = match (&*self.block, self.max_threads) {
            // Told `.maxntid 1024`, ptxas spills to fit two such blocks. This lets one run.
            ("0,0,0", 1024) if min_blocks == 0 => ".maxnreg 64\n".into(),
            ("0,0,0", threads) => format!(".maxntid {threads}\n"),
            (block, _) => format!(".reqntid {block}\n"),
        };
        if min_blocks > 0 {
            directives += &format!(".minnctapersm {min_blocks}\n");
        }
        directives
    }
}

/// The path and, unless it is a fragment's, the launch bounds.
fn read_mark(mark: &str) -> Option<(&str, Option<Bounds>)> {
    let (fields, path) = mark.strip_suffix('}')?.split_once(" {")?;
    if fields.ends_with(" fragment") {
        return Some((path, None));
    }
    let field = |name| fields.split(' ').find_map(|field: &str| field.strip_prefix(name));
    let bounds = Bounds {
        block: field("block=")?.into(),
        max_threads: field("threads=")?.parse().ok()?,
        min_blocks: field("resident=")?.parse().ok()?,
    };
    Some((path, Some(bounds)))
}

/// A name for profilers and file systems: `solver::step<f32>` becomes `solver_step_f32`.
fn identifier(path: &str) -> String {
    let words =
        path.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").chars().take(200).collect()
}

/// Everything that the entry reaches, in the module's order.
fn support(module: &Module, entry: &Item, kernel: &str) -> Result<String> {
    let is_missing =
        |item: &&Item| !item.name.starts_with(HOOK_PREFIX) && !arch::is_supplied(item.name);
    if let Some(item) = module.undefined(entry.name).into_iter().find(is_missing) {
        return Err(Error::Unresolved { kernel: kernel.into(), symbol: item.name.into() });
    }
    let needed = module.reachable([entry.name]).into_iter();
    let needed = needed.filter(|item| item.name != entry.name && !arch::is_supplied(item.name));
    needed.map(|item| Ok(arch::with_supplied(item.text)? + "\n\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = ".version 7.0\n.target sm_80\n.address_size 64
        .extern .func __udivti3();
        .global .b8 table[2] = {1, 2};
        .func helper() { mov.u64 %rd1, table; }
        .entry _R1(.param .u64 _R1_param_0) {
            // cuprim fingerprint=1 block=16,8,1 threads=128 resident=0 {demo::first<f32>}
            call helper;
        }
        .entry _R2() {
            // cuprim fingerprint=2 block=0,0,0 threads=256 resident=5 {demo::second}
            CALL
        }";

    #[test]
    fn each_kernel_gets_only_what_it_reaches() {
        let [first, second] = &split(MODULE).unwrap()[..] else { panic!("two kernels") };
        assert_eq!((&*first.kernel, &*first.entry), ("demo::first<f32>", "demo_first_f32"));
        let [first, second] = [first, second].map(|part| part.module(Arch::Sm80));
        for wanted in
            ["table[2]", ".func helper", "demo_first_f32_param_0) .reqntid 16,8,1", DYNAMIC_SHARED]
        {
            assert!(first.contains(wanted), "{wanted} in {first}");
        }
        assert!(second.contains(".maxntid 256\n.minnctapersm 5\n"));
        assert!(!second.contains("helper") && !second.contains("__udivti3"));
    }

    #[test]
    fn a_module_names_its_architecture_and_asks_for_no_more_blocks_than_that_holds() {
        let module = split(MODULE).unwrap()[1].module(Arch::Sm70);
        assert!(module.contains(".target sm_70\n") && module.contains(".minnctapersm 4\n"));
    }

    #[test]
    fn an_unresolved_symbol_is_named() {
        let error = split(&MODULE.replace("CALL", "call __udivti3;")).unwrap_err().to_string();
        assert!(error.starts_with("kernel demo::second needs `__udivti3`"), "{error}");
    }
}
