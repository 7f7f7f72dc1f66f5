//! Safe code cannot get at a Rust fragment's description, to run it in a block of another size.
use cuprim::jit::{AsFragment, Fragment, Jit, Operator};

fn by_its_name(stage: impl AsFragment, jit: &Jit) -> cuprim::Result<Fragment> {
    Ok(stage.resolve(jit)?.block_level(None))
}

fn as_an_operator(stage: impl Operator<f64>) -> cuprim::Result<Fragment> {
    Ok(stage.fragment(&Default::default())?.block_level(None))
}

fn main() {}
