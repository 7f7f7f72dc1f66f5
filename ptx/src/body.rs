//! The statements of a function.

use std::collections::HashMap;
use std::ops::Range;

use crate::prototype::type_bits;
use crate::token::{is_name, tokens};
use crate::{Operand, Words};

/// An instruction or a declaration without its semicolon, a label with its colon, or a brace.
#[derive(Debug)]
pub(crate) struct Statement<'a> {
    pub(crate) range: Range<usize>,
    pub(crate) words: Vec<&'a str>,
    /// The index of the brace that opens the innermost block round it, or that it is.
    pub(crate) scope: usize,
}

impl<'a> Statement<'a> {
    /// The predicate that guards it, such as `@ ! %p1`, and the rest.
    fn split(&self) -> (&[&'a str], &[&'a str]) {
        self.words.split_at(match self.words[..] {
            ["@", "!", _, ..] => 3,
            ["@", _, ..] => 2,
            _ => 0,
        })
    }

    pub(crate) fn guard(&self) -> String {
        self.split().0.concat()
    }

    /// The instruction's or the directive's name, without modifiers.
    pub(crate) fn operation(&self) -> &'a str {
        let first = self.split().1.first().copied().unwrap_or_default();
        &first
            [..first.match_indices('.').map(|(at, _)| at).find(|&at| at > 0).unwrap_or(first.len())]
    }

    /// The names that it brings into scope. A run such as `%r<9>` gives its stem.
    pub(crate) fn declared(&self) -> impl Iterator<Item = &'a str> {
        let declares = matches!(self.words[..], [_, ":"])
            || matches!(self.operation(), ".reg" | ".local" | ".param");
        self.words.iter().copied().filter(move |word| declares && is_name(word))
    }

    /// Every register that it may set: those of its first operand, unless that is an address.
    pub(crate) fn written(&self) -> impl Iterator<Item = &'a str> {
        let (operands, mut depth) = (self.split().1.get(1..).unwrap_or_default(), 0);
        operands.iter().copied().take_while(move |&word| {
            depth += i32::from(matches!(word, "{" | "(")) - i32::from(matches!(word, "}" | ")"));
            word != "[" && (word != "," || depth > 0)
        })
    }

    /// `None` unless it is an unguarded load or store of the parameter `name`.
    pub(crate) fn transfer(&self, name: &str) -> Option<Transfer<'a>> {
        let (opcode, operands) = self.words.split_first()?;
        let (count, ty) = match opcode.split('.').collect::<Vec<_>>()[1..] {
            ["param", ty] => (1, ty),
            ["param", "v2", ty] | ["v2", "param", ty] => (2, ty),
            ["param", "v4", ty] | ["v4", "param", ty] => (4, ty),
            _ => return None,
        };
        let (operands, is_load) = (operands.concat(), self.operation() == "ld");
        let (address, values) = match self.operation() {
            "ld" => operands.strip_suffix(']')?.split_once(",[").map(|(to, from)| (from, to))?,
            "st" => operands.strip_prefix('[')?.split_once("],")?,
            _ => return None,
        };
        let offset = match address.strip_prefix(name)? {
            "" => 0,
            offset => usize::from(offset.strip_prefix('+')?.parse::<u16>().ok()?),
        };
        let (bits, values) = (type_bits(ty)?, values.trim_matches(['{', '}']));
        (values.split(',').count() == count).then(|| Transfer {
            is_load,
            ty,
            bits,
            offset,
            values: values.into(),
        })
    }

    /// For a direct call: the result, the function and the arguments.
    pub(crate) fn call(&self) -> Option<(Option<&'a str>, &'a str, Vec<&'a str>)> {
        let operands = self.split().1.get(1..).filter(|_| self.operation() == "call")?;
        let (result, rest) = match operands {
            ["(", result, ")", ",", rest @ ..] => (Some(*result), rest),
            rest => (None, rest),
        };
        let arguments = match rest.get(1..)? {
            [] => &[][..],
            [",", "(", arguments @ .., ")"] => arguments,
            _ => return None,
        };
        Some((result, rest[0], arguments.iter().copied().filter(|&word| word != ",").collect()))
    }
}

