//! Run-time linking and fusion.

mod fused;
mod linked;

use anyhow::Result;
use cuprim::jit::{Jit, Settings};

use crate::harness::Bench;

fn jit(cache_folder: Option<&std::path::Path>) -> Jit {
    let mut settings = Settings::default();
    settings.cache_folder = cache_folder.map(Into::into);
    Jit::with(settings)
}

pub fn run(bench: &Bench) -> Result<()> {
    linked::run(bench).and_then(|()| fused::run(bench))
}
