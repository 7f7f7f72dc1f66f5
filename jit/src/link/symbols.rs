//! Checks the names and signatures in the PTX, which no linker can be trusted to do.

use cuprim_host::Result;
use cuprim_ptx::{Module, Prototype};

use super::check::{Hole, agree, describe, holes, missing};
use super::unit::{Export, Unit, Units, unit_of};
use super::{Recipe, Root};
use crate::code::Code;
use crate::signature::{Interface, Signature};
use crate::{Fragment, JitError};

/// What the driver itself provides.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// A hook and what fills it, both found in the PTX.
pub(super) struct Pair<'a> {
    pub(super) hook: &'a str,
    pub(super) hook_symbol: String,
    pub(super) fragment: &'a Fragment,
    pub(super) unit: &'a Unit,
    pub(super) symbol: String,
    pub(super) arity: usize,
}

/// One end of a call: its prototype, and its types if it has any.
struct End<'a> {
    prototype: Prototype<'a>,
    signature: Option<Signature>,
}

impl<'a> End<'a> {
    fn best(&self) -> Interface<'a> {
        self.signature.clone().map_or_else(|| self.sized(), Interface::Typed)
    }

    fn sized(&self) -> Interface<'a> {
        Interface::Sized(self.prototype.clone())
    }
}

fn end<'a>(module: &Module<'a>, export: Export, is_kernel: bool) -> Option<End<'a>> {
    let prototype =
        module.find(&export.symbol)?.prototype().filter(|found| found.is_kernel == is_kernel)?;
    Some(End { prototype, signature: export.signature })
}

/// Refuses a symbol that is defined twice, or that `root` needs and is not in `filled`.
fn complete(
    unit: &Unit,
    module: &Module,
    code: Option<&Code>,
    root: &str,
    filled: &[&str],
) -> Result<()> {
    if let Some(name) = module.defined_twice() {
        return Err(JitError::Duplicate { what: "function", name: name.into() }.into());
    }
    let has_library =
        code.and_then(Code::as_cpp).is_some_and(|source| !source.libraries.is_empty());
    let undefined = module.undefined(root).into_iter().map(|item| item.name);
    match undefined
        .filter(|name| !has_library && !SYSTEM_CALLS.contains(name))
        .find(|name| !filled.contains(name))
    {
        Some(name) if name == root => {
            Err(missing(&format!("the code of {}", unit.name), "definition of", name))
        }
        Some(name) => {
            Err(JitError::Unfilled { caller: unit.name.clone(), hook: name.into() }.into())
        }
        None => Ok(()),
    }
}

fn callee<'a>(unit: &'a Unit, fragment: &Fragment) -> Result<End<'a>> {
    let (module, mut export) = (unit.module()?, unit.export(&fragment.name));
    complete(unit, &module, Some(&fragment.code), &export.symbol, &[])?;
    export.signature = export.signature.or(fragment.rust.map(|info| (&info.signature).into()));
    end(&module, export, false).ok_or_else(|| {
        missing(&format!("the code of {}", unit.name), "device function", &fragment.name)
    })
}

pub(super) fn stage<'a>(
    hole: &Hole,
    fragment: &Fragment,
    units: &'a [(&Code, Unit)],
) -> Result<Prototype<'a>> {
    let callee = callee(unit_of(units, fragment), fragment)?;
    hole.check(fragment, callee.best()).and(hole.check(fragment, callee.sized()))?;
    Ok(callee.prototype)
}

/// Finds the kernel, each hook and each fragment in the PTX, and checks every call between them.
pub(super) fn pairs<'a>(recipe: &'a Recipe, units: &'a Units) -> Result<Vec<Pair<'a>>> {
    let (name, module, holes) = (recipe.root.name(), units.kernel.module()?, holes(&recipe.root));
    let place = format!("the code of {name}");
    let kernel = end(&module, units.kernel.export(name), true)
        .ok_or_else(|| missing(&place, "kernel", name))?;
    if let Root::Foreign { signature, .. } = &recipe.root {
        let launch = Interface::Typed(signature.clone());
        [kernel.best(), kernel.sized()]
            .iter()
            .try_for_each(|found| agree(&launch, found, || format!("kernel {name}")))?;
    }

    let mut pairs = Vec::new();
    for (hook, fragment) in &recipe.fills {
        let (unit, export) = (unit_of(&units.fragments, fragment), units.kernel.export(hook));
        let (callee, hook_symbol) = (callee(unit, fragment)?, export.symbol.clone());
        if module.find(&hook_symbol).is_some_and(|item| !item.is_extern()) {
            return Err(JitError::Duplicate { what: "function", name: hook.clone() }.into());
        }
        let (caller, who) = (end(&module, export, false), || describe(fragment, Some(hook)));
        match (holes.iter().flatten().find(|hole| hole.name == *hook), &caller) {
            (Some(hole), _) => hole.check(fragment, callee.best())?,
            (None, Some(caller)) => agree(&caller.best(), &callee.best(), who)?,
            (None, None) => return Err(missing(&place, "hook", hook)),
        }
        // A Rust kernel that never calls its hook does not declare it either.
        caller.map_or(Ok(()), |caller| agree(&caller.sized(), &callee.sized(), who))?;
        let (symbol, arity) = (unit.export(&fragment.name).symbol, callee.prototype.params.len());
        pairs.push(Pair { hook, hook_symbol, fragment, unit, symbol, arity });
    }

    let filled: Vec<_> = pairs.iter().map(|pair| &*pair.hook_symbol).collect();
    complete(&units.kernel, &module, recipe.root.code(), &units.kernel_symbol(), &filled)?;
    Ok(pairs)
}
