//! The checks on names and signatures, which no linker can be trusted to make.

use cuprim_host::{Error, Result};
use cuprim_ptx::{Module, Prototype};

use super::unit::{Export, Unit, Units, unit_of};
use super::{Recipe, Root};
use crate::code::Code;
use crate::constant::Value;
use crate::signature::{Interface, Signature};
use crate::{Fragment, JitError};

/// What the driver itself provides.
const SYSTEM_CALLS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

/// A hook whose signature is known without compiling anything: a Rust kernel's, or a stage.
pub(crate) struct Hole {
    pub(crate) name: String,
    pub(crate) signature: Signature,
    pub(crate) is_collective: bool,
    pub(crate) is_stage: bool,
}

impl Hole {
    fn check(&self, fragment: &Fragment, callee: Interface) -> Result<()> {
        let (callee, role) = match callee {
            Interface::Typed(typed) if self.is_stage => {
                (Interface::Typed(typed.with_bytes_for_bools()), None)
            }
            callee => (callee, (!self.is_stage).then_some(&*self.name)),
        };
        agree(&Interface::Typed(self.signature.clone()), &callee, || describe(fragment, role))
    }

    /// Checks a Rust fragment. Any other's signature is known only once it is compiled.
    pub(crate) fn check_rust(&self, fragment: &Fragment) -> Result<()> {
        let check = |signature| self.check(fragment, Interface::Typed(Signature::from(signature)));
        fragment.rust.map_or(Ok(()), |info| check(&info.signature))
    }
}

/// A hook and what fills it, both found in the PTX.
pub(super) struct Pair<'a> {
    pub(super) hook: &'a str,
    pub(super) hook_symbol: String,
    pub(super) fragment: &'a Fragment,
    pub(super) unit: &'a Unit,
    pub(super) symbol: String,
    pub(super) arity: usize,
}

fn describe(fragment: &Fragment, hook: Option<&str>) -> String {
    let role = hook.map_or("a stage".into(), |hook| format!("for hook `{hook}`"));
    format!("fragment {}, {role},", fragment.name)
}

fn agree(caller: &Interface, callee: &Interface, name: impl FnOnce() -> String) -> Result<()> {
    let mismatch = || JitError::Mismatch {
        name: name(),
        expected: caller.to_string(),
        found: callee.to_string(),
    };
    caller.can_call(callee).then_some(()).ok_or_else(|| mismatch().into())
}

fn missing(place: &str, what: &'static str, name: &str) -> Error {
    JitError::Missing { place: place.into(), what, name: name.into() }.into()
}

fn holes(root: &Root) -> Option<Vec<Hole>> {
    match root {
        Root::Rust(kernel) => {
            let hooks = kernel.0.hooks.iter().filter(|hook| hook.default.is_none());
            let hole = |hook: &cuprim_device::abi::Hook| Hole {
                name: hook.name.into(),
                signature: (&hook.signature).into(),
                is_collective: hook.signature.takes_block,
                is_stage: false,
            };
            Some(hooks.map(hole).collect())
        }
        Root::Fused(kernel) => Some(kernel.holes().collect()),
        Root::Foreign { .. } => None,
    }
}

/// All that can be checked before anything is compiled, which for Rust alone is everything.
pub(super) fn declarations(recipe: &Recipe) -> Result<()> {
    if recipe.options.optimization > Some(3) {
        return Err(Error::InvalidSetting {
            setting: "the optimization level",
            expected: "from 0 to 3",
        });
    }
    if recipe.options.max_registers.is_some_and(|count| !(1..=255).contains(&count)) {
        return Err(Error::InvalidSetting { setting: "max_registers", expected: "from 1 to 255" });
    }
    constants(recipe)?;
    let (kernel, holes) = (recipe.root.name(), holes(&recipe.root));
    for (hook, fragment) in &recipe.fills {
        let find = |holes: &'_ Vec<Hole>| holes.iter().position(|hole| hole.name == *hook);
        let index = holes
            .as_ref()
            .map(|holes| find(holes).ok_or_else(|| missing(kernel, "hook", hook)))
            .transpose()?;
        let hole = holes.as_ref().zip(index).map(|(holes, index)| &holes[index]);
        hole.map_or(Ok(()), |hole| hole.check_rust(fragment))?;
        block(recipe, hook, hole, fragment)?;
    }
    let unfilled = holes.iter().flatten().find(|hole| !recipe.fills.contains_key(&hole.name));
    unfilled.map_or(Ok(()), |hole| {
        Err(JitError::Unfilled { caller: kernel.into(), hook: hole.name.clone() }.into())
    })
}

/// A fragment with collectives relies on its kernel's scratch, and may rely on its block's size.
fn block(recipe: &Recipe, hook: &str, hole: Option<&Hole>, fragment: &Fragment) -> Result<()> {
    let given = match &recipe.root {
        Root::Rust(kernel) => kernel.0.shape.block,
        Root::Fused(kernel) => Some(kernel.block),
        Root::Foreign { .. } if fragment.rust.is_none() && fragment.block.is_none() => {
            return Ok(());
        }
        Root::Foreign { .. } => None,
    };
    let is_collective = hole.is_some_and(|hole| hole.is_collective);
    let level = |is_collective, block: Option<[u32; 3]>| match (is_collective, block) {
        (false, _) => "for one thread".into(),
        (true, None) => "for any block".into(),
        (true, Some([x, y, z])) => format!("for a block of {x} x {y} x {z}"),
    };
    if fragment.is_collective
        && (!is_collective || fragment.block.is_some_and(|block| Some(block) != given))
    {
        let (expected, found) = (level(is_collective, given), level(true, fragment.block));
        return Err(
            JitError::Mismatch { name: describe(fragment, Some(hook)), expected, found }.into()
        );
    }
    Ok(())
}

fn constants(recipe: &Recipe) -> Result<()> {
    let hooks = recipe.root.info().iter().flat_map(|info| info.hooks).collect::<Vec<_>>();
    let in_rust = hooks.iter().filter_map(|hook| Some((hook.name, Value::default_of(hook)?.ty)));
    let in_cpp =
        recipe.sources().filter_map(|(_, code)| code.as_cpp()).flat_map(|source| &source.constants);
    let declared: Vec<_> = in_rust.chain(in_cpp.map(|(name, value)| (&**name, value.ty))).collect();
    for (name, value) in &recipe.constants {
        let mut types = declared.iter().filter(|(declared, _)| declared == name).peekable();
        types.peek().ok_or_else(|| missing(recipe.root.name(), "constant", name))?;
        if let Some((_, ty)) = types.find(|(_, ty)| *ty != value.ty) {
            let (name, expected) = (format!("the value for constant `{name}`"), ty.to_string());
            return Err(JitError::Mismatch { name, expected, found: value.ty.to_string() }.into());
        }
    }
    Ok(())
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
pub(super) fn symbols<'a>(recipe: &'a Recipe, units: &'a Units) -> Result<Vec<Pair<'a>>> {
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
    complete(&units.kernel, &module, recipe.root.code(), units.kernel_symbol(), &filled)?;
    Ok(pairs)
}
