//! The source line that an operation is blamed on: the user's, even inside a collective.

use std::cell::Cell;
use std::panic::Location;

/// A place in the source.
pub type Site = &'static Location<'static>;

/// A call into the device library that has not returned.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Open {
    site: Site,
    /// What the paths of the library's own files start with.
    library: &'static str,
}

thread_local! {
    /// Belongs to the fiber that is running.
    static OPEN: Cell<Option<Open>> = const { Cell::new(None) };
}

/// While it lives, what is done on the library's own lines is blamed on the line that called in.
#[derive(Debug)]
pub struct Call(Option<Open>);

impl Call {
    /// Enters the library whose files are under `library`, from `caller`.
    pub fn enter(caller: Site, library: &'static str) -> Self {
        Self(OPEN.replace(Some(Open { site: blame(caller), library })))
    }

    /// Puts the running fiber's call aside, so that the next fiber starts outside any.
    pub(crate) fn set_aside() -> Self {
        Self(OPEN.take())
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        OPEN.set(self.0);
    }
}

pub(crate) fn blame(site: Site) -> Site {
    match OPEN.get() {
        Some(open) if site.file().starts_with(open.library) => open.site,
        _ => site,
    }
}

/// One place can have several addresses, but usually has one.
pub(crate) fn same(a: Site, b: Site) -> bool {
    std::ptr::eq(a, b) || a == b
}
