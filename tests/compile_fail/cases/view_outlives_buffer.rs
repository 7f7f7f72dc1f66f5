//! A view borrows its buffer.
use cuprim::{Result, Stream};

fn dangling(stream: &Stream) -> Result<Vec<u32>> {
    let values = stream.zeroed::<u32>(4)?;
    let view = values.slice(1..)?;
    drop(values);
    stream.download(view)
}

fn main() {}
