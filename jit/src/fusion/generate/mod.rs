//! Writes a fused kernel's steps out as PTX, with each stage as a call for the linker to inline.

mod calls;
mod moves;
mod reduce;

use std::fmt::Write;

use cuprim_ptx::{Prototype, Words};

use super::kernel::{FusedKernel, Step};

const FITS: &str = "sizes were checked against the signature";

/// Appends a line of PTX.
macro_rules! emit {
    ($generator:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $generator.text.extend(["\t", &line, "\n"]);
    }};
}

use emit;

/// A value in registers.
#[derive(Clone)]
struct Held {
    words: Words,
    offset: usize,
}

impl Held {
    fn at(&self, offset: usize) -> Self {
        Self { words: self.words.clone(), offset: self.offset + offset }
    }
}

/// The largest power of two, up to `limit`, that divides `bytes`.
fn width(bytes: usize, limit: usize) -> usize {
    limit.min(1 << bytes.trailing_zeros().min(4))
}

struct Generator<'a> {
    kernel: &'a FusedKernel,
    prototypes: &'a [Prototype<'a>],
    text: String,
    chunks: Vec<Held>,
    names: usize,
}

impl FusedKernel {
    /// The module, given the prototype of each callee.
    pub(crate) fn ptx(&self, prototypes: &[Prototype]) -> String {
        let mut generator = Generator {
            kernel: self,
            prototypes,
            text: String::new(),
            chunks: Vec::new(),
            names: 0,
        };
        generator.head();
        generator.position();
        generator.chunks = self
            .chunks
            .iter()
            .map(|element| generator.hold(element.size * self.per_thread))
            .collect();
        let is_transfer = |step: &Step| matches!(step, Step::Load { .. } | Step::Store { .. });
        for steps in self.steps.chunk_by(|first, second| is_transfer(first) && is_transfer(second))
        {
            match steps[0] {
                Step::Load { .. } | Step::Store { .. } => generator.transfers(steps),
                Step::Spread { chunk, shared } => generator.tile(chunk, shared, "st.shared"),
                Step::Gather { chunk, shared } => {
                    generator.when("%has0", |this| this.tile(chunk, shared, "ld.shared"))
                }
                Step::Barrier => emit!(generator, "barrier.sync 0;"),
                Step::Call { callee, ref sources, chunk } => {
                    generator.stage(callee, sources, chunk)
                }
                Step::Reduce { callee, chunk, at, initial, shared } => {
                    generator.reduce(callee, chunk, [at, initial, shared])
                }
            }
        }
        generator.text + "\tret;\n}\n"
    }
}

impl Generator<'_> {
    fn head(&mut self) {
        self.text += ".version 7.0\n.target sm_70\n.address_size 64\n.extern .shared .align 128 .b8 cuprim_shared[];\n";
        for (callee, prototype) in self.prototypes.iter().enumerate() {
            let result =
                prototype.result.iter().map(|result| format!("({})", result.declare("result")));
            let params = prototype
                .params
                .iter()
                .enumerate()
                .map(|(index, param)| param.declare(&format!("p{index}")));
            let (result, params): (String, Vec<_>) = (result.collect(), params.collect());
            let _ = writeln!(
                self.text,
                ".extern .func {result} {}({});",
                FusedKernel::hook(callee),
                params.join(", ")
            );
        }
        let (name, bytes, [x, y, z]) =
            (FusedKernel::NAME, self.kernel.argument_bytes, self.kernel.block);
        let _ = writeln!(
            self.text,
            ".visible .entry {name}(.param .align 8 .b8 arguments[{bytes}])\n.reqntid {x}, {y}, {z}\n{{"
        );
    }

    /// Sets `%rank`, `%first` (the thread's first element), `%count` (the block's elements), `%hasK`
    /// for each of the thread's elements, and `%shared`. The other registers are for any step's use.
    fn position(&mut self) {
        let FusedKernel { per_thread, block: [x, y, z], .. } = *self.kernel;
        let per_block = self.kernel.threads() * per_thread;
        emit!(self, ".reg .b32 %rank, %count, %shared, %near, %a, %b;");
        emit!(self, ".reg .b64 %first, %far, %wide;");
        emit!(self, ".reg .pred %has<{per_thread}>, %if;");
        emit!(self, "mov.u32 %rank, %tid.x;");
        for (axis, stride) in [("y", x), ("z", x * y)].into_iter().filter(|_| y * z > 1) {
            emit!(self, "mov.u32 %a, %tid.{axis}; mad.lo.u32 %rank, %a, {stride}, %rank;");
        }
        emit!(self, "mov.u32 %a, %ctaid.x; mul.wide.u32 %first, %a, {per_block};");
        emit!(self, "ld.param.u64 %wide, [arguments]; sub.u64 %wide, %wide, %first;");
        emit!(self, "min.u64 %wide, %wide, {per_block}; cvt.u32.u64 %count, %wide;");
        emit!(
            self,
            "mul.lo.u32 %a, %rank, {per_thread}; cvt.u64.u32 %wide, %a; add.u64 %first, %first, %wide;"
        );
        for item in 0..per_thread {
            emit!(self, "add.u32 %b, %a, {item}; setp.lt.u32 %has{item}, %b, %count;");
        }
        emit!(
            self,
            "mov.u32 %shared, cuprim_shared; add.u32 %shared, %shared, {};",
            self.kernel.shape().reserved_shared
        );
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn hold(&mut self, bytes: usize) -> Held {
        let words = Words::new(self.name("held"), bytes);
        emit!(self, "{words}");
        Held { words, offset: 0 }
    }

    fn when(&mut self, predicate: &str, body: impl FnOnce(&mut Self)) {
        let label = self.name("$skip");
        emit!(self, "@!{predicate} bra {label};");
        body(self);
        emit!(self, "{label}:");
    }
}
