//! Putting a specialization constant's value where a Rust kernel calls for it.

use crate::body::{Body, Transfer};
use crate::fold::{extend, fold};
use crate::token::edit;
use crate::{Item, Module, Operand};

/// A Rust kernel's module, with the hook of each constant replaced by its bytes. A small integer's
/// are extended to four. `None` if the module is not as the compiler writes one.
pub fn specialize(ptx: &str, constants: &[(String, Vec<u8>)]) -> Option<String> {
    let module = Module::parse(ptx).ok()?;
    let specialized = |item: &Item| {
        let mut used =
            constants.iter().filter(|(hook, _)| item.mentions.contains(&&**hook)).peekable();
        if used.peek().is_none() {
            return Some(format!("{}\n", item.text));
        }
        let Some((head, body)) = item.body.map(|body| item.text.split_at(body)) else {
            return Some(String::new());
        };
        let body =
            used.try_fold(body.to_owned(), |body, (hook, bytes)| substitute(&body, hook, bytes))?;
        Some(format!("{head}{}\n", fold(&body)))
    };
    Some(format!(
        "{}\n{}",
        module.header,
        module.items.iter().map(specialized).collect::<Option<String>>()?
    ))
}

/// A function's body, with each call to `hook` replaced by moves of `bytes`. `None` if a call is
/// not as LLVM writes one: alone in a block, with the declaration and the loads of its result.
fn substitute(text: &str, hook: &str, bytes: &[u8]) -> Option<String> {
    let (body, mut edits) = (Body::parse(text), Vec::new());
    for call in body.statements.iter().filter(|statement| statement.words.contains(&hook)) {
        let result = call.call()?.0?;
        for statement in body
            .statements
            .iter()
            .filter(|other| other.scope == call.scope && other.words.contains(&result))
        {
            let moves = match statement.operation() {
                ".param" | "call" => String::new(),
                _ => moves(
                    &body,
                    &statement.transfer(result).filter(|transfer| transfer.is_load)?,
                    bytes,
                )?,
            };
            edits.push((statement.range.clone(), moves));
        }
    }
    edits.is_sorted_by(|first, second| first.0.end <= second.0.start).then(|| edit(text, edits))
}

fn moves(body: &Body, load: &Transfer, bytes: &[u8]) -> Option<String> {
    let one = |(offset, to): (usize, &str)| {
        let Operand::Register(to, width) = body.operand(to)? else { return None };
        let bits = bytes
            .get(offset..offset + load.bits / 8)?
            .iter()
            .rev()
            .fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Some(format!(
            "mov.b{width} {to}, {};",
            extend(extend(bits, load.ty)?, &format!("s{width}"))? as i64
        ))
    };
    load.values().map(one).collect()
}
