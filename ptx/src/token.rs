//! Words and punctuation.

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$' | '%' | '.')
}

pub(crate) fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic() || matches!(first, '_' | '$' | '%'))
}

/// Words and single punctuation marks with their offsets. Comments and strings are left out, as are
/// `.file` and `.loc`, which end with their line.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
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
                    match &rest[..rest.find(|next| !is_word(next)).unwrap_or(rest.len())] {
                        ".file" | ".loc" => (through(0, "\n"), false),
                        word => (word.len(), true),
                    }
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

/// The text, with each token for which `change` gives a replacement replaced.
pub fn rename(text: &str, change: impl Fn(&str) -> Option<String>) -> String {
    let edits = tokens(text).filter_map(|(at, token)| Some((at..at + token.len(), change(token)?)));
    edit(text, edits)
}

/// Replaces ranges that are in order and apart.
pub(crate) fn edit(
    text: &str,
    edits: impl IntoIterator<Item = (std::ops::Range<usize>, String)>,
) -> String {
    let (mut edited, mut done) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        edited += &text[done..range.start];
        edited += &replacement;
        done = range.end;
    }
    edited + &text[done..]
}
