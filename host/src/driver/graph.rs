//! A CUDA graph, built node by node as one chain.

use std::ptr::{null, null_mut};

use super::api::CUkernelNodeAttrID::CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE;
use super::api::CUmemorytype::CU_MEMORYTYPE_DEVICE;
use super::api::{self, CUgraph, CUgraphExec, CUgraphNode, call};
use super::context::Context;
use crate::Result;
use crate::backend::{Executable, RawShape, RawStream, SavedLaunch, Step};
use crate::sync::{Mutex, lock};

pub(super) struct CudaGraph {
    context: &'static Context,
    /// The driver leaves it to its caller to keep two threads off one graph.
    handle: Mutex<CUgraphExec>,
}

// SAFETY: the handle may be used from any thread, and the lock lets one use it at a time.
unsafe impl Send for CudaGraph {}
// SAFETY: as above.
unsafe impl Sync for CudaGraph {}

impl CudaGraph {
    pub(super) fn new(context: &'static Context, steps: &[Step]) -> Result<Self> {
        let (mut graph, mut handle) = (null_mut(), null_mut());
        // SAFETY: the result has a valid place.
        context.run(|| unsafe { call!(cuGraphCreate(&mut graph, 0)) })?;
        let mut chain = Chain { context, graph, last: null_mut() };
        steps.iter().try_for_each(|step| chain.append(step))?;
        // SAFETY: as above, and the graph is live.
        context.run(|| unsafe { call!(cuGraphInstantiateWithFlags(&mut handle, graph, 0)) })?;
        Ok(Self { context, handle: Mutex::new(handle) })
    }
}

impl Executable for CudaGraph {
    unsafe fn enqueue(&self, stream: RawStream) -> Result<()> {
        let handle = lock(&self.handle);
        // SAFETY: the caller's promise.
        self.context.run(|| unsafe { call!(cuGraphLaunch(*handle, stream.0 as _)) })
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        // SAFETY: this was the only handle. The driver lets queued replays finish.
        let _ = self.context.status(|| unsafe { call!(cuGraphExecDestroy(*lock(&self.handle))) });
    }
}

/// A graph under construction. The driver copies each node's description as it is added.
struct Chain {
    context: &'static Context,
    graph: CUgraph,
    last: CUgraphNode,
}

impl Chain {
    fn append(&mut self, step: &Step) -> Result<()> {
        let Self { context, graph, last } = *self;
        let (after, count) = if last.is_null() { (null(), 0) } else { (&raw const last, 1) };
        let (node, owner) = (&raw mut self.last, context.handle());
        // SAFETY: the graph and its last node are live, and each description outlives its call.
        unsafe {
            match *step {
                Step::Zero { to, bytes } => {
                    let zero = zero_node(to, bytes);
                    context.run(|| {
                        call!(cuGraphAddMemsetNode(node, graph, after, count, &zero, owner))
                    })
                }
                Step::Copy { to, from, bytes } => {
                    let copy = copy_node(to, from, bytes);
                    context.run(|| {
                        call!(cuGraphAddMemcpyNode(node, graph, after, count, &copy, owner))
                    })
                }
                Step::Launch(ref launch) => {
                    let mut pointers = launch.pointers();
                    let kernel = kernel_node(launch, &mut pointers);
                    context
                        .run(|| call!(cuGraphAddKernelNode(node, graph, after, count, &kernel)))?;
                    if launch.shape.cooperative { self.make_last_cooperative() } else { Ok(()) }
                }
            }
        }
    }

    fn make_last_cooperative(&self) -> Result<()> {
        // The value is a union that has grown to 64 bytes since cust's bindings were made.
        let (which, mut value) = (CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE, [0u64; 8]);
        value[0] = 1;
        // SAFETY: the node is a live kernel node.
        self.context
            .run(|| unsafe { call!(cuGraphKernelNodeSetAttribute(self.last, which, &value)) })
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        // SAFETY: this was the only handle, and an executable graph does not need it.
        let _ = self.context.status(|| unsafe { call!(cuGraphDestroy(self.graph)) });
    }
}

fn kernel_node(launch: &SavedLaunch, pointers: &mut [*const u8]) -> api::CUDA_KERNEL_NODE_PARAMS {
    let RawShape { grid, block, shared_bytes, .. } = launch.shape;
    api::CUDA_KERNEL_NODE_PARAMS {
        func: launch.code.function().0 as _,
        gridDimX: grid[0],
        gridDimY: grid[1],
        gridDimZ: grid[2],
        blockDimX: block[0],
        blockDimY: block[1],
        blockDimZ: block[2],
        sharedMemBytes: shared_bytes as u32,
        kernelParams: pointers.as_mut_ptr().cast(),
        extra: null_mut(),
    }
}

fn zero_node(to: usize, bytes: usize) -> api::CUDA_MEMSET_NODE_PARAMS {
    let (dst, width) = (to as _, bytes);
    api::CUDA_MEMSET_NODE_PARAMS { dst, pitch: 0, value: 0, elementSize: 1, width, height: 1 }
}

fn copy_node(to: usize, from: usize, bytes: usize) -> api::CUDA_MEMCPY3D {
    api::CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcHost: null(),
        srcDevice: from as _,
        srcArray: null_mut(),
        reserved0: null_mut(),
        srcPitch: 0,
        srcHeight: 0,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: CU_MEMORYTYPE_DEVICE,
        dstHost: null_mut(),
        dstDevice: to as _,
        dstArray: null_mut(),
        reserved1: null_mut(),
        dstPitch: 0,
        dstHeight: 0,
        WidthInBytes: bytes,
        Height: 1,
        Depth: 1,
    }
}
