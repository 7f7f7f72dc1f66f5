//! What the emulator's checker is told. Here it all compiles to nothing.

pub use cuprim_macros::untraced as traced;

#[derive(Clone, Copy, Debug)]
pub struct Line;

impl Line {
    #[inline(always)]
    pub fn here() -> Self {
        Self
    }

    #[inline(always)]
    pub fn enter(self) -> Self {
        self
    }
}

pub mod tell {
    macro_rules! nothing {
        ($($name:ident$(<$type:ident>)?($($parameter:ty),*);)*) => {$(
            #[inline(always)]
            pub fn $name$(<$type>)?($(_: $parameter),*) {}
        )*};
    }

    nothing! {
        bind<T>(*const T, usize, bool);
        borrow<T>(*const T, bool);
        assign<T>(&core::cell::UnsafeCell<T>, &T);
        will_read<T>(&[T]);
        adopt<T>(*const T, usize);
        expose<T>(*const T, usize);
        queued(usize);
        taken(usize);
        released(usize);
    }
}
