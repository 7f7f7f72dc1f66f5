//! Every form of code as PTX, with the symbol and the types of each function that a plan names.

use std::collections::{BTreeMap, BTreeSet};

use cuprim_device::abi::{Hook, KernelInfo};
use cuprim_host::runtime_code::find_ptx;
use cuprim_host::{Error, Result};
use cuprim_ptx::{HOOK_PREFIX, Module};

use super::check::missing;
use super::probe::{self, PROBE};
use super::tools::Tools;
use super::{Recipe, Root};
use crate::cache::Artifact;
use crate::code::{Code, refuse};
use crate::constant::Value;
use crate::fusion::FusedKernel;
use crate::signature::Signature;
use crate::toolkit::{CompileJob, Input};
use crate::{Cpp, Fragment, JitError};

#[derive(Clone)]
pub(super) struct Export {
    pub(super) symbol: String,
    /// Only C++ gives one.
    pub(super) signature: Option<Signature>,
}

pub(super) struct Unit {
    /// For messages.
    pub(super) name: String,
    pub(super) ptx: String,
    /// A name that is not here is its own symbol.
    exports: BTreeMap<String, Export>,
}

pub(super) fn quote_line(text: &str, line: usize) -> String {
    format!("{line} | {}", text.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim())
}

fn ptx_of(run: &Artifact) -> String {
    String::from_utf8_lossy(&run.code).trim_end_matches('\0').into()
}

impl Unit {
    fn new(name: &str, ptx: String) -> Self {
        Self { name: name.into(), ptx, exports: BTreeMap::new() }
    }

    fn exporting(mut self, name: &str, symbol: String) -> Self {
        self.exports.insert(name.into(), Export { symbol, signature: None });
        self
    }

    pub(super) fn export(&self, name: &str) -> Export {
        self.exports
            .get(name)
            .cloned()
            .unwrap_or_else(|| Export { symbol: name.into(), signature: None })
    }

    pub(super) fn module(&self) -> Result<Module<'_>> {
        Module::parse(&self.ptx).or_else(|error| {
            refuse(&self.name, format!("{error}\n{}", quote_line(&self.ptx, error.line)))
        })
    }

    fn rust(path: &str, fingerprint: u64, tools: &Tools) -> Result<Self> {
        let part = find_ptx(path, fingerprint, tools.ptx_arch)?;
        Ok(Self::new(path, part.ptx).exporting(path, part.entry.into()))
    }

    fn specialized(self, kernel: &KernelInfo, recipe: &Recipe) -> Result<Self> {
        let bind = |hook: &Hook| {
            let value = Value::bound_to(hook, &recipe.constants)?;
            Some((format!("{HOOK_PREFIX}{}", hook.name), value.returned_bytes()))
        };
        let constants: Vec<_> = kernel.hooks.iter().filter_map(bind).collect();
        match cuprim_ptx::specialize(&self.ptx, &constants) {
            Some(ptx) => Ok(Self { ptx, ..self }),
            None => refuse(&self.name, "this Rust compiler's PTX for a constant is not understood"),
        }
    }

    /// `name` is the kernel if `is_kernel`, and otherwise one of the functions.
    fn open(
        code: &Code,
        (name, is_kernel): (&str, bool),
        functions: &BTreeSet<&str>,
        recipe: &Recipe,
        tools: &mut Tools,
    ) -> Result<Self> {
        match code {
            &Code::Rust { path, fingerprint, .. } => Self::rust(path, fingerprint, tools),
            Code::Ptx(text) => Ok(Self::new(name, text.to_string())),
            Code::Cpp(source) => Self::cpp(source, (name, is_kernel), functions, recipe, tools),
            Code::Prebuilt(bytes) => {
                let keeper = (!is_kernel)
                    .then(|| tools.compile_glue(&probe::keeping(functions)))
                    .transpose()?;
                let inputs =
                    [&**bytes].into_iter().chain(keeper.iter().map(|keeper| &*keeper.code));
                let run = tools.lto_to_ptx(name, inputs.map(Input::Binary).collect())?;
                Ok(Self::new(name, ptx_of(&run)))
            }
        }
    }

    fn cpp(
        source: &Cpp,
        (name, is_kernel): (&str, bool),
        functions: &BTreeSet<&str>,
        recipe: &Recipe,
        tools: &mut Tools,
    ) -> Result<Self> {
        let kernel = is_kernel.then_some(name);
        let probed = || kernel.into_iter().chain(functions.iter().copied());
        let job = |after| source.job(name, &recipe.constants, after, tools.arch);
        let probes: String =
            probed().map(|function| probe::source(function, Some(function) != kernel)).collect();
        let (bare, job) = (job(""), CompileJob { kernel, ..job(&probes) });
        let run = tools.compile(source, job).map_err(|error| {
            let Error::Jit(JitError::Compile { log, .. }) = &error else { return error };
            let Some(absent) =
                probed().find(|function| log.contains(&format!("{PROBE}{function}(1): error")))
            else {
                return error;
            };
            // A fault in the source itself can spill over into the probes.
            tools.compile(source, bare).err().unwrap_or_else(|| {
                let what = "single function or kernel, neither overloaded nor a template, named";
                missing(&format!("the source of {name}"), what, absent)
            })
        })?;

        let mut unit = Self::new(name, ptx_of(&run));
        let module = unit.module()?;
        let export = |function: &str| {
            let symbol = probe::symbol(&module, function).unwrap_or(&run.symbol).into();
            (function.into(), Export { symbol, signature: probe::signature(&module, function) })
        };
        unit.exports = probed().map(export).collect();
        Ok(unit)
    }
}

