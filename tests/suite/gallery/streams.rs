use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use cuprim::Bug::StreamRace;
use cuprim::memory::{DevicePtr, MemoryResource, Plain};
use cuprim::{AsView, Device, Event, Grid, Result, Stream};
use cuprim_test_kernels::gallery::streams::{copy_from_address, slow_fill};

use super::gallery;

const SOURCE: &str = include_str!("../../kernels/src/gallery/streams.rs");

macro_rules! kernel {
    ($name:ident, $mended:ident) => {
        slow_fill
    };
}

/// Gives the last memory that was freed to the next request, which must be as large.
struct Recycler {
    upstream: Plain,
    freed: Mutex<Option<(DevicePtr, Event)>>,
    waits: bool,
}

// SAFETY: only if it `waits`. The case frees no more than one allocation before the next request.
unsafe impl MemoryResource for Recycler {
    fn device(&self) -> &Device {
        self.upstream.device()
    }

    fn allocate(&self, bytes: NonZeroUsize, stream: &Stream) -> Result<DevicePtr> {
        match self.freed.lock().unwrap().take() {
            Some((pointer, freed)) if self.waits => stream.wait(&freed).map(|()| pointer),
            Some((pointer, _)) => Ok(pointer),
            None => self.upstream.allocate(bytes, stream),
        }
    }

    unsafe fn deallocate(&self, pointer: DevicePtr, _: NonZeroUsize, stream: &Stream) {
        *self.freed.lock().unwrap() = stream.record().ok().map(|freed| (pointer, freed));
    }

    fn upstream(&self) -> Option<&dyn MemoryResource> {
        Some(&self.upstream)
    }
}

gallery! {
    address_on_another_stream: StreamRace, |stream, kernel, mended| {
        let other = stream.device().stream()?;
        let (mut filled, mut copy) = (stream.upload(&[0; 32])?, other.alloc(32)?);
        stream.device().load(copy_from_address)?;
        stream.launch(kernel, Grid(1), (7, &mut filled))?;
        if mended {
            other.wait(&stream.record()?)?;
        }
        other.launch(copy_from_address, Grid(1), (filled.as_view().as_ptr().0, &mut copy))?;
        assert_eq!(other.download(&copy)?, [7; 32]);
    };
    hasty_memory_resource: StreamRace, |stream, kernel, waits| {
        let device = stream.device();
        let memory = Arc::new(Recycler { upstream: Plain::new(device), freed: None.into(), waits });
        let (first, second) = (device.stream_with(memory.clone())?, device.stream_with(memory)?);
        first.launch(kernel, Grid(1), (7, &mut first.alloc(32)?))?;
        let zeros = second.zeroed::<u32>(32)?;
        device.synchronize()?;
        assert_eq!(second.download(&zeros)?, [0; 32]);
    };
}
