//! Removing the arithmetic that a constant has made dead.
//!
//! `ptxas` folds constants and drops dead branches itself. But LLVM turns a short branch into a
//! `selp` of both results, and in code for a linker `ptxas` never drops a division or a square
//! root, whose slow path is a call. So this decides such selections, and drops what fed them.

use std::cmp::Ordering;
use std::collections::HashMap;

use crate::body::{Body, Statement};
use crate::prototype::type_bits;
use crate::token::{edit, is_name};

/// Instructions with no effect but on their first operand.
const PURE: &str =
    "abs add and cvt div fma mad max min mov mul neg not or rcp rem selp setp shl shr sqrt sub xor";

/// The value of each register that is known, extended to 64 bits.
type Known<'a> = HashMap<&'a str, u64>;

/// The low bits of `value`, extended as a value of type `ty` is.
pub(crate) fn extend(value: u64, ty: &str) -> Option<u64> {
    let spare = 64usize.checked_sub(if ty == "pred" { 1 } else { type_bits(ty)? })?;
    Some(if ty.starts_with('s') {
        ((value << spare) as i64 >> spare) as u64
    } else {
        value << spare >> spare
    })
}

fn value(known: &Known, operand: &[&str], ty: &str) -> Option<u64> {
    let is_float = ty.starts_with('f');
    let bits = match *operand {
        [register] if is_name(register) => *known.get(register)?,
        [text]
            if matches!(
                (text.get(..2), ty),
                (Some("0f"), "f32" | "b32") | (Some("0d"), "f64" | "b64")
            ) =>
        {
            u64::from_str_radix(&text[2..], 16).ok()?
        }
        [text] if !is_float && (text == "0" || !text.starts_with('0')) => text.parse().ok()?,
        ["-", text] if !is_float => value(known, &[text], "b64")?.wrapping_neg(),
        _ => return None,
    };
    extend(bits, ty)
}

fn compare(test: &str, ty: &str, left: u64, right: u64) -> Option<bool> {
    let order = match ty {
        "f32" => f32::from_bits(left as u32).partial_cmp(&f32::from_bits(right as u32)),
        "f64" => f64::from_bits(left).partial_cmp(&f64::from_bits(right)),
        "s16" | "s32" | "s64" => Some((left as i64).cmp(&(right as i64))),
        "b16" | "b32" | "b64" | "u16" | "u32" | "u64" => Some(left.cmp(&right)),
        _ => return None,
    };
    let (test, if_unordered) = test.strip_suffix('u').map_or((test, false), |test| (test, true));
    let holds = match test {
        "eq" => Ordering::is_eq,
        "ne" => Ordering::is_ne,
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "gt" => Ordering::is_gt,
        "ge" => Ordering::is_ge,
        _ => return None,
    };
    Some(order.map_or(if_unordered, holds))
}

/// The register that an instruction sets, and its value, if that follows from what is known.
fn evaluate<'a>(known: &Known, statement: &Statement<'a>) -> Option<(&'a str, u64)> {
    let (opcode, operands) = statement.words.split_first()?;
    let opcode: Vec<_> = opcode.split('.').collect();
    let (ty, is_integer) = (*opcode.last()?, |ty: &str| ty.starts_with(['u', 's']));
    let (to, sources) = match *operands {
        ["{", "_", ",", high, "}", ",", whole] if opcode == ["mov", "b64"] => {
            return Some((high, value(known, &[whole], ty)? >> 32));
        }
        [to, ",", ref sources @ ..] => (to, sources.split(|&word| word == ",")),
        _ => return None,
    };
    let sources: Vec<_> = sources.collect();
    let source = |index: usize| value(known, sources.get(index)?, ty);
    let distance = || value(known, sources.get(1)?, "u32").filter(|&bits| bits < 64);
    let result = match opcode[..] {
        ["setp", test, _] => return Some((to, compare(test, ty, source(0)?, source(1)?)?.into())),
        ["cvt", wanted, _] if is_integer(wanted) && is_integer(ty) => {
            return Some((to, extend(source(0)?, wanted)?));
        }
        ["mov", _] => source(0)?,
        ["not", _] => !source(0)?,
        ["and", _] => source(0)? & source(1)?,
        ["or", _] => source(0)? | source(1)?,
        ["xor", _] => source(0)? ^ source(1)?,
        ["add", _] if is_integer(ty) => source(0)?.wrapping_add(source(1)?),
        ["shl", _] => source(0)? << distance()?,
        ["shr", "b16" | "b32" | "b64" | "u16" | "u32" | "u64"] => source(0)? >> distance()?,
        _ => return None,
    };
    Some((to, extend(result, ty)?))
}

fn count<'a>(words: impl Iterator<Item = &'a str>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    counts
}

/// Only a register that one instruction sets has one value.
fn constants<'a>(body: &Body<'a>) -> Known<'a> {
    let (writes, mut known) =
        (count(body.statements.iter().flat_map(Statement::written)), Known::new());
    loop {
        let before = known.len();
        for statement in &body.statements {
            known.extend(
                evaluate(&known, statement)
                    .filter(|(register, _)| writes.get(register) == Some(&1)),
            );
        }
        if known.len() == before {
            return known;
        }
    }
}