/// A recipe's code. Fragments that share a source share a unit.
pub(super) struct Units<'a> {
    pub(super) kernel: Unit,
    pub(super) fragments: Vec<(&'a Code, Unit)>,
}

impl<'a> Units<'a> {
    pub(super) fn open(recipe: &'a Recipe, tools: &mut Tools) -> Result<Self> {
        let mut fragments: Vec<(&Code, Unit)> = Vec::new();
        for Fragment { code, name, .. } in recipe.fills.values() {
            if fragments.iter().all(|(opened, _)| *opened != code) {
                let sharing = recipe.fills.values().filter(|other| other.code == *code);
                let functions = sharing.map(|other| &*other.name).collect();
                fragments.push((code, Unit::open(code, (name, false), &functions, recipe, tools)?));
            }
        }
        let (name, hooks) = (recipe.root.name(), recipe.fills.keys().map(String::as_str));
        let kernel = match &recipe.root {
            Root::Rust(kernel) => {
                let unit = Unit::rust(name, kernel.0.shape.fingerprint, tools)?
                    .specialized(kernel.0, recipe)?;
                hooks.fold(unit, |unit, hook| unit.exporting(hook, format!("{HOOK_PREFIX}{hook}")))
            }
            Root::Foreign { code, .. } => {
                Unit::open(code, (name, true), &hooks.collect(), recipe, tools)?
            }
            Root::Fused(kernel) => Self::fused(kernel, recipe, &fragments)?,
        };
        Ok(Self { kernel, fragments })
    }

    /// Its calls take their form from the functions themselves, so those are checked first.
    fn fused(kernel: &FusedKernel, recipe: &Recipe, units: &[(&Code, Unit)]) -> Result<Unit> {
        let prototype = |hole| super::symbols::stage(&hole, &recipe.fills[&hole.name], units);
        let prototypes: Vec<_> = kernel.holes().map(prototype).collect::<Result<_>>()?;
        Ok(Unit::new(FusedKernel::NAME, kernel.ptx(&prototypes)))
    }

    pub(super) fn kernel_symbol(&self) -> String {
        self.kernel.export(&self.kernel.name).symbol
    }
}

pub(super) fn unit_of<'u>(units: &'u [(&Code, Unit)], fragment: &Fragment) -> &'u Unit {
    &units.iter().find(|(code, _)| **code == fragment.code).expect("every fragment is opened").1
}
