//! A fusion's output is nobody's input, and foreign stages are unsafe.
use cuprim::jit::{Fragment, Jit};

fn main() -> cuprim::Result<()> {
    let (jit, stream) = (Jit::new(), cuprim::Device::emulated().stream()?);
    let mut x = stream.zeroed::<f64>(4)?;
    let mut fusion = jit.fuse(&stream, 4);
    let (_, _) = (fusion.input(&x), fusion.output(&mut x));
    Fragment::cpp("f", "")?;
    fusion.complete().map(drop)
}
