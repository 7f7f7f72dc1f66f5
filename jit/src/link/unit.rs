//! A piece of PTX, parsed once for the checks and the merge.

use cuprim_host::Result;
use cuprim_ptx::Module;

use super::probe;
use super::text::Text;
use crate::code::refuse;

pub(super) struct Unit<'a> {
    pub(super) text: &'a Text<'a>,
    pub(super) module: Module<'a>,
}

pub(super) fn quote_line(text: &str, line: usize) -> String {
    format!("{line} | {}", text.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim())
}

impl<'a> Unit<'a> {
    pub(super) fn parse(text: &'a Text<'a>) -> Result<Self> {
        match Module::parse(&text.ptx) {
            Ok(module) => Ok(Self { text, module }),
            Err(error) => {
                refuse(text.name, format!("{error}\n{}", quote_line(&text.ptx, error.line)))
            }
        }
    }

    /// The symbol of a kernel or a function that the plan names.
    pub(super) fn symbol(&self, name: &'a str) -> &'a str {
        let known = self.text.symbols.get(name).map(String::as_str);
        known.or_else(|| probe::symbol(self.probed()?, name)).unwrap_or(name)
    }

    /// The module, if it came from C++ and so has probes in it.
    pub(super) fn probed(&self) -> Option<&Module<'a>> {
        self.text.code?.as_cpp().map(|_| &self.module)
    }

    pub(super) fn place(&self) -> String {
        format!("the code of {}", self.text.name)
    }
}
