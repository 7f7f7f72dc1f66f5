//! Splitting a file at its keywords.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

/// A line's number and its text.
pub type Line<'a> = (usize, &'a str);

/// What follows each keyword: one line for a header, and any number for a section.
pub struct Entries<'a> {
    lines: HashMap<&'a str, Vec<Line<'a>>>,
    /// False if the last number may have been cut short.
    pub ends_cleanly: bool,
}

impl<'a> Entries<'a> {
    pub fn split(text: &'a str) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "the file is empty");
        let mut lines = HashMap::<_, Vec<_>>::new();
        let mut section = None;
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            let line = line.trim();
            let (keyword, value) = line.split_once(':').unwrap_or((line, ""));
            let (keyword, value) = (keyword.trim(), value.trim());
            let is_section = keyword.ends_with("_SECTION");
            if line == "EOF" {
                return Ok(Self { lines, ends_cleanly: true });
            } else if line.is_empty() || keyword == "COMMENT" {
                continue;
            } else if is_section || (line.starts_with(char::is_alphabetic) && line.contains(':')) {
                let first = (!value.is_empty()).then_some((number, value));
                let repeated = lines.insert(keyword, Vec::from_iter(first)).is_some();
                ensure!(!repeated, "line {number}: {} appears twice", excerpt(keyword));
                section = is_section.then_some(keyword);
            } else if let Some(section) = section {
                lines.entry(section).or_default().push((number, line));
            } else {
                bail!("line {number}: expected `KEYWORD: value`, found {}", excerpt(line));
            }
        }
        Ok(Self { lines, ends_cleanly: text.ends_with(char::is_whitespace) })
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.lines.contains_key(keyword)
    }

    pub fn section(&self, keyword: &str) -> Result<&[Line<'a>]> {
        self.lines.get(keyword).map(Vec::as_slice).with_context(|| format!("{keyword} is missing"))
    }

    pub fn value(&self, keyword: &str) -> Result<&'a str> {
        let line = self.section(keyword)?.first();
        line.map(|&(_, value)| value).with_context(|| format!("{keyword} has no value"))
    }
}

/// Text from the file, made short and printable for an error message.
pub fn excerpt(text: &str) -> String {
    format!("`{}`", text.chars().take(40).flat_map(char::escape_debug).collect::<String>())
}
