//! Loading PTX takes `unsafe`.
use cuprim::jit::Entry;

fn main() {
    let _ = Entry::<()>::ptx("entry", "");
}
