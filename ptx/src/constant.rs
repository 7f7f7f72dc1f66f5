//! Putting a specialization constant's value where a Rust kernel calls for it.

use std::borrow::Cow;

use crate::body::{Body, Transfer};
use crate::fold::{extend, fold};
use crate::token::edit;
use crate::{Item, Operand};

/// The symbol of a constant's hook, and its bytes. A small integer's are extended to four.
pub type Constant = (String, Vec<u8>);

/// The item's text, with the hook of each constant replaced by its bytes, or nothing if it only
/// declares one. `None` if it is not as the compiler writes it.
pub(crate) fn specialize<'a>(item: &Item<'a>, constants: &[Constant]) -> Option<Cow<'a, str>> {
    let mut used = constants.iter().filter(|(hook, _)| item.mentions.contains(&&**hook)).peekable();
    if used.peek().is_none() {
        return Some(item.text.into());
    }
    let Some((head, body)) = item.body.map(|body| item.text.split_at(body)) else {
        return Some("".into());
    };
    let body =
        used.try_fold(body.to_owned(), |body, (hook, bytes)| substitute(&body, hook, bytes))?;
    Some(format!("{head}{}", fold(&body)).into())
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::{Module, link};

    fn specialized(load: &str, bytes: &[u8]) -> Option<String> {
        let ptx = format!(
            ".address_size 64 .extern .func (.param .b8 r[16]) size();
            .entry k() {{ .reg .b64 %rd<2>; {{ .param .b8 retval0[16]; call.uni (retval0), size, (); {load} }} st.b64 [0], %rd1; }}"
        );
        let linked =
            link(&Module::parse(&ptx).unwrap(), "k", &[], &[("size".into(), bytes.into())]);
        linked.ok().map(|linked| linked.ptx)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_load_becomes_the_value_that_it_would_read(bytes: [u8; 16], shift in 0..4u32, index in 0..2usize, signed: bool) {
            let (width, sign) = (1usize << shift, if signed { 's' } else { 'b' });
            let part = &bytes[index * width..][..width];
            let mut extended = [if signed && part[width - 1] >= 0x80 { 0xff } else { 0 }; 8];
            extended[..width].copy_from_slice(part);
            let load = format!("ld.param.{sign}{} %rd1, [retval0+{}];", 8 * width, index * width);
            let ptx = specialized(&load, &bytes).unwrap();
            prop_assert!(ptx.contains(&format!("mov.b64 %rd1, {};", i64::from_le_bytes(extended))), "{}", ptx);
            prop_assert!(!ptx.contains("retval0") && !ptx.contains("size("), "{}", ptx);
        }
    }

    #[test]
    fn what_is_not_a_load_within_the_value_is_refused() {
        for load in ["ld.param.b64 %rd1, [retval0+4];", "mov.b64 %rd1, retval0;"] {
            assert_eq!(specialized(load, &[0; 8]), None);
        }
    }
}
