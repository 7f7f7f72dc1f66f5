//! Linking C++ and LTO-IR with nvJitLink's link-time optimization.

use std::collections::HashSet;

use cuprim_host::Result;

use super::probe::PROBE;
use super::program::Linked;
use super::symbols::Callee;
use super::tools::Tools;
use super::unit::Unit;
use super::{Linkage, Recipe};
use crate::code::Code;
use crate::toolkit::{CompileJob, Input};

/// Each library of the plan's C++ sources, once.
pub(super) fn libraries(recipe: &Recipe) -> impl Iterator<Item = Input<'_>> {
    let mut seen = HashSet::new();
    let all =
        recipe.sources().filter_map(|(_, code)| code.as_cpp()).flat_map(|source| &source.libraries);
    all.filter(move |library| seen.insert(crate::cache::key(library)))
        .map(|library| Input::Binary(library))
}

/// The linker has one name space, so no two sources may define one name. Splicing has no such limit.
fn names_are_distinct<'a>(
    kernel: &Unit<'a>,
    fragments: &[Unit<'a>],
    callees: &[Callee<'a>],
) -> bool {
    let mut names = HashSet::new();
    let items = fragments.iter().chain([kernel]).flat_map(|unit| &unit.module.items);
    let mut exported = items.filter(|item| item.is_exported() && !item.name.contains(PROBE));
    exported.all(|item| names.insert(item.name))
        && callees.iter().all(|callee| {
            let hook_symbol = kernel.symbol(callee.hook);
            // Only a C++ source can give a function a second name.
            match callee.fragment.code {
                Code::Cpp(_) => names.contains(hook_symbol) == (hook_symbol == callee.symbol),
                _ => hook_symbol == callee.symbol,
            }
        })
}

/// A function with the hook's symbol that calls the fragment.
fn forwarder(hook_symbol: &str, callee: &Callee) -> String {
    let (fragment, arity) = (callee.fragment, callee.arity());
    let part = |index| format!("detail::signature<decltype(::{})>::part<{index}>", fragment.name);
    let list =
        |each: &dyn Fn(usize) -> String| (1..=arity).map(each).collect::<Vec<_>>().join(", ");
    format!(
        "namespace cuprim {{ extern \"C\" __device__ {} {hook_symbol}({}) {{ return ::{}({}); }} }}\n",
        part(0),
        list(&|index| format!("{} a{index}", part(index))),
        fragment.name,
        list(&|index| format!("a{index}")),
    )
}

/// `None` for a plan that has to be spliced: one with Rust or PTX in it, which link-time
/// optimization would leave as calls.
pub(super) fn link<'a>(
    recipe: &Recipe,
    kernel: &Unit<'a>,
    fragments: &[Unit<'a>],
    callees: &[Callee<'a>],
    tools: &mut Tools,
) -> Result<Option<Linked>> {
    let units = || [kernel].into_iter().chain(fragments);
    if callees.is_empty()
        || !units().all(|unit| unit.text.code.is_some_and(Code::needs_toolkit))
        || !names_are_distinct(kernel, fragments, callees)
    {
        return Ok(None);
    }
    let (mut compiled, mut inputs) = (Vec::new(), Vec::new());
    for unit in units() {
        if let Some(Code::Prebuilt(bytes)) = unit.text.code {
            inputs.push(Input::Binary(bytes));
        } else if let Some(Code::Cpp(source)) = unit.text.code {
            let own = callees.iter().filter(|callee| std::ptr::eq(callee.unit, unit));
            let forwarders: String = own
                .map(|callee| (kernel.symbol(callee.hook), callee))
                .filter(|&(hook_symbol, callee)| hook_symbol != callee.symbol)
                .map(|(hook_symbol, callee)| forwarder(hook_symbol, callee))
                .collect();
            let job = source.job(unit.text.name, &recipe.constants, &forwarders, tools.arch);
            let kernel = std::ptr::eq(unit, kernel).then_some(unit.text.name);
            compiled.push(tools.compile(source, CompileJob { lto: true, kernel, ..job })?);
        }
    }
    inputs.extend(compiled.iter().map(|run| Input::Binary(&run.code)).chain(libraries(recipe)));
    let linkages = callees.iter().map(|callee| (callee.hook.into(), Linkage::Lto)).collect();
    Ok(Some(Linked { cubin: tools.assemble(recipe.root.name(), inputs)?, ptx: None, linkages }))
}
