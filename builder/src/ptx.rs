//! Just enough of PTX's grammar to take a module apart into its top-level items.

use crate::error::{Error, Result};

/// A variable, a function or a kernel, declared or defined.
#[derive(Debug)]
pub(crate) struct Item<'a> {
    pub(crate) name: &'a str,
    pub(crate) text: &'a str,
    /// Where in `text` the body opens, if it has one.
    pub(crate) body: Option<usize>,
    /// Every identifier in it.
    pub(crate) mentions: Vec<&'a str>,
}

#[derive(Debug)]
pub(crate) struct Module<'a> {
    /// The directives up to and including `.address_size`.
    pub(crate) header: &'a str,
    pub(crate) items: Vec<Item<'a>>,
}

fn malformed(problem: &str) -> Error {
    Error::MalformedPtx { problem: problem.into() }
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$' | '%' | '.')
}

/// Words and single punctuation marks with their offsets, leaving out comments and strings.
fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut position = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &text[position..];
            let first = rest.chars().next()?;
            let through = |from: usize, end: &str| {
                rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len())
            };
            let (len, keep) = match first {
                '/' if rest.starts_with("//") => (through(2, "\n"), false),
                '/' if rest.starts_with("/*") => (through(2, "*/"), false),
                '"' => (through(1, "\""), false),
                _ if is_word(first) => {
                    (rest.find(|next| !is_word(next)).unwrap_or(rest.len()), true)
                }
                _ => (first.len_utf8(), !first.is_whitespace()),
            };
            position += len;
            if keep {
                return Some((position - len, &rest[..len]));
            }
        }
    })
}

pub(crate) fn parse(text: &str) -> Result<Module<'_>> {
    let mut tokens = tokens(text);
    tokens
        .find(|&(_, token)| token == ".address_size")
        .ok_or_else(|| malformed("it has no header"))?;
    let (offset, size) = tokens.next().ok_or_else(|| malformed("its header is cut short"))?;
    let mut module = Module { header: &text[..offset + size.len()], items: Vec::new() };
    while let Some(first) = tokens.next() {
        module.items.push(item(text, first.0, std::iter::once(first).chain(&mut tokens))?);
    }
    Ok(module)
}

fn item<'a>(
    text: &'a str,
    start: usize,
    tokens: impl Iterator<Item = (usize, &'a str)>,
) -> Result<Item<'a>> {
    let (mut name, mut body, mut mentions) = (None, None, Vec::new());
    let (mut depth, mut initialized) = (0usize, false);
    for (offset, token) in tokens {
        match token {
            "{" if depth == 0 && !initialized => (body, depth) = (Some(offset - start), 1),
            "{" | "(" => depth += 1,
            "}" | ")" => {
                depth = depth.checked_sub(1).ok_or_else(|| malformed("a bracket closes nothing"))?
            }
            "=" if depth == 0 => initialized = true,
            _ if token.starts_with(|first: char| {
                first.is_ascii_alphabetic() || matches!(first, '_' | '$')
            }) =>
            {
                // A function's return value is named before it is, but in brackets.
                name = name.or((depth == 0).then_some(token));
                mentions.push(token);
            }
            _ => {}
        }
        if depth == 0 && (token == ";" || body.is_some()) {
            let name = name.ok_or_else(|| malformed("an item has no name"))?;
            return Ok(Item { name, text: &text[start..offset + token.len()], body, mentions });
        }
    }
    Err(malformed("its last item is cut short"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const HEADER: &str = ".version 7.0\n.target sm_80\n.address_size 64\n";

    const ITEMS: [(&str, &str); 6] = [
        ("table", ".global .align 8 .u64 table[2] = {generic(text), 5};"),
        ("helper", ".func (.param .b32 func_retval0) helper\n(\n.param .b32 helper_param_0\n)\n;"),
        ("f$1", ".func f$1()\n.noreturn\n{\n// } a comment;\n.pragma \"}\";\n{ trap; }\n}"),
        ("kernel", ".visible .entry kernel(\n.param .u64 p\n)\n{\n/* { */ ret;\n}"),
        ("outside", ".extern .func outside();"),
        ("pointer", ".global .u64 pointer = kernel;"),
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn finds_every_item_whatever_lies_between(
            picks in prop::collection::vec((0..ITEMS.len(), "( |\n|// [{};\"a-z]{0,6}\n){0,3}"), 0..8),
        ) {
            let text: String = picks.iter().map(|(pick, gap)| format!("{gap}{}", ITEMS[*pick].1)).collect();
            let text = format!("{HEADER}{text}");
            let found: Vec<_> = parse(&text).unwrap().items.iter().map(|item| (item.name, item.text)).collect();
            prop_assert_eq!(found, picks.iter().map(|(pick, _)| ITEMS[*pick]).collect::<Vec<_>>());
        }

        #[test]
        fn any_text_is_parsed_or_refused(tail in "[a-c.{}();=/*\"\n é]{0,40}") {
            if let Ok(module) = parse(&format!("{HEADER}{tail}")) {
                assert!(module.items.iter().all(|item| item.text.ends_with([';', '}', ')'])));
            }
        }
    }
}
