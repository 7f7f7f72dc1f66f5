//! Linking C++ and LTO-IR with nvJitLink's link-time optimization.

use std::collections::HashSet;

use cuprim_host::Result;

use super::probe::PROBE;
use super::program::Linked;
use super::symbols::Pair;
use super::tools::Tools;
use super::unit::Units;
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
fn names_are_distinct(units: &Units, pairs: &[Pair]) -> Result<bool> {
    let mut names = HashSet::new();
    for unit in units.fragments.iter().map(|(_, unit)| unit).chain([&units.kernel]) {
        let module = unit.module()?;
        let exported =
            module.items.iter().filter(|item| item.is_exported() && !item.name.contains(PROBE));
        if !exported.map(|item| item.name).all(|name| names.insert(name)) {
            return Ok(false);
        }
    }
    // Only a C++ source can give a function a second name.
    Ok(pairs.iter().all(|pair| match &pair.fragment.code {
        Code::Cpp(_) => names.contains(&*pair.hook_symbol) == (pair.hook_symbol == pair.symbol),
        _ => pair.hook_symbol == pair.symbol,
    }))
}

/// A function with the hook's symbol that calls the fragment.
fn forwarder(Pair { hook_symbol, fragment, arity, .. }: &Pair) -> String {
    let part = |index| format!("detail::signature<decltype(::{})>::part<{index}>", fragment.name);
    let list =
        |each: &dyn Fn(usize) -> String| (1..=*arity).map(each).collect::<Vec<_>>().join(", ");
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
pub(super) fn link(
    recipe: &Recipe,
    units: &Units,
    pairs: &[Pair],
    tools: &mut Tools,
) -> Result<Option<Linked>> {
    let suits = !pairs.is_empty() && recipe.sources().all(|(_, code)| code.needs_toolkit());
    let Some(root) = recipe.root.code().filter(|_| suits) else { return Ok(None) };
    if !names_are_distinct(units, pairs)? {
        return Ok(None);
    }
    let (mut compiled, mut inputs) = (Vec::new(), Vec::new());
    for (code, unit) in [(root, &units.kernel)]
        .into_iter()
        .chain(units.fragments.iter().map(|(code, unit)| (*code, unit)))
    {
        if let Code::Prebuilt(bytes) = code {
            inputs.push(Input::Binary(bytes));
        } else if let Code::Cpp(source) = code {
            let renamed = pairs
                .iter()
                .filter(|pair| std::ptr::eq(pair.unit, unit) && pair.hook_symbol != pair.symbol);
            let job = source.job(
                &unit.name,
                &recipe.constants,
                &renamed.map(forwarder).collect::<String>(),
                tools.arch,
            );
            let kernel = std::ptr::eq(unit, &units.kernel).then_some(&*unit.name);
            compiled.push(tools.compile(source, CompileJob { lto: true, kernel, ..job })?);
        }
    }
    inputs.extend(compiled.iter().map(|run| Input::Binary(&run.code)).chain(libraries(recipe)));
    let linkages = pairs.iter().map(|pair| (pair.hook.into(), Linkage::Lto)).collect();
    Ok(Some(Linked { cubin: tools.assemble(recipe.root.name(), inputs)?, ptx: None, linkages }))
}
