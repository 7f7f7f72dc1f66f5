//! A block's reduction: shuffles within each warp, and again across the warps' results.

use super::{Generator, Held, emit};
use crate::signature::Type;

impl Generator<'_> {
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

    pub(super) fn reduce(
        &mut self,
        callee: usize,
        chunk: usize,
        [at, initial, shared]: [usize; 3],
    ) {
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
