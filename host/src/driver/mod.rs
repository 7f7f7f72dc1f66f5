//! The CUDA back end, and the only user of cust.

mod api;
mod backend;
mod code;
mod context;
mod error;
mod graph;
mod limits;
mod link;

pub(crate) use backend::Cuda;
pub(crate) use context::device_count;
