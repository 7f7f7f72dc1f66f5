//! Splicing a function's body into its callers, which neither `ptxas` nor nvJitLink will do.
//!
//! Each argument's `.param` variable becomes registers, as does the result. The callee's own names
//! get a prefix for each site, and its `ret` becomes a branch to its end.

use std::collections::HashSet;
use std::ops::Range;

use crate::body::{Body, Statement, stem};
use crate::token::{edit, rename};
use crate::{Item, Parameter, Prototype, Words};

/// Past this many statements in all, copies cost more to compile than calls do to run.
const MAX_STATEMENTS: usize = 100_000;

/// Why a function stays a call.
pub(crate) type Refusal = &'static str;

const UNUSUAL: Refusal = "a call to it has an unusual form";

type Edits = Vec<(Range<usize>, String)>;

pub(crate) struct Callee<'a> {
    name: &'a str,
    prototype: Prototype<'a>,
    text: &'a str,
    body: Body<'a>,
    /// The copies made so far.
    copies: usize,
}

impl<'a> Callee<'a> {
    pub(crate) fn new(function: &Item<'a>) -> Result<Self, Refusal> {
        let text = &function.text[function.body.ok_or("only a library has its code")?..];
        let prototype = function.prototype().ok_or("its parameters are not understood")?;
        let (name, body) = (function.name, Body::parse(text));
        if body.statements.iter().any(|statement| statement.words.contains(&name)) {
            return Err("it is recursive");
        }
        if body.statements.iter().any(|statement| statement.operation() == "alloca") {
            return Err("it allocates on the stack");
        }
        if prototype.params.iter().chain(&prototype.result).any(|param| param.in_register) {
            return Err("its parameters are declared `.reg`");
        }
        Ok(Self { name, prototype, text, body, copies: 0 })
    }

    /// `caller`, a function's text, with every call to this one replaced.
    pub(crate) fn inline_into(&mut self, caller: &Item) -> Result<String, Refusal> {
        let (head, text) = caller.text.split_at(caller.body.ok_or("its address is taken")?);
        let (name, body, mut edits) = (self.name, Body::parse(text), Edits::new());
        for call in body.statements.iter().filter(|statement| statement.words.contains(&name)) {
            self.site(&body, call, &mut edits)?;
        }
        edits.sort_by_key(|(range, _)| range.start);
        if edits.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(UNUSUAL);
        }
        Ok(format!("{head}{}", edit(text, edits)))
    }

    fn site(&mut self, caller: &Body, call: &Statement, edits: &mut Edits) -> Result<(), Refusal> {
        let (result, _, arguments) =
            call.call().filter(|call| call.1 == self.name).ok_or("its address is taken")?;
        self.copies += 1;
        self.check_copies()?;
        let Prototype { params, result: returned, .. } = &self.prototype;
        if !call.guard().is_empty()
            || (arguments.len(), result.is_some()) != (params.len(), returned.is_some())
        {
            return Err(UNUSUAL);
        }

        let prefix = format!("{}_{}_", self.name.replace('$', ""), self.copies);
        let end = caller.statements.iter().rposition(|statement| statement.scope == call.scope);
        let scope = &caller.statements[call.scope..end.ok_or(UNUSUAL)?];
        let mut bound = Vec::new();
        for (actual, formal) in
            arguments.into_iter().zip(params).chain(result.zip(returned.as_ref()))
        {
            let held = Words::new(format!("{prefix}passed{}", bound.len()), formal.bytes);
            let mut uses = scope
                .iter()
                .filter(|used| used.words.contains(&actual) && used.range != call.range);
            let declaration = uses
                .next()
                .filter(|first| first.operation() == ".param" && first.scope == call.scope);
            let declaration = declaration.filter(|first| {
                first.declared().count() == 1
                    && Parameter::parse(&first.words)
                        .is_some_and(|found| found.bytes == formal.bytes)
            });
            edits.push((declaration.ok_or(UNUSUAL)?.range.clone(), held.to_string()));
            for access in uses {
                let moves = caller.in_registers(access, actual, &held).ok_or(UNUSUAL)?;
                edits.push((access.range.clone(), moves));
            }
            bound.push((formal.name, held));
        }
        edits.push((call.range.clone(), self.copy(&prefix, &bound)?));
        Ok(())
    }

    fn check_copies(&self) -> Result<(), Refusal> {
        let is_static = |statement: &Statement| {
            matches!(statement.operation(), ".shared" | ".global" | ".const")
        };
        if self.copies > 1 && self.body.statements.iter().any(is_static) {
            return Err("it has a static variable, and more than one caller");
        }
        if self.copies > 1 && self.copies * self.body.statements.len() > MAX_STATEMENTS {
            return Err("it is too large to copy so often");
        }
        Ok(())
    }

    fn copy(&self, prefix: &str, bound: &[(&str, Words)]) -> Result<String, Refusal> {
        let mut edits = Edits::new();
        for statement in &self.body.statements {
            if statement.operation() == "ret" {
                edits.push((
                    statement.range.clone(),
                    format!("{} bra {prefix}end;", statement.guard()),
                ));
            } else if let Some((name, held)) =
                bound.iter().find(|(name, _)| statement.words.contains(name))
            {
                let moves = self.body.in_registers(statement, name, held);
                edits.push((
                    statement.range.clone(),
                    moves.ok_or("it takes the address of a parameter")?,
                ));
            }
        }
        let own: HashSet<_> = self.body.statements.iter().flat_map(Statement::declared).collect();
        let copy = rename(&edit(self.text, edits), |token| {
            // A vector register's lane follows a dot.
            let name = token.split('.').next()?;
            let (sigil, rest) = token.split_at(token.starts_with('%').into());
            (own.contains(name) || own.contains(stem(name)))
                .then(|| format!("{sigil}{prefix}_{rest}"))
        });
        Ok(format!("{copy}\n{prefix}end:"))
    }
}
