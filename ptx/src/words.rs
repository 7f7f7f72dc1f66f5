//! Bytes kept in 32-bit registers, and the instructions that move values in and out of them.

use std::fmt;

/// A register or a constant.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'a> {
    /// Its name, and its width in bits.
    Register(&'a str, usize),
    /// As written.
    Constant(&'a str),
}

/// A run of registers that stands for a piece of memory. `ptxas` sees through the packing, so
/// accesses of any width cost nothing where the two sides agree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Words {
    name: String,
    bytes: usize,
}

/// The declaration, which starts them at zero: a register that is only partly written would
/// otherwise be live from the top of the kernel.
impl fmt::Display for Words {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let count = self.bytes.div_ceil(4);
        write!(formatter, ".reg .b32 %{}_<{count}>;", self.name)?;
        (0..count).try_for_each(|index| write!(formatter, " mov.b32 {}, 0;", self.word(4 * index)))
    }
}

impl Words {
    /// The name has no `%`.
    pub fn new(name: String, bytes: usize) -> Self {
        Self { name, bytes }
    }

    /// The register that holds the byte at `offset`.
    pub fn word(&self, offset: usize) -> String {
        format!("%{}_{}", self.name, offset / 4)
    }

    fn pair(&self, offset: usize) -> String {
        format!("{{{}, {}}}", self.word(offset), self.word(offset + 4))
    }

    fn holds(&self, offset: usize, bits: usize) -> bool {
        matches!(bits, 8 | 16 | 32 | 64)
            && offset.is_multiple_of((bits / 8).min(4))
            && offset + bits / 8 <= self.bytes
    }

    /// What `ld` would do: `bits` bits at `offset`, extended to the width of the register `to`.
    /// `None` if they are misaligned, out of bounds or wider than it.
    pub fn read(&self, to: Operand, offset: usize, bits: usize, signed: bool) -> Option<String> {
        let Operand::Register(to, width) = to else { return None };
        let (word, sign) = (self.word(offset), if signed { 's' } else { 'u' });
        let widen = |from: &str| match width {
            8 => Some(format!("cvt.u8.u32 {to}, {from};")),
            16 => Some(format!("mov.b32 {{{to}, _}}, {from};")),
            32 => Some(format!("mov.b32 {to}, {from};")),
            64 => Some(format!("cvt.{sign}64.{sign}32 {to}, {from};")),
            _ => None,
        };
        match bits {
            _ if !self.holds(offset, bits) || width < bits => None,
            64 => Some(format!("mov.b64 {to}, {};", self.pair(offset))),
            32 => widen(&word),
            _ => Some(format!(
                "{{ .reg .b32 %part_; bfe.{sign}32 %part_, {word}, {}, {bits}; {} }}",
                8 * (offset % 4),
                widen("%part_")?
            )),
        }
    }

    /// What `st` would do: the low `bits` bits of `from`, to `offset`.
    pub fn write(&self, offset: usize, bits: usize, from: Operand) -> Option<String> {
        let word = self.word(offset);
        // Only an instruction with a float type takes a constant such as `1.5`.
        let kind =
            if matches!(from, Operand::Constant(text) if text.contains('.')) { 'f' } else { 'b' };
        let narrow = |to: &str| match from {
            Operand::Register(from, 8) => Some(format!("cvt.u32.u8 {to}, {from};")),
            Operand::Register(from, 16) => Some(format!("mov.b32 {to}, {{{from}, {from}}};")),
            Operand::Register(from, 32) | Operand::Constant(from) => {
                Some(format!("mov.{kind}32 {to}, {from};"))
            }
            Operand::Register(from, 64) => Some(format!("mov.b64 {{{to}, _}}, {from};")),
            Operand::Register(..) => None,
        };
        match (bits, from) {
            _ if !self.holds(offset, bits) => None,
            (_, Operand::Register(_, width)) if width < bits => None,
            (64, Operand::Register(from, _) | Operand::Constant(from)) => Some(format!(
                "{{ .reg .b64 %part_; mov.{kind}64 %part_, {from}; mov.b64 {}, %part_; }}",
                self.pair(offset)
            )),
            (32, _) => narrow(&word),
            _ => Some(format!(
                "{{ .reg .b32 %part_; {} bfi.b32 {word}, %part_, {word}, {}, {bits}; }}",
                narrow("%part_")?,
                8 * (offset % 4)
            )),
        }
    }
}
