//! What the cache is indexed by.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

/// A BLAKE3 hash. `Hash` marks where each string and list ends, so `ab, c` differs from `a, bc`.
pub(crate) type Key = blake3::Hash;

struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("only the bytes are used")
    }
}

pub(crate) fn key(value: &(impl Hash + ?Sized)) -> Key {
    let mut bytes = Bytes(Vec::with_capacity(1024));
    value.hash(&mut bytes);
    blake3::hash(&bytes.0)
}

/// Something large that is shared, and hashed once.
#[derive(Debug)]
pub(crate) struct Hashed<T: ?Sized>(Key, Arc<T>);

impl<T: Hash + ?Sized> Hashed<T> {
    pub(crate) fn new(value: impl Into<Arc<T>>) -> Self {
        let value = value.into();
        Self(key(&value), value)
    }
}

impl<T: ?Sized> Clone for Hashed<T> {
    fn clone(&self) -> Self {
        Self(self.0, self.1.clone())
    }
}

impl<T: ?Sized> Deref for Hashed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.1
    }
}

impl<T: ?Sized> Hash for Hashed<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl<T: ?Sized> PartialEq for Hashed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}
