//! Kernels in modules of the package that launches them.
//!
//! The rest of that package needs `std`, so the GPU's build gets a stand-in: a `no_std` package with
//! the same name, version, edition and features, whose root declares only those modules, and which
//! has only the dependencies that they use. The modules' files are compiled where they lie.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use toml::{Table, Value, toml};

use crate::error::{Error, Result};
use crate::manifest::Manifest;
use crate::{build_variable, write_if_changed};

/// The stand-in's root lies in another folder, so the modules sit inside this one, which has a
/// `#[path]`. With a `#[path]` of their own, they would look for submodules in the wrong place.
const MOUNT: &str = "__cuprim_root";

/// The dependencies that the modules get without asking.
const ALWAYS: [&str; 2] = ["cuprim-device", "bytemuck"];

/// Takes the stand-in's extra module out of the kernels' paths, so that they equal the host's.
pub(crate) fn host_path(path: &str) -> String {
    path.replacen(&format!("::{MOUNT}::"), "::", 1)
}

pub(crate) struct Modules<'a> {
    pub(crate) package: &'a Manifest,
    pub(crate) paths: &'a [String],
    pub(crate) dependencies: &'a [String],
}

impl Modules<'_> {
    /// Writes the stand-in, and gives the files that decided what it holds.
    pub(crate) fn write(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let (name, root) = self.declaring_crate()?;
        let source = format!(
            "#![no_std]\n#[path = {:?}]\npub mod {MOUNT} {{ {}}}\npub use {MOUNT}::*;\n",
            root.parent().unwrap_or(&root),
            declarations(self.paths.iter().map(String::as_str)),
        );
        write_if_changed(&folder.join("lib.rs"), &source)?;

        let workspace = self.package.workspace();
        let mut manifest = self.dependency_tables()?;
        let edition = self.package.get(&["package", "edition"]).map(|edition| {
            let inherited =
                workspace.as_ref().and_then(|root| root.text(&["workspace", "package", "edition"]));
            edition.as_str().or(inherited).unwrap_or_default()
        });
        let inherited =
            workspace.iter().flat_map(|root| root.dependencies(&["workspace", "dependencies"]));
        manifest.extend(toml! {
            features = (self.features())

            [package]
            name = (self.package.package_name()?)
            version = (build_variable("CARGO_PKG_VERSION")?)
            edition = (edition.unwrap_or("2015"))

            [lib]
            name = name
            path = "lib.rs"

            [workspace]
            dependencies = (inherited.collect::<Table>())
        });
        write_if_changed(&folder.join("Cargo.toml"), &manifest.to_string())?;
        Ok([root, self.package.file()]
            .into_iter()
            .chain(workspace.map(|root| root.file()))
            .collect())
    }

    /// The name and the root file of the first of the package's crates that declares the modules.
    fn declaring_crate(&self) -> Result<(String, PathBuf)> {
        let (package, name) = (self.package, self.package.package_name()?);
        let library = (
            package.text(&["lib", "name"]).unwrap_or(name),
            package.text(&["lib", "path"]).unwrap_or("src/lib.rs"),
        );
        let listed = package.get(&["bin"]).and_then(Value::as_array).into_iter().flatten();
        let programs =
            listed.filter_map(|bin| Some((bin.get("name")?.as_str()?, bin.get("path")?.as_str()?)));
        let module =
            self.paths.first().and_then(|path| path.split("::").next()).unwrap_or_default();
        let declares_module = |(_, root): &(String, PathBuf)| {
            let text = std::fs::read_to_string(root).unwrap_or_default();
            text.lines().any(|line| {
                line.split("//").next().is_some_and(|code| code.contains(&format!("mod {module};")))
            })
        };
        let crates = [library].into_iter().chain(programs).chain([(name, "src/main.rs")]);
        crates
            .map(|(name, root)| (name.replace('-', "_"), package.folder.join(root)))
            .find(declares_module)
            .ok_or_else(|| Error::NoModule { module: module.into() })
    }

    fn is_given(&self, dependency: &str) -> bool {
        let mut given = ALWAYS.into_iter().chain(self.dependencies.iter().map(String::as_str));
        given.any(|name| name.replace('-', "_") == dependency.replace('-', "_"))
    }

    /// The names of all the package's dependencies, for any target.
    fn declared(&self) -> Vec<&String> {
        let package = self.package;
        let by_target = package
            .keys(&["target"])
            .flat_map(|target| package.keys(&["target", target, "dependencies"]));
        package.keys(&["dependencies"]).chain(by_target).collect()
    }

    /// `[dependencies]` and each target's, with only those that the modules get.
    fn dependency_tables(&self) -> Result<Table> {
        let needed = self.dependencies.iter().map(String::as_str).chain([ALWAYS[0]]);
        let declared: Vec<_> = self.declared().iter().map(|name| name.replace('-', "_")).collect();
        if let Some(name) =
            needed.into_iter().find(|name| !declared.contains(&name.replace('-', "_")))
        {
            return Err(Error::NoDependency { name: name.into() });
        }
        let given = |keys: &[&str]| {
            let mut table = self.package.dependencies(keys);
            table.retain(|name, _| self.is_given(name));
            toml! { dependencies = table }
        };
        let targets = self
            .package
            .keys(&["target"])
            .map(|target| (target.clone(), given(&["target", target, "dependencies"]).into()));
        let mut tables = given(&["dependencies"]);
        tables.insert("target".into(), targets.collect::<Table>().into());
        Ok(tables)
    }

    /// The features that are on in the host's build, as defaults. Each keeps what it turns on in
    /// the dependencies that the modules get.
    fn features(&self) -> Table {
        let enabled = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
        let enabled: Vec<_> = enabled.split(',').filter(|name| !name.is_empty()).collect();
        let mut features = Table::new();
        for &feature in &enabled {
            // An optional dependency that no feature names is a feature itself.
            let implicit = vec![format!("dep:{feature}").into()];
            let entries = self.package.get(&["features", feature]).and_then(Value::as_array);
            let mut entries = entries.cloned().unwrap_or(implicit);
            entries.retain(|entry| {
                let entry = entry.as_str().unwrap_or_default();
                let named = entry.strip_prefix("dep:").or_else(|| Some(entry.split_once('/')?.0));
                named.is_some_and(|name| self.is_given(name.trim_end_matches('?')))
            });
            features.insert(feature.into(), entries.into());
        }
        let default = features.entry("default").or_insert(Value::Array(Vec::new()));
        let others = enabled.into_iter().filter(|&name| name != "default");
        default
            .as_array_mut()
            .into_iter()
            .for_each(|default| default.extend(others.clone().map(Value::from)));
        features
    }

    /// Adds the cure to an error that may come from a dependency which the modules were not given.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let Error::Compile { what, mut log } = error else { return error };
        for name in self.declared().into_iter().filter(|name| !self.is_given(name)) {
            if log.contains(&format!("`{}`", name.replace('-', "_"))) {
                log += &format!(
                    "\nhelp: `{name}` is not compiled for the GPU. If it is `no_std`, add \
                     `.dependency(\"{name}\")` in build.rs"
                );
            }
        }
        if log.contains("`crate::") || log.contains("the crate root") {
            log += "\nhelp: only the modules that build.rs lists are compiled for the GPU";
        }
        Error::Compile { what, log }
    }
}

