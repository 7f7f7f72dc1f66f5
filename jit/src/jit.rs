//! The compiler's handle: its settings, its registry of fragments and its cache.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};
use std::{env, fmt, io};

use cuprim_host::memory::{GIB, MIB};
use cuprim_host::runtime_code::{self, LinkOptions};
use cuprim_host::{Device, Result};

use crate::cache::Cache;
use crate::toolkit::Toolkit;
use crate::{AsFragment, CacheStats, Fragment, JitError, Libraries};

/// The settings of a [`Jit`], for [`Jit::with`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// The one toolkit, conda prefix or folder in which to look for NVRTC and nvJitLink. The default
    /// is `CUPRIM_CUDA_LIBRARIES`. With `None` the usual places are searched.
    pub libraries: Option<PathBuf>,
    /// Where the disk cache is kept, or `None` for no disk cache. The default is `CUPRIM_JIT_CACHE`,
    /// or else `cuprim` in the user's cache folder.
    pub cache_folder: Option<PathBuf>,
    /// The most that the disk cache holds: by default 1 GiB.
    pub disk_bytes: u64,
    /// The most code that is kept in memory or loaded on devices: by default 256 MiB.
    pub memory_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        Self {
            libraries: variable("CUPRIM_CUDA_LIBRARIES"),
            cache_folder: variable("CUPRIM_JIT_CACHE")
                .or_else(|| Some(dirs::cache_dir()?.join("cuprim"))),
            disk_bytes: GIB as u64,
            memory_bytes: 256 * MIB,
        }
    }
}

struct Inner {
    cache: Cache,
    toolkit: Toolkit,
    registry: RwLock<HashMap<String, Fragment>>,
}

/// A run-time compiler, for any number of devices and threads. Clones are cheap and share
/// everything, so a program needs only one.
#[derive(Clone)]
pub struct Jit(Arc<Inner>);

impl Default for Jit {
    fn default() -> Self {
        Self::new()
    }
}

impl Jit {
    /// With the default settings. Nothing is loaded or read until it is needed.
    pub fn new() -> Self {
        Self::with(Settings::default())
    }

    /// With these settings.
    pub fn with(settings: Settings) -> Self {
        let (cache, toolkit) = (Cache::new(&settings), Toolkit::new(settings.libraries));
        Self(Arc::new(Inner { cache, toolkit, registry: RwLock::default() }))
    }

    /// Gives a fragment a name, by which plans and fusions can then ask for it.
    pub fn register(&self, name: &str, fragment: impl AsFragment) -> Result<()> {
        let fragment = fragment.resolve(self)?;
        match self.0.registry.write().unwrap_or_else(PoisonError::into_inner).entry(name.into()) {
            Entry::Vacant(entry) => entry.insert(fragment),
            Entry::Occupied(_) => {
                return Err(JitError::Duplicate { what: "fragment", name: name.into() }.into());
            }
        };
        Ok(())
    }

    pub(crate) fn registered(&self, name: &str) -> Result<Fragment> {
        let registry = self.0.registry.read().unwrap_or_else(PoisonError::into_inner);
        registry.get(name).cloned().ok_or_else(|| {
            JitError::Missing { place: "the registry".into(), what: "fragment", name: name.into() }
                .into()
        })
    }

    /// Loads NVRTC and nvJitLink and describes them, or says why C++ cannot be used.
    pub fn libraries(&self) -> Result<Libraries> {
        self.toolkit().libraries()
    }

    /// Starts the driver's linker now, so that the first plan does not wait for that.
    /// [`libraries`](Self::libraries) does the same for C++.
    pub fn warm_up(&self, device: &Device) -> Result<()> {
        const EMPTY: &str =
            ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry warm() { ret; }";
        let link = |linker: &dyn runtime_code::Linker| linker.link(EMPTY, LinkOptions::default());
        runtime_code::linker(device).map(link).transpose().map(drop)
    }

    /// What the cache has done so far.
    pub fn stats(&self) -> CacheStats {
        self.cache().stats()
    }

    /// Empties the cache in memory. A kernel is unloaded once it has no other holder and its
    /// launches are done.
    pub fn clear_memory(&self) {
        self.cache().clear_memory();
    }

    /// Empties the cache on disk, which other processes may be using.
    pub fn clear_disk(&self) -> io::Result<()> {
        self.cache().clear_disk()
    }

    pub(crate) fn cache(&self) -> &Cache {
        &self.0.cache
    }

    pub(crate) fn toolkit(&self) -> &Toolkit {
        &self.0.toolkit
    }
}

impl fmt::Debug for Jit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Jit").field(&self.stats()).finish()
    }
}
