//! The compiler and its source, found as the builder finds them.

use std::env;

use cuprim_builder::{Compiler, Error};

use super::Finding;
use crate::shell::quoted;
use crate::tools::{LIBRARY, Tools};

pub(super) fn examine(tools: &Tools) -> Vec<Finding> {
    let (version, has_rustup) = (env!("CARGO_PKG_RUST_VERSION"), which::which("rustup").is_ok());
    let install = if has_rustup {
        format!(
            "rustup toolchain install {version} --component rust-src && rustup override set {version}"
        )
    } else {
        format!(
            "micromamba create -y -p ~/rust -c conda-forge rust={version} rust-src={version} && \
             export PATH=~/rust/bin:$PATH"
        )
    };
    let compiler = match Compiler::find() {
        Ok(compiler) => compiler,
        Err(error) => {
            let problem = match error {
                Error::NoTool { program, cause } => format!("cannot run {program}: {cause}"),
                other => other.to_string(),
            };
            return vec![
                Finding::gap("compiler", problem, &install),
                Finding::gap("rust-src", "there is no compiler to ask", install),
            ];
        }
    };
    let release = format!("rustc {}", compiler.release());
    vec![
        match compiler
            .require_supported()
            .err()
            .map(|error| error.to_string())
            .or(compiler.untried())
        {
            None => Finding::found("compiler", release),
            Some(warning) => Finding::gap("compiler", format!("{release}\n{warning}"), install),
        },
        rust_src(&compiler, tools, has_rustup),
    ]
}

fn rust_src(compiler: &Compiler, tools: &Tools, has_rustup: bool) -> Finding {
    let problem = match compiler.rust_src() {
        Ok(library) => return Finding::found("rust-src", library.display().to_string()),
        Err(Error::NoRustSrc { looked_in }) => format!("not in {}", looked_in.display()),
        Err(other) => other.to_string(),
    };
    let package = format!("rust-src={}", compiler.release());
    let mend = if env::var_os("RUST_SRC_PATH").is_some_and(|path| !path.is_empty()) {
        "unset RUST_SRC_PATH".into()
    } else if let Some(prefix) =
        tools.installed(&package.replace('=', "-"), &["--no-deps", &package])
    {
        format!("export RUST_SRC_PATH={}", quoted(&prefix.join(LIBRARY)))
    } else if has_rustup {
        "rustup component add rust-src".into()
    } else {
        format!(
            "micromamba create -y -p ~/rust-src -c conda-forge --no-deps {package} && \
             export RUST_SRC_PATH=~/rust-src/{LIBRARY}"
        )
    };
    Finding::gap("rust-src", problem, mend)
}
