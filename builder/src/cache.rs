//! What every project on a machine shares: `core`, and the PTX of the ready-made algorithms.
//!
//! An entry is a folder named by a hash of all that went into it. Beside it lies a lock file, which
//! holds the hash of the folder's contents once they are whole. An entry that no longer matches
//! that hash, whatever cut it short or changed it, is built again.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::error::{Context, Result};

/// How many entries of each kind are kept for good. Others go once they have lain unused for
/// [`IDLE`], which no build outlasts.
const KEPT: usize = 4;
const IDLE: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Debug)]
pub(crate) struct Cache(pub(crate) PathBuf);

impl Cache {
    /// The one in the user's cache folder, unless that cannot be written, as in a sandboxed build.
    pub(crate) fn of_user() -> Option<Self> {
        let root = dirs::cache_dir()?.join("cuprim/build-v1");
        fs::create_dir_all(&root).and_then(|()| File::create(root.join("writable"))).ok()?;
        Some(Self(root))
    }

    /// The folder of this kind and key. If it is missing or damaged, `fill` writes it first, while
    /// other builds that want it wait.
    pub(crate) fn entry(
        &self,
        kind: &str,
        key: &str,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let folder = self.0.join(kind).join(short_hash(key));
        let lock_file = folder.with_extension("lock");
        let (mut held, mut recorded) = (lock(&lock_file)?, Vec::new());
        held.read_to_end(&mut recorded).at(&lock_file)?;
        if !digest(&folder).is_ok_and(|found| found.as_bytes() == recorded) {
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&folder).at(&folder)?;
            fill(&folder)?;
            let whole = digest(&folder)?;
            held.set_len(0)
                .and_then(|()| held.rewind())
                .and_then(|()| held.write_all(whole.as_bytes()))
                .at(&lock_file)?;
            evict(&self.0.join(kind));
        }
        held.set_modified(SystemTime::now()).at(&lock_file)?;
        Ok(folder)
    }
}

/// A lock file's time is that of its entry's last use.
fn evict(entries: &Path) {
    let locks = fs::read_dir(entries).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut idle: Vec<_> = locks
        .filter(|file| file.is_file())
        .filter_map(|file| {
            Some((file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default(), file))
        })
        .collect();
    idle.sort();
    for (_, file) in idle.iter().skip(KEPT).filter(|(unused, _)| *unused > IDLE) {
        if File::open(file).is_ok_and(|held| held.try_lock().is_ok()) {
            let _ =
                fs::remove_dir_all(file.with_extension("")).and_then(|()| fs::remove_file(file));
        }
    }
}

/// Waits for other processes, and keeps them out until the result is dropped.
pub(crate) fn lock(file: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    let opened = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| options.open(file));
    opened.and_then(|held| held.lock().map(|()| held)).at(file)
}

pub(crate) fn short_hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].into()
}

/// The files under a folder, by their paths within it, in order.
pub(crate) fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let entry = entry.at(folder)?;
        if entry.file_type().is_file() {
            found.push(entry.path().strip_prefix(folder).at(folder)?.into());
        }
    }
    Ok(found)
}

/// A hash of the names and contents of the files under a folder, wherever that lies.
pub(crate) fn digest(folder: &Path) -> Result<String> {
    let mut listing = String::new();
    for name in files(folder)? {
        let file = folder.join(&name);
        listing += &format!("{name:?} {}\n", blake3::hash(&fs::read(&file).at(&file)?));
    }
    Ok(short_hash(&listing))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    /// The entry's folder, and whether it had to be built.
    fn open(cache: &Cache, key: &str) -> (PathBuf, bool) {
        let mut built = false;
        let fill = |folder: &Path| {
            built = true;
            fs::write(folder.join("file"), key).at(folder)
        };
        let folder = cache.entry("kind", key, fill).unwrap();
        assert_eq!(fs::read_to_string(folder.join("file")).unwrap(), key);
        (folder, built)
    }

    #[test]
    fn an_entry_is_built_once_and_again_only_if_it_is_damaged() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache(home.path().into());
        assert!(cache.entry("kind", "first", |_| Err(Error::NoCuprimDependency)).is_err());
        assert_eq!(
            ["first", "second", "first"].map(|key| open(&cache, key).1),
            [true, true, false]
        );
        let (folder, _) = open(&cache, "first");
        fs::write(folder.join("file"), "fir").unwrap();
        assert!(open(&cache, "first").1);
        fs::remove_dir_all(&folder).unwrap();
        assert_eq!([open(&cache, "first").1, open(&cache, "first").1], [true, false]);
    }

    #[test]
    fn only_old_entries_past_the_newest_few_are_evicted() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache(home.path().into());
        let folders = ["a", "b", "c", "d", "e", "f"].map(|key| open(&cache, key).0);
        assert!(folders.iter().all(|folder| folder.exists()));
        for (days, folder) in (2..).zip(&folders) {
            let held = lock(&folder.with_extension("lock")).unwrap();
            held.set_modified(SystemTime::now() - IDLE * days).unwrap();
        }
        open(&cache, "g");
        assert_eq!(folders.map(|folder| folder.exists()), [true, true, true, false, false, false]);
    }
}