/// A function's body, from its opening brace.
pub(crate) fn fold(text: &str) -> String {
    let body = Body::parse(text);
    let known = constants(&body);
    let decide = |statement: &Statement| {
        let operands =
            statement.words.get(1..).filter(|_| statement.words[0].starts_with("selp."))?;
        let [to, yes, no, [condition]] =
            operands.split(|&word| word == ",").collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (ty, chosen) = (
            &statement.words[0]["selp".len()..],
            if *known.get(condition)? == 0 { no } else { yes },
        );
        Some((statement.range.clone(), format!("mov{ty} {}, {};", to.concat(), chosen.concat())))
    };
    without_dead_code(&edit(text, body.statements.iter().filter_map(decide)))
}

fn without_dead_code(text: &str) -> String {
    let body = Body::parse(text);
    let mut mentions =
        count(body.statements.iter().flat_map(|statement| statement.words.iter().copied()));
    let mut edits = Vec::new();
    for statement in body.statements.iter().rev() {
        let is_pure = PURE.split(' ').any(|pure| pure == statement.operation());
        // An instruction such as `add.cc` also sets the carry.
        if let [opcode, to, ",", ..] = statement.words[..]
            && is_pure
            && !opcode.contains(".cc")
            && body.is_in_a_run(to)
            && mentions[to] == 1
        {
            statement.words.iter().for_each(|word| *mentions.entry(word).or_default() -= 1);
            edits.push((statement.range.clone(), String::new()));
        }
    }
    edit(text, edits.into_iter().rev())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Whether the square root is kept, after `setup` has computed `%p1`.
    fn selects_root(setup: &str) -> bool {
        let text = format!(
            "{{ .reg .b64 %rd<9>; .reg .pred %p<3>; {setup}
            sqrt.rn.f64 %rd2, %rd1; add.rn.f64 %rd3, %rd2, %rd2; selp.f64 %rd4, %rd3, %rd1, %p1; st.b64 [%rd0], %rd4; }}"
        );
        let folded = fold(&text);
        assert!(
            folded.contains("st.b64") && folded.contains("sqrt") == folded.contains("%rd3"),
            "{folded}"
        );
        folded.contains("sqrt")
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn integers_are_computed_as_the_hardware_does(whole: i64, other in -3..3i8, shift in 0..70u32) {
            let start = format!("mov.b64 %rd5, {whole}; mov.b64 {{_, %r1}}, %rd5; cvt.s16.s8 %rs1, %r1;");
            let (high, byte) = ((whole >> 32) as u32, i16::from((whole >> 32) as i8));
            for (test, expected) in [
                (format!("setp.lt.s16 %p1, %rs1, {other};"), byte < other.into()),
                (format!("setp.ge.u16 %p1, %rs1, {other};"), byte as u16 >= other as u16),
                (format!("add.s32 %r2, %r1, {other}; and.b32 %r3, %r2, 3; setp.ne.b32 %p2, %r3, 0; not.pred %p1, %p2;"),
                    high.wrapping_add_signed(other.into()) & 3 == 0),
                (format!("shr.u32 %r2, %r1, {shift}; setp.gt.u32 %p1, %r2, 9;"), shift >= 64 || u64::from(high) >> shift > 9),
                (format!("shl.b32 %r2, %r1, {shift}; setp.lt.s32 %p1, %r2, 0;"), shift >= 64 || ((u64::from(high) << shift) as i32) < 0),
            ] {
                prop_assert_eq!(selects_root(&format!("{start} {test}")), expected, "{}", test);
            }
        }

        #[test]
        fn floats_are_compared_with_nan_in_mind(a in prop::num::f64::ANY, b in prop::num::f64::ANY) {
            let unordered = a.is_nan() || b.is_nan();
            for (test, expected) in [("lt", a < b), ("ne", !unordered && a != b), ("neu", a != b), ("geu", unordered || a >= b)] {
                let setup = format!("mov.b64 %rd5, {}; setp.{test}.f64 %p1, %rd5, 0d{:016X};", a.to_bits(), b.to_bits());
                prop_assert_eq!(selects_root(&setup), expected);
            }
        }
    }

    #[test]
    fn what_may_vary_is_left_alone() {
        assert!(!selects_root("mov.b32 %r1, 0; setp.ne.b32 %p1, %r1, 0;"));
        for change in [
            "@%p2 mov.b32 %r1, 1;",
            "ld.v2.b32 {%r2, %r1}, [%rd0];",
            "call (%r1), f;",
            "shfl.sync.up.b32 %r2|%p1, %r1, 1, 0, -1;",
        ] {
            assert!(
                selects_root(&format!("mov.b32 %r1, 0; {change} setp.ne.b32 %p1, %r1, 0;")),
                "{change}"
            );
        }
    }
}
