//! Loading PTX takes `unsafe`.
use cuprim::Device;

fn load(device: &Device) {
    let _ = device.load_ptx::<()>("", "entry");
}

fn main() {}
