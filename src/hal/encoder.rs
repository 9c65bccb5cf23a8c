//! Recording commands. Nothing runs before [`Gpu::submit`], whose caller answers for what the commands use.

use ash::vk;
use smallvec::SmallVec;
use wgpu_hal::{CommandEncoder as _, Device as _, vulkan};

use super::descriptors::SetPools;
use super::{Allocation, Gpu, Pipeline, Reusable};
use crate::Result;

/// Offsets are from the start of each allocation.
#[derive(Clone, Copy, Debug)]
pub struct CopyRegion {
    pub source: u64,
    pub destination: u64,
    pub size: u64,
}

/// The commands of one submission, recorded again and again. It lives as long as its device.
pub struct Encoder {
    pub(super) gpu: &'static Gpu,
    hal: vulkan::CommandEncoder,
    pub(super) raw: vk::CommandBuffer,
    pub(super) sets: SetPools,
    ended: Vec<vulkan::CommandBuffer>,
    /// What the recording submits, in order: its own parts, and the reusable ones between them.
    parts: Vec<vk::CommandBuffer>,
    pub(super) bound: vk::Pipeline,
    /// Made on first use.
    queries: vk::QueryPool,
    timestamps: u32,
}

impl Encoder {
    /// How many timestamps one recording can hold.
    pub const MAX_TIMESTAMPS: u32 = 512;

    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let queue = gpu.queue.lock();
        let descriptor = wgpu_hal::CommandEncoderDescriptor { label: None, queue: &*queue };
        // SAFETY: the queue is this device's.
        let hal = unsafe { gpu.device.create_command_encoder(&descriptor) }?;
        let (raw, sets, ended, parts, bound, queries) = Default::default();
        Ok(Encoder { gpu, hal, raw, sets, ended, parts, bound, queries, timestamps: 0 })
    }

    /// Starts a recording. Every other method but `read_timestamps` needs one.
    ///
    /// # Safety
    /// The last recording must have been submitted, and have finished.
    pub unsafe fn begin(&mut self) -> Result<()> {
        // SAFETY: the device is done with the last command buffer, and none is being recorded.
        unsafe {
            self.hal.reset_all(self.ended.drain(..));
            self.sets.reset(self.gpu)?;
        }
        self.parts.clear();
        self.timestamps = 0;
        self.begin_part()
    }

    fn begin_part(&mut self) -> Result<()> {
        // SAFETY: no command buffer is being recorded.
        unsafe {
            self.hal.begin_encoding(None)?;
            self.raw = self.hal.raw_handle();
        }
        self.bound = vk::Pipeline::null();
        Ok(())
    }

    /// Gives all that is to be submitted.
    pub(super) fn end(&mut self) -> Result<&[vk::CommandBuffer]> {
        // SAFETY: a recording is open.
        self.ended.push(unsafe { self.hal.end_encoding() }?);
        self.parts.push(self.raw);
        Ok(&self.parts)
    }

    /// Runs commands that were recorded before. They are submitted as they are, where a driver might copy a
    /// secondary command buffer.
    pub fn execute(&mut self, commands: &Reusable) -> Result<()> {
        self.end()?;
        self.parts.push(commands.raw);
        self.begin_part()
    }

    /// Makes all later commands, and the host too if `for_host`, see what all earlier commands did.
    pub fn barrier(&mut self, for_host: bool) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let stages = Stage::COMPUTE_SHADER | Stage::TRANSFER;
        let writes = Access::SHADER_WRITE | Access::TRANSFER_WRITE;
        let (mut later, mut accesses) = (stages, writes | Access::SHADER_READ | Access::TRANSFER_READ);
        if for_host {
            later |= Stage::HOST;
            accesses |= Access::HOST_READ | Access::HOST_WRITE;
        }
        let barriers = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(accesses)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: a recording is open.
        unsafe { self.gpu.raw().cmd_pipeline_barrier(self.raw, stages, later, flags, &barriers, &[], &[]) };
    }

    /// `constants` is a multiple of 4 bytes long, and `groups` within the device's limits.
    pub fn dispatch(&mut self, pipeline: &Pipeline, constants: &[u8], [x, y, z]: [u32; 3]) {
        let device = self.gpu.raw();
        let layout = pipeline.layouts.as_ref().map_or(self.gpu.layout, |layouts| layouts.pipeline);
        // SAFETY: a recording is open, and every layout has room for any push constants.
        unsafe {
            if std::mem::replace(&mut self.bound, pipeline.raw) != pipeline.raw {
                device.cmd_bind_pipeline(self.raw, vk::PipelineBindPoint::COMPUTE, pipeline.raw);
            }
            if !constants.is_empty() {
                device.cmd_push_constants(self.raw, layout, vk::ShaderStageFlags::COMPUTE, 0, constants);
            }
            device.cmd_dispatch(self.raw, x, y, z);
        }
    }

    pub fn copy(&mut self, source: &Allocation, destination: &Allocation, regions: impl Iterator<Item = CopyRegion>) {
        let to_vulkan = |region: CopyRegion| {
            assert!(region.source + region.size <= source.size());
            assert!(region.destination + region.size <= destination.size());
            vk::BufferCopy {
                src_offset: source.buffer_offset + region.source,
                dst_offset: destination.buffer_offset + region.destination,
                size: region.size,
            }
        };
        // Few applications copy 4 GiB at once, so drivers are not trusted with that.
        const STEP: u64 = 1 << 31;
        let in_steps = |CopyRegion { source, destination, size }| {
            let step =
                move |at| CopyRegion { source: source + at, destination: destination + at, size: STEP.min(size - at) };
            (0..size).step_by(STEP as usize).map(step)
        };
        let regions: SmallVec<[_; 4]> = regions.flat_map(in_steps).map(to_vulkan).collect();
        // SAFETY: a recording is open, and the regions lie within their buffers.
        unsafe { self.gpu.raw().cmd_copy_buffer(self.raw, source.buffer, destination.buffer, &regions) };
    }

    /// `offset` and `size` are multiples of 4.
    pub fn fill(&mut self, target: &Allocation, offset: u64, size: u64, word: u32) {
        assert!(offset + size <= target.size());
        // SAFETY: a recording is open, and the range lies within the buffer.
        unsafe { self.gpu.raw().cmd_fill_buffer(self.raw, target.buffer, target.buffer_offset + offset, size, word) };
    }

    pub fn timestamp_count(&self) -> u32 {
        self.timestamps
    }

    /// Notes the time at which all earlier commands have finished, and gives the note's index.
    pub fn timestamp(&mut self) -> Result<usize> {
        assert!(self.timestamps < Self::MAX_TIMESTAMPS);
        let device = self.gpu.raw();
        // SAFETY: a recording is open, and each query is reset in it before it is written.
        unsafe {
            if self.queries == vk::QueryPool::null() {
                let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
                self.queries = device.create_query_pool(&info.query_count(Self::MAX_TIMESTAMPS), None)?;
            }
            if self.timestamps == 0 {
                device.cmd_reset_query_pool(self.raw, self.queries, 0, Self::MAX_TIMESTAMPS);
            }
            device.cmd_write_timestamp(self.raw, vk::PipelineStageFlags::BOTTOM_OF_PIPE, self.queries, self.timestamps);
        }
        self.timestamps += 1;
        Ok(self.timestamps as usize - 1)
    }

    /// The timestamps of a recording that has finished running, in the device's ticks.
    pub fn read_timestamps(&self) -> Result<Vec<u64>> {
        let mut ticks = vec![0u64; self.timestamps as usize];
        if !ticks.is_empty() {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: these queries were written, and `ticks` has room for each.
            unsafe { self.gpu.raw().get_query_pool_results(self.queries, 0, &mut ticks, flags) }?;
        }
        Ok(ticks)
    }
}