/// An `ld.param` or an `st.param`.
pub(crate) struct Transfer<'a> {
    pub(crate) is_load: bool,
    pub(crate) ty: &'a str,
    pub(crate) bits: usize,
    offset: usize,
    /// Separated by commas.
    values: String,
}

impl Transfer<'_> {
    /// Each register or constant, with its offset in the parameter.
    pub(crate) fn values(&self) -> impl Iterator<Item = (usize, &str)> {
        (self.offset..)
            .step_by(self.bits / 8)
            .zip(self.values.split(','))
            .filter(|&(_, value)| value != "_")
    }
}

/// A function's body, from its opening brace to its closing one.
#[derive(Debug)]
pub(crate) struct Body<'a> {
    pub(crate) statements: Vec<Statement<'a>>,
    /// The width of each register and of each run's stem, unless two blocks disagree on it.
    widths: HashMap<&'a str, Option<usize>>,
}

pub(crate) fn stem(register: &str) -> &str {
    register.trim_end_matches(|last: char| last.is_ascii_digit())
}

impl<'a> Body<'a> {
    pub(crate) fn parse(text: &'a str) -> Self {
        let (mut statements, mut scopes) = (Vec::new(), Vec::new());
        let (mut start, mut words) = (0, Vec::new());
        for (offset, token) in tokens(text) {
            if words.is_empty() {
                start = offset;
            }
            if token != ";" {
                words.push(token);
            }
            let ends = match words[..] {
                ["{" | "}"] => true,
                // Two colons qualify an instruction's modifier.
                [_, ":"] => !text[offset..].starts_with("::"),
                _ => token == ";",
            };
            if ends {
                if words == ["{"] {
                    scopes.push(statements.len());
                }
                let scope = if words == ["}"] { scopes.pop() } else { scopes.last().copied() };
                let (range, words) = (start..offset + token.len(), std::mem::take(&mut words));
                statements.push(Statement { range, words, scope: scope.unwrap_or_default() });
            }
        }
        let mut widths = HashMap::new();
        for declaration in statements.iter().filter(|statement| statement.operation() == ".reg") {
            let width = declaration
                .words
                .iter()
                .flat_map(|word| word.split('.').skip(1))
                .find_map(type_bits);
            for name in declaration.declared() {
                let known = widths.entry(name).or_insert(width);
                *known = width.filter(|_| *known == width);
            }
        }
        Self { statements, widths }
    }

    pub(crate) fn operand<'w>(&self, text: &'w str) -> Option<Operand<'w>> {
        if !is_name(text) {
            return Some(Operand::Constant(text));
        }
        let width = self.widths.get(text).or_else(|| self.widths.get(stem(text)))?;
        Some(Operand::Register(text, (*width)?))
    }

    /// Whether it is one of a run such as `%r<9>`, so that no declaration names it.
    pub(crate) fn is_in_a_run(&self, register: &str) -> bool {
        !self.widths.contains_key(register) && self.widths.contains_key(stem(register))
    }

    /// An `ld.param` or `st.param` of the parameter `name`, as moves from or to `held`. `None` for
    /// any other statement, and for a form that is not understood.
    pub(crate) fn in_registers(
        &self,
        access: &Statement,
        name: &str,
        held: &Words,
    ) -> Option<String> {
        let transfer = access.transfer(name)?;
        let one = |(offset, value)| match transfer.is_load {
            true => {
                held.read(self.operand(value)?, offset, transfer.bits, transfer.ty.starts_with('s'))
            }
            false => held.write(offset, transfer.bits, self.operand(value)?),
        };
        transfer.values().map(one).collect()
    }
}
