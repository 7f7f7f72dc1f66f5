//! Writes a fused kernel's steps out as PTX, with each stage as a call for the linker to inline.

use std::fmt::Write;

use cuprim_ptx::{Operand, Parameter, Prototype, Words};

use super::kernel::{FusedKernel, Source, Step};
use crate::signature::{Class, Type};

const FITS: &str = "sizes were checked against the signature";

/// Appends a line of PTX.
macro_rules! emit {
    ($generator:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        let _ = writeln!($generator.text, "\t{line}");
    }};
}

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

    /// Loads or stores `bytes` at `address`, in accesses of `width` bytes.
    fn access(
        &mut self,
        operation: &str,
        (address, start): (&str, usize),
        value: &Held,
        bytes: usize,
        width: usize,
    ) {
        let is_load = operation.starts_with("ld");
        for done in (0..bytes).step_by(width) {
            let (Held { words, offset }, place) =
                (value.at(done), format!("[{address}+{}]", start + done));
            let list = || {
                (0..width)
                    .step_by(4)
                    .map(|word| words.word(offset + word))
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            let (ty, registers) = match width {
                16 | 8 => (format!("v{}.b32", width / 4), format!("{{{}}}", list())),
                4 => ("b32".into(), list()),
                _ => (format!("u{}", 8 * width), "%a".into()),
            };
            let (part, is_part) = (Operand::Register("%a", 32), width < 4);
            if is_load {
                let insert = is_part.then(|| words.write(offset, 8 * width, part).expect(FITS));
                emit!(
                    self,
                    "{operation}.{ty} {registers}, {place}; {}",
                    insert.unwrap_or_default()
                );
            } else {
                let extract =
                    is_part.then(|| words.read(part, offset, 8 * width, false).expect(FITS));
                emit!(
                    self,
                    "{} {operation}.{ty} {place}, {registers};",
                    extract.unwrap_or_default()
                );
            }
        }
    }

    fn copy(&mut self, to: &Held, from: &Held, bytes: usize) {
        let (width, part) = (width(bytes, 4), Operand::Register("%a", 32));
        for done in (0..bytes).step_by(width) {
            let read = from.words.read(part, from.offset + done, 8 * width, false).expect(FITS);
            emit!(
                self,
                "{read} {}",
                to.words.write(to.offset + done, 8 * width, part).expect(FITS)
            );
        }
    }

    fn argument(&mut self, at: usize, bytes: usize) -> Held {
        let held = self.hold(bytes);
        self.access("ld.param", ("arguments", at), &held, bytes.next_multiple_of(4), 4);
        held
    }

    /// Points `%far` at element `index` of the array at this offset in the parameter.
    fn locate(&mut self, at: usize, index: &str, element: Type) {
        emit!(
            self,
            "ld.param.u64 %far, [arguments+{at}]; mad.lo.u64 %far, {index}, {}, %far;",
            element.size
        );
    }

    /// Moves whole chunks in the widest accesses if the thread's are all full and aligned, and
    /// otherwise element by element.
    fn transfers(&mut self, steps: &[Step]) {
        let (kernel, per_thread) = (self.kernel, self.kernel.per_thread);
        let describe = |step: &Step| match *step {
            Step::Load { chunk, at, constant } => {
                Some((if constant { "ld.global.nc" } else { "ld.global" }, chunk, at))
            }
            Step::Store { chunk, at } => Some(("st.global", chunk, at)),
            _ => None,
        };
        let transfers = || {
            steps
                .iter()
                .filter_map(describe)
                .map(|(operation, chunk, at)| (operation, chunk, at, kernel.chunks[chunk]))
        };
        let (slow, done) = (self.name("$slow"), self.name("$done"));
        emit!(self, "mov.u32 %b, 0;");
        for (_, _, at, element) in transfers() {
            let mask = width(element.size * per_thread, 16) - 1;
            emit!(
                self,
                "ld.param.u32 %a, [arguments+{at}]; and.b32 %a, %a, {mask}; or.b32 %b, %b, %a;"
            );
        }
        emit!(self, "setp.eq.and.u32 %if, %b, 0, %has{}; @!%if bra {slow};", per_thread - 1);
        for (operation, chunk, at, element) in transfers() {
            let (held, bytes) = (self.chunks[chunk].clone(), element.size * per_thread);
            self.locate(at, "%first", element);
            self.access(operation, ("%far", 0), &held, bytes, width(bytes, 16));
        }
        emit!(self, "bra {done}; {slow}:");
        for item in 0..per_thread {
            emit!(self, "@!%has{item} bra {done};");
            for (operation, chunk, at, element) in transfers() {
                let held = self.chunks[chunk].at(item * element.size);
                self.locate(at, "%first", element);
                self.access(
                    operation,
                    ("%far", item * element.size),
                    &held,
                    element.size,
                    element.align,
                );
            }
        }
        emit!(self, "{done}:");
    }

    fn cell(
        &mut self,
        operation: &str,
        (shared, index): (usize, &str),
        value: &Held,
        element: Type,
    ) {
        emit!(self, "mad.lo.u32 %near, {index}, {}, %shared;", element.size);
        self.access(operation, ("%near", shared), value, element.size, width(element.size, 16));
    }

    fn tile(&mut self, chunk: usize, shared: usize, operation: &str) {
        self.cell(
            operation,
            (shared, "%rank"),
            &self.chunks[chunk].clone(),
            self.kernel.chunks[chunk],
        );
    }

    /// Moves a value to or from a call's parameter.
    fn pass(&mut self, operation: &str, (name, param): (&str, &Parameter), value: &Held, ty: Type) {
        let bytes = ty.passed_bytes();
        if let Some(align) = param.array_align {
            return self.access(operation, (name, 0), value, bytes, width(bytes, align.min(4)));
        }
        let (Held { words, offset }, passed) = (value, 8 * param.bytes);
        let (register, operand) = if bytes == 8 { ("%wide", 64) } else { ("%a", 32) };
        let operand = Operand::Register(register, operand);
        if operation.starts_with("ld") {
            let write = words.write(*offset, 8 * bytes, operand).expect(FITS);
            emit!(self, "ld.param.b{passed} {register}, [{name}]; {write}");
        } else {
            let read =
                words.read(operand, *offset, 8 * bytes, ty.class == Class::Signed).expect(FITS);
            emit!(self, "{read} st.param.b{passed} [{name}], {register};");
        }
    }

    fn call(&mut self, callee: usize, arguments: &[Held], result: Option<&Held>) {
        let (prototype, signature) =
            (&self.prototypes[callee], &self.kernel.callees[callee].signature);
        let names: Vec<_> = (0..arguments.len()).map(|index| format!("param{index}")).collect();
        emit!(self, "{{");
        for (index, param) in prototype.params.iter().enumerate() {
            emit!(self, "{};", param.declare(&names[index]));
            self.pass(
                "st.param",
                (&names[index], param),
                &arguments[index],
                signature.params[index],
            );
        }
        let (hook, names) = (FusedKernel::hook(callee), names.join(", "));
        if let (Some(param), Some(ty), Some(result)) = (&prototype.result, signature.result, result)
        {
            emit!(self, "{}; call (retval), {hook}, ({names});", param.declare("retval"));
            self.pass("ld.param", ("retval", param), result, ty);
        } else {
            emit!(self, "call {hook}, ({names});");
        }
        emit!(self, "}}");
    }

    fn source(&mut self, source: Source, ty: Type, item: usize) -> Held {
        match source {
            Source::Element { chunk } => self.chunks[chunk].at(item * ty.size),
            Source::Argument { at } => self.argument(at, ty.passed_bytes()),
            Source::Uniform { at } => {
                let held = self.hold(ty.size);
                self.locate(at, "0", ty);
                self.access("ld.global.nc", ("%far", 0), &held, ty.size, ty.align);
                held
            }
            Source::Index => {
                let held = self.hold(8);
                emit!(
                    self,
                    "add.u64 %wide, %first, {item}; mov.b64 {{{}, {}}}, %wide;",
                    held.words.word(0),
                    held.words.word(4)
                );
                held
            }
            Source::Tile { shared } => {
                let held = self.hold(16);
                emit!(
                    self,
                    "add.u32 {}, %shared, {shared}; mov.u32 {}, %count;",
                    held.words.word(0),
                    held.words.word(8)
                );
                held
            }
        }
    }

    fn stage(&mut self, callee: usize, sources: &[Source], chunk: Option<usize>) {
        let declared = &self.kernel.callees[callee];
        let size = declared.signature.result.map_or(0, |ty| ty.size);
        let call = |this: &mut Self, item, result: Option<Held>| {
            let arguments = sources
                .iter()
                .zip(&declared.signature.params)
                .map(|(&source, &ty)| this.source(source, ty, item));
            let arguments: Vec<_> = arguments.collect();
            this.call(callee, &arguments, result.as_ref());
        };
        let output = chunk.map(|chunk| self.chunks[chunk].clone());
        if declared.is_collective {
            let result = chunk.map(|_| self.hold(size));
            emit!(self, "setp.ne.u32 %if, %count, 0;");
            self.when("%if", |this| call(this, 0, result.clone()));
            if let Some((output, result)) = output.zip(result) {
                self.when("%has0", |this| this.copy(&output, &result, size));
            }
            return;
        }
        for item in 0..self.kernel.per_thread {
            self.when(&format!("%has{item}"), |this| {
                call(this, item, output.as_ref().map(|output| output.at(item * size)))
            });
        }
    }

    /// Combines the `value` of the first `%valid` ranks within each warp, into its first lane's.
    fn warp_tree(&mut self, callee: usize, value: &Held, size: usize, lanes: usize) {
        for distance in (0..5).map(|level| 1 << level).filter(|&distance| distance < lanes) {
            let other = self.hold(size);
            for word in (0..size).step_by(4) {
                emit!(
                    self,
                    "shfl.sync.down.b32 {}, {}, {distance}, 31, %lanes;",
                    other.words.word(word),
                    value.words.word(word)
                );
            }
            emit!(self, "add.u32 %a, %rank, {distance}; setp.lt.u32 %if, %a, %valid;");
            emit!(
                self,
                "and.b32 %a, %rank, {}; setp.eq.and.u32 %if, %a, 0, %if;",
                2 * distance - 1
            );
            self.when("%if", |this| this.call(callee, &[value.clone(), other], Some(value)));
        }
    }

    fn reduce(&mut self, callee: usize, chunk: usize, [at, initial, shared]: [usize; 3]) {
        let (element, threads, per_thread) =
            (self.kernel.chunks[chunk], self.kernel.threads(), self.kernel.per_thread);
        let (size, items, value) =
            (element.size, self.chunks[chunk].clone(), self.hold(element.size));
        self.copy(&value, &items, size);
        for item in 1..per_thread {
            self.when(&format!("%has{item}"), |this| {
                this.call(callee, &[value.clone(), items.at(item * size)], Some(&value))
            });
        }

        emit!(self, "{{ .reg .b32 %valid, %lanes; mov.u32 %lanes, -1;");
        if !threads.is_multiple_of(32) {
            emit!(
                self,
                "setp.ge.u32 %if, %rank, {}; @%if mov.u32 %lanes, {};",
                threads & !31,
                (1u32 << (threads % 32)) - 1
            );
        }
        emit!(
            self,
            "add.u32 %valid, %count, {}; div.u32 %valid, %valid, {per_thread};",
            per_thread - 1
        );
        self.warp_tree(callee, &value, size, threads);
        emit!(self, "shr.u32 %b, %rank, 5; and.b32 %a, %rank, 31; setp.eq.u32 %if, %a, 0;");
        self.when("%if", |this| this.cell("st.shared", (shared, "%b"), &value, element));
        emit!(
            self,
            "barrier.sync 0; add.u32 %valid, %valid, 31; shr.u32 %valid, %valid, 5; setp.lt.u32 %if, %rank, 32;"
        );
        self.when("%if", |this| {
            emit!(this, "setp.lt.u32 %if, %rank, %valid;");
            this.when("%if", |this| this.cell("ld.shared", (shared, "%rank"), &value, element));
            this.warp_tree(callee, &value, size, threads.div_ceil(32));
            emit!(this, "setp.eq.u32 %if, %rank, 0;");
            this.when("%if", |this| this.finish_reduction(callee, &value, element, [at, initial]));
        });
        emit!(self, "}}");
    }

    fn finish_reduction(
        &mut self,
        callee: usize,
        value: &Held,
        element: Type,
        [at, initial]: [usize; 2],
    ) {
        emit!(self, "mov.u32 %a, %nctaid.x; setp.eq.u32 %if, %a, 1;");
        self.when("%if", |this| {
            let total = this.argument(initial, element.size);
            this.when("%has0", |this| {
                this.call(callee, &[total.clone(), value.clone()], Some(&total))
            });
            this.copy(value, &total, element.size);
        });
        emit!(self, "mov.u32 %a, %ctaid.x; cvt.u64.u32 %wide, %a;");
        self.locate(at, "%wide", element);
        self.access("st.global", ("%far", 0), value, element.size, element.align);
    }
}
