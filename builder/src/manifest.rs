//! Reading a user's `Cargo.toml`, so that parts of it can go into a manifest in another folder.

use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::error::{Context, Result};

#[derive(Debug)]
pub(crate) struct Manifest {
    pub(crate) folder: PathBuf,
    pub(crate) table: Table,
}

impl Manifest {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.into(), table: read_toml(&folder.join("Cargo.toml"))? })
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.folder.join("Cargo.toml")
    }

    /// The value under a series of keys.
    pub(crate) fn get(&self, keys: &[&str]) -> Option<&Value> {
        keys[1..].iter().try_fold(self.table.get(keys[0])?, |value, key| value.get(key))
    }

    pub(crate) fn text(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys)?.as_str()
    }

    pub(crate) fn package_name(&self) -> Result<&str> {
        self.text(&["package", "name"]).ok_or("it names no package").at(&self.file())
    }

    /// A table of dependencies or patches, with their paths made absolute.
    pub(crate) fn dependencies(&self, keys: &[&str]) -> Table {
        let mut table = self.get(keys).and_then(Value::as_table).cloned().unwrap_or_default();
        for (_, dependency) in &mut table {
            if let Some(Value::String(path)) = dependency.get_mut("path") {
                *path = self.folder.join(&*path).to_string_lossy().into_owned();
            }
        }
        table
    }

    /// The names in a table.
    pub(crate) fn keys(&self, keys: &[&str]) -> impl Iterator<Item = &String> + use<'_> {
        self.get(keys).and_then(Value::as_table).into_iter().flat_map(Table::keys)
    }

    /// The manifest from which this one's `workspace = true` entries inherit.
    pub(crate) fn workspace(&self) -> Option<Self> {
        let start = self.folder.join(self.text(&["package", "workspace"]).unwrap_or_default());
        let mut above = start.ancestors().filter_map(|folder| Self::read(folder).ok());
        above.find(|manifest| manifest.table.contains_key("workspace"))
    }
}

pub(crate) fn read_toml(file: &Path) -> Result<Table> {
    fs::read_to_string(file).at(file)?.parse::<Table>().at(file)
}
