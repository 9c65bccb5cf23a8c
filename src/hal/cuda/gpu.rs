//! An opened device.

use std::sync::OnceLock;

use parking_lot::Mutex;
use pyroclast_compiler::image::{Handle, Wrap};

use super::adapter::CudaAdapter;
use super::api::Status;
use super::clock::Clock;
use super::context::Context;
use super::image::{self, SpareArrays};
use super::memory::{self, Block};
use super::repeats::Repeats;
use super::stream::CudaStream;
use super::{pipeline, suspects};
use crate::cl::*;
use crate::hal::pool::Pools;
use crate::hal::{
    Allocation, DeviceStream, Gpu, Native, Pipeline, PipelineSource, Placement, Sharing, Texel, TexelBuffer, Texture,
    TextureSpec, View, ViewKind,
};
use crate::os::clock::now;
use crate::os::touches;
use crate::{Error, Result};

pub struct CudaGpu {
    pub adapter: &'static CudaAdapter,
    pub context: Context,
    pub clock: Clock,
    pub repeats: Mutex<Repeats>,
    pub spare_arrays: SpareArrays,
    pools: Pools<Block>,
    streams: Mutex<Vec<&'static CudaStream>>,
    sharing: OnceLock<Sharing>,
}

impl CudaGpu {
    pub fn open(adapter: &'static CudaAdapter) -> Result<Self> {
        let (context, memory_bytes) =
            (Context::retain(adapter.api, adapter.device, adapter.part)?, adapter.profile.memory_bytes);
        let (pools, (repeats, spare_arrays, streams, sharing)) =
            (Pools::new(memory_bytes, memory_bytes), Default::default());
        Ok(CudaGpu { adapter, context, clock: Clock::new(context)?, repeats, spare_arrays, pools, streams, sharing })
    }

    fn making_room<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        let allocated = allocate().or_else(|error| if self.spare_arrays.trim(0) { allocate() } else { Err(error) });
        allocated.or_else(|_| {
            touches::recall_all();
            allocate()
        })
    }

    /// If a kernel has faulted, the error names it.
    pub fn explain(&self, status: Status) -> Error {
        suspects::accusation(status, self.streams.lock().iter().flat_map(|stream| stream.suspects()).collect())
    }
}

impl Gpu for CudaGpu {
    fn open_stream(&'static self, _: usize) -> Result<&'static dyn DeviceStream> {
        let stream = Box::leak(Box::new(CudaStream::new(self)?));
        self.adapter.traffic.add(self.context, stream.handle);
        self.streams.lock().push(stream);
        Ok(stream)
    }

    fn quiesce(&self) {
        self.adapter.traffic.drain();
    }

    /// The encoders' timestamps are the host's times already.
    fn calibrate(&self) -> Option<(u64, u64)> {
        Some([now(); 2].into())
    }

    fn sharing(&'static self) -> Sharing {
        *self.sharing.get_or_init(|| {
            let mirror = Block::new(self.context, Placement::Mirrored, 1);
            let mirror = mirror.inspect_err(|error| log::info!("no Mirrored memory: {}", error.reason));
            Sharing { in_host_space: false, mirrors: mirror.is_ok(), coherent: true }
        })
    }

    fn allocate(&'static self, placement: Placement, size: u64) -> Result<Allocation> {
        let new_block = |size| self.making_room(|| Block::new(self.context, placement, size));
        self.pools.allocate(placement, size, new_block).map(memory::allocation)
    }

    fn allocate_movable(&'static self, size: u64) -> Option<Allocation> {
        self.adapter.moves.allocate(self, size)
    }

    fn stop_moves(&self) {
        self.adapter.moves.stop(self);
    }

    unsafe fn borrow_pages(&'static self, _: u64, _: u64) -> Result<Allocation> {
        Err(Error::new(CL_OUT_OF_RESOURCES, "the device does not work on the application's memory"))
    }

    unsafe fn return_pages(&self, _: &Allocation) {}

    fn allocate_texture(&'static self, spec: TextureSpec) -> Result<Allocation> {
        self.making_room(|| image::allocate(self, spec))
    }

    /// CUDA lays no surface over linear memory.
    fn texture_over(&'static self, _: TextureSpec, _: &Allocation, _: u64, _: u64) -> Option<Texture> {
        None
    }

    /// Kernels reach such pixels by their address.
    fn texel_buffer(&'static self, _: Texel, _: &Allocation, _: u64, _: u64) -> Result<TexelBuffer> {
        let view = View { kind: ViewKind::Buffer, handle: 0 };
        Ok(TexelBuffer { view, _native: Native::new(()) })
    }

    fn sampler(&self, _: Wrap) -> Result<View> {
        unreachable!("kernels in PTX have handles in place of bindings")
    }

    fn texture_handle(&self, texture: &Texture, handle: Handle, from_srgb: bool) -> Result<u64> {
        image::handle(texture, handle, from_srgb)
    }

    fn create_pipeline(&'static self, source: &PipelineSource) -> Result<Pipeline> {
        pipeline::create(self, source)
    }
}
