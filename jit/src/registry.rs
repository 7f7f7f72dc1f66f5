//! The fragments that have been given names.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{PoisonError, RwLock};

use cuprim_host::Result;

use crate::{Fragment, JitError};

/// No other crate can name, reach or make one, which seals each trait method that takes it. With a Rust
/// fragment as a [`Fragment`], safe code could change the block that it requires.
#[derive(Debug)]
pub struct Registry(RwLock<HashMap<String, Fragment>>);

impl Registry {
    /// Not `Default`, which any crate could call without naming the type.
    pub(crate) fn new() -> Self {
        Self(RwLock::default())
    }

    pub(crate) fn add(&self, name: &str, fragment: Fragment) -> Result<()> {
        match self.0.write().unwrap_or_else(PoisonError::into_inner).entry(name.into()) {
            Entry::Vacant(entry) => entry.insert(fragment),
            Entry::Occupied(_) => {
                return Err(JitError::Duplicate { what: "fragment", name: name.into() }.into());
            }
        };
        Ok(())
    }

    pub(crate) fn find(&self, name: &str) -> Result<Fragment> {
        let fragments = self.0.read().unwrap_or_else(PoisonError::into_inner);
        fragments.get(name).cloned().ok_or_else(|| {
            JitError::Missing { place: "the registry".into(), what: "fragment", name: name.into() }
                .into()
        })
    }
}
