//! One module for each kernel and fragment, so that the driver compiles only those that are used.

use std::collections::HashSet;

use cuprim_ptx::{HOOK_PREFIX, Item, Module};

use crate::error::{Error, Result};

/// The comment that `#[kernel]` and `#[fragment]` leave in each entry.
const MARK: &str = "// cuprim fingerprint=";

/// A dependency cannot put this in the PTX, so each module gets it here.
const DYNAMIC_SHARED: &str = ".extern .shared .align 128 .b8 cuprim_shared[];";

#[derive(Debug)]
pub(crate) struct Part {
    /// The kernel's Rust path.
    pub(crate) kernel: String,
    pub(crate) entry: String,
    pub(crate) ptx: String,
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
        let (kernel, directives) = read_mark(mark, module.header.contains("sm_70"))
            .ok_or_else(|| malformed(format!("a kernel is marked `{mark}`")))?;
        let mut entry = identifier(kernel);
        while !entries.insert(entry.clone()) {
            entry.push('_');
        }
        let support = support(&module, item, kernel)?;
        let (signature, body) = item.text.split_at(item.body.unwrap_or_default());
        let signature = signature.trim_start_matches(".visible ");
        let head = match directives {
            Some(directives) => without_unused_spill(signature, item) + &directives,
            None => signature.into(),
        };
        // Parameters and jump tables are named after the entry too.
        let mut items = format!("{support}.visible {head}{body}").replace(item.name, &entry);
        if items.contains(HOOK_PREFIX) {
            items = cuprim_ptx::rename(&items, untagged_hook);
        }
        let ptx = format!("{}\n\n{DYNAMIC_SHARED}\n\n{items}\n", module.header);
        parts.push(Part { kernel: kernel.into(), entry, ptx });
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

/// The path and, unless it is a fragment's, the launch bounds that Rust has no way to write.
fn read_mark(mark: &str, for_turing: bool) -> Option<(&str, Option<String>)> {
    let (fields, path) = mark.strip_suffix('}')?.split_once(" {")?;
    if fields.ends_with(" fragment") {
        return Some((path, None));
    }
    let field = |name| fields.split(' ').find_map(|field: &str| field.strip_prefix(name));
    let mut resident: u32 = field("resident=")?.parse().ok()?;
    if for_turing {
        // Its multiprocessors hold 1,024 threads in 16 blocks, and ptxas ignores a request for more.
        resident = resident.min(1024u32.checked_div(field("threads=")?.parse().ok()?)?).min(16);
    }
    let mut directives = match (field("block=")?, field("threads=")?) {
        // Told `.maxntid 1024`, ptxas spills to fit two such blocks. This lets one run.
        ("0,0,0", "1024") if resident == 0 => ".maxnreg 64\n".into(),
        ("0,0,0", threads) => format!(".maxntid {threads}\n"),
        (block, _) => format!(".reqntid {block}\n"),
    };
    if resident > 0 {
        directives += &format!(".minnctapersm {resident}\n");
    }
    Some((path, Some(directives)))
}

/// A name for profilers and file systems: `solver::step<f32>` becomes `solver_step_f32`.
fn identifier(path: &str) -> String {
    let words =
        path.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").chars().take(200).collect()
}

/// Everything that the entry reaches, in the module's order.
fn support(module: &Module, entry: &Item, kernel: &str) -> Result<String> {
    let undefined = module.undefined(entry.name);
    if let Some(item) = undefined.iter().find(|item| !item.name.starts_with(HOOK_PREFIX)) {
        return Err(Error::Unresolved { kernel: kernel.into(), symbol: item.name.into() });
    }
    let needed = module.reachable([entry.name]).into_iter().filter(|item| item.name != entry.name);
    Ok(needed.flat_map(|item| [item.text, "\n\n"]).collect())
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
            // cuprim fingerprint=2 block=0,0,0 threads=256 resident=4 {demo::second}
            CALL
        }";

    #[test]
    fn each_kernel_gets_only_what_it_reaches() {
        let [first, second] = &split(MODULE).unwrap()[..] else { panic!("two kernels") };
        assert_eq!((&*first.kernel, &*first.entry), ("demo::first<f32>", "demo_first_f32"));
        for wanted in
            ["table[2]", ".func helper", "demo_first_f32_param_0) .reqntid 16,8,1", DYNAMIC_SHARED]
        {
            assert!(first.ptx.contains(wanted), "{wanted} in {}", first.ptx);
        }
        assert!(second.ptx.contains(".maxntid 256\n.minnctapersm 4\n"));
        assert!(!second.ptx.contains("helper") && !second.ptx.contains("__udivti3"));
    }

    #[test]
    fn an_unresolved_symbol_is_named() {
        let error = split(&MODULE.replace("CALL", "call __udivti3;")).unwrap_err().to_string();
        assert!(error.starts_with("kernel demo::second needs `__udivti3`"), "{error}");
    }
}
