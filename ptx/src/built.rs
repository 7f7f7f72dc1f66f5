//! Reads every module that the project builds. `cargo xtask test` lists their folders.

use std::{env, fs};

use crate::body::Body;
use crate::token::tokens;
use crate::{Module, Words};

fn words(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).map(|(_, token)| token)
}

fn check(text: &str) {
    let module = Module::parse(text).unwrap();
    let parts = [module.header].into_iter().chain(module.items.iter().map(|item| item.text));
    assert!(parts.flat_map(words).eq(words(text)), "the items are not the whole module");
    for function in module.items.iter().filter(|item| item.body.is_some()) {
        let prototype = function.prototype().unwrap();
        let text = &function.text[function.body.unwrap()..];
        let body = Body::parse(text);
        let found = body.statements.iter().flat_map(|statement| statement.words.iter().copied());
        assert!(
            found.eq(words(text).filter(|&word| word != ";")),
            "the statements are not the whole body"
        );

        for statement in &body.statements {
            let text = &text[statement.range.clone()];
            let is_indirect = statement.words.iter().any(|word| word.starts_with("prototype_"));
            assert!(
                statement.operation() != "call" || is_indirect || statement.call().is_some(),
                "{text}"
            );
            // A kernel's parameter may be indexed in place, but a function's is only loaded or stored.
            let own =
                prototype.params.iter().chain(&prototype.result).filter(|_| !prototype.is_kernel);
            for param in own.filter(|param| statement.words.contains(&param.name)) {
                let held = Words::new("held".into(), param.bytes);
                assert!(body.in_registers(statement, param.name, &held).is_some(), "{text}");
            }
        }
    }
}

#[test]
#[ignore = "needs the built PTX: `cargo xtask test` runs it"]
fn every_built_module_is_understood() {
    let (folders, mut count) = (env::var_os("CUPRIM_PTX_FOLDERS").unwrap(), 0);
    for entry in env::split_paths(&folders).flat_map(|folder| fs::read_dir(folder).unwrap()) {
        let file = entry.unwrap().path();
        if file.extension().is_some_and(|extension| extension == "ptx") {
            println!("{}", file.display());
            check(&fs::read_to_string(file).unwrap());
            count += 1;
        }
    }
    assert!(count > 0);
}
