//! Linking by splicing each fragment's PTX into the kernel's, which needs only the driver.

use cuprim_host::{Error, Result};
use cuprim_ptx::Filler;

use super::program::Linked;
use super::symbols::Callee;
use super::tools::Tools;
use super::unit::{Unit, quote_line};
use super::{Linkage, Recipe};
use crate::JitError;
use crate::code::{Code, refuse};
use crate::toolkit::Input;

pub(super) fn link<'a>(
    recipe: &Recipe,
    kernel: &Unit<'a>,
    callees: &[Callee<'a>],
    tools: &mut Tools,
) -> Result<Linked> {
    let (name, constants) = (kernel.text.name, recipe.rust_constants());
    let fillers = callees.iter().map(|callee| Filler {
        hook: kernel.symbol(callee.hook),
        module: &callee.unit.module,
        symbol: callee.symbol,
    });
    let fillers: Vec<_> = fillers.collect();
    let cuprim_ptx::Linked { ptx, calls } = if fillers.is_empty() && constants.is_empty() {
        // Untouched, it keeps its line numbers.
        cuprim_ptx::Linked { ptx: kernel.text.ptx.to_string(), calls: Vec::new() }
    } else {
        cuprim_ptx::link(&kernel.module, kernel.symbol(name), &fillers, &constants)
            .or_else(|problem| refuse(name, format!("its PTX cannot be joined: {problem}")))?
    };

    let libraries: Vec<_> = super::lto::libraries(recipe).collect();
    // A library may hold LTO-IR, which needs `-lto`, and that fails unless some input has it.
    let empty = (!libraries.is_empty()).then(|| tools.compile_glue("")).transpose()?;
    let inputs = [Input::Ptx(&ptx)]
        .into_iter()
        .chain(libraries)
        .chain(empty.iter().map(|empty| Input::Binary(&empty.code)));
    let cubin = tools
        .assemble(name, inputs.collect())
        .map_err(|error| blame(error, &ptx, recipe, tools))?;
    let linkage = |(callee, call): (&Callee, Option<_>)| {
        (callee.hook.into(), call.map_or(Linkage::Inlined, Linkage::Call))
    };
    Ok(Linked { cubin, linkages: callees.iter().zip(calls).map(linkage).collect(), ptx: Some(ptx) })
}

/// The error with the lines of `ptx` that it names, if it names any.
fn with_lines(error: &Error, ptx: &str) -> Option<Error> {
    let Error::Jit(JitError::Link { name, linker, code, log }) = error.clone() else { return None };
    let number = |message: &str| message.split_once(", line ")?.1.split_once(';')?.0.parse().ok();
    let quoted = |message| {
        number(message)
            .map_or(message.into(), |line| format!("{message}\n{}", quote_line(ptx, line)))
    };
    let lines: Vec<String> = log.lines().map(quoted).collect();
    log.lines()
        .find_map(number)
        .map(|_| JitError::Link { name, linker, code, log: lines.join("\n") }.into())
}

/// Lines of the joined PTX mean little to the user, so each piece of their own is tried alone.
fn blame(error: Error, joined: &str, recipe: &Recipe, tools: &mut Tools) -> Error {
    let alone = recipe.sources().find_map(|(name, code)| match code {
        Code::Ptx(ptx) if **ptx != *joined => {
            with_lines(&tools.assemble(name, vec![Input::Ptx(ptx)]).err()?, ptx)
        }
        _ => None,
    });
    alone.or_else(|| with_lines(&error, joined)).unwrap_or(error)
}
