//! Where and why an emulated thread panicked.

use std::any::Any;
use std::cell::Cell;
use std::sync::Once;
use std::{panic, thread};

thread_local! {
    static PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Only a panic hook is told the place, so this puts one in front of the process's own.
pub(crate) fn watch() {
    static HOOK: Once = Once::new();
    // Changing the hook while unwinding would abort.
    if thread::panicking() {
        return;
    }
    HOOK.call_once(|| {
        let next = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if crate::machine::is_running() {
                PLACE.set(info.location().map(ToString::to_string));
            }
            next(info);
        }));
    });
}

/// What a caught panic said.
pub fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

/// The rest of a sentence about the thread whose panic was just caught.
pub(crate) fn describe(panic: &(dyn Any + Send)) -> String {
    let place = PLACE.take().map(|place| format!(" at {place}")).unwrap_or_default();
    format!("panicked{place}: {}", panic_message(panic))
}