/// `a::b`, `a::c` and `d` give `pub mod a { pub mod b; pub mod c; } pub mod d;`.
fn declarations<'a>(paths: impl Iterator<Item = &'a str>) -> String {
    let mut children: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for path in paths {
        let (first, rest) = path.split_once("::").unwrap_or((path, ""));
        children.entry(first).or_default().push(rest);
    }
    let declaration = |(name, inner): (&str, Vec<&str>)| match inner.contains(&"") {
        true => format!("pub mod {name}; "),
        false => format!("pub mod {name} {{ {}}} ", declarations(inner.into_iter())),
    };
    children.into_iter().map(declaration).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const MANIFEST: &str = r#"
        package.name = "my-solver"
        bin = [{ name = "run-it", path = "bin/run.rs" }]
        [dependencies]
        anyhow = "1"
        cuprim-device.path = "device"
        [target.'cfg(unix)'.dependencies]
        half = "2"
    "#;

    fn with_modules<T>(path: &str, dependencies: &[&str], test: impl Fn(Modules) -> T) -> T {
        let home = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("Cargo.toml", MANIFEST),
            ("src/lib.rs", "pub mod gpu;\n// mod steps;"),
            ("bin/run.rs", "mod steps;"),
        ] {
            fs::create_dir_all(home.path().join(file).parent().unwrap()).unwrap();
            fs::write(home.path().join(file), text).unwrap();
        }
        let dependencies: Vec<_> = dependencies.iter().map(|&name| name.into()).collect();
        let package = &Manifest::read(home.path()).unwrap();
        test(Modules { package, paths: &[path.into()], dependencies: &dependencies })
    }

    #[test]
    fn the_stand_in_takes_the_name_of_the_crate_that_declares_the_module() {
        let name = |path| {
            with_modules(path, &[], |modules| modules.declaring_crate().map(|found| found.0))
        };
        assert_eq!(
            [name("gpu::kernels").unwrap(), name("steps").unwrap()],
            ["my_solver", "run_it"]
        );
        assert!(name("absent").unwrap_err().to_string().contains("`mod absent;`"));
    }

    #[test]
    fn modules_get_only_the_dependencies_that_are_named() {
        let tables = with_modules("gpu", &["half"], |modules| modules.dependency_tables()).unwrap();
        let text = tables.to_string();
        assert!(text.contains("half = \"2\"") && !text.contains("anyhow"), "{text}");
        assert!(
            Path::new(tables["dependencies"]["cuprim-device"]["path"].as_str().unwrap())
                .is_absolute()
        );
        let refusal = with_modules("gpu", &["rand"], |modules| modules.dependency_tables());
        assert!(refusal.unwrap_err().to_string().contains("`rand`"));
    }

    #[test]
    fn nested_modules_share_their_parents() {
        assert_eq!(
            declarations(["d", "a::b", "a::c", "d::e"].into_iter()),
            "pub mod a { pub mod b; pub mod c; } pub mod d; "
        );
    }
}
