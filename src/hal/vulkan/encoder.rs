//! Recording commands into Vulkan command buffers.

use ash::vk;
use smallvec::SmallVec;
use wgpu_hal::{CommandEncoder as _, Device as _, vulkan};

use super::capture::Reusable;
use super::descriptors::SetPools;
use super::external::BinarySemaphore;
use super::gpu::VulkanGpu;
use super::image::VulkanImage;
use super::memory::Part;
use super::pipeline::VulkanPipeline;
use crate::Result;
use crate::hal::{
    Allocation, Capture, CopyRegion, Descriptor, Encoder, Grid, MAX_TIMESTAMPS, Native, Passage, Pipeline, Semaphore,
    Texture, TextureRegion,
};

pub struct VulkanEncoder {
    gpu: &'static VulkanGpu,
    family: u32,
    only_copies: bool,
    hal: vulkan::CommandEncoder,
    raw: vk::CommandBuffer,
    sets: SetPools,
    /// During a capture, it has exchanged its command buffer and its sets with the encoder.
    capture: Option<Reusable>,
    ended: Vec<vulkan::CommandBuffer>,
    /// What the batch submits, in order: its own parts, and the reusable ones between them.
    parts: Vec<vk::CommandBuffer>,
    /// How many of those come before each cut.
    cuts: Vec<usize>,
    bound: vk::Pipeline,
    /// Those that the batch waits for and signals, until it is submitted.
    pub semaphores: Vec<(vk::Semaphore, Passage)>,
    /// Made on first use.
    queries: vk::QueryPool,
    timestamps: u32,
}

impl VulkanEncoder {
    pub fn new(gpu: &'static VulkanGpu, family: u32, only_copies: bool) -> Result<Self> {
        let wgpu_hal::OpenDevice { device, queue } = gpu.family(family);
        // SAFETY: the queue is this device's.
        let hal = unsafe { device.create_command_encoder(&wgpu_hal::CommandEncoderDescriptor { label: None, queue }) }?;
        let (raw, sets, capture, ended, parts, cuts, bound, queries, timestamps) = Default::default();
        Ok(Self {
            semaphores: Vec::new(),
            gpu,
            family,
            only_copies,
            hal,
            raw,
            sets,
            capture,
            ended,
            parts,
            cuts,
            bound,
            queries,
            timestamps,
        })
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

    /// Gives all that is to be submitted, and where it is cut.
    pub fn end(&mut self) -> Result<(&[vk::CommandBuffer], &[usize])> {
        assert!(self.capture.is_none());
        // SAFETY: a recording is open.
        self.ended.push(unsafe { self.hal.end_encoding() }?);
        self.parts.push(self.raw);
        Ok((&self.parts, &self.cuts))
    }

    fn exchange(&mut self, reusable: &mut Reusable) {
        std::mem::swap(&mut self.raw, &mut reusable.raw);
        std::mem::swap(&mut self.sets, &mut reusable.sets);
        self.bound = vk::Pipeline::null();
    }
}

impl Encoder for VulkanEncoder {
    unsafe fn begin(&mut self) -> Result<()> {
        // SAFETY: the device is done with the last command buffer, and none is being recorded.
        unsafe {
            self.hal.reset_all(self.ended.drain(..));
            self.sets.reset(self.gpu)?;
        }
        self.parts.clear();
        self.cuts.clear();
        self.timestamps = 0;
        self.begin_part()
    }

    fn barrier(&mut self, for_host: bool) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let (mut stages, mut writes, mut reads) = (Stage::TRANSFER, Access::TRANSFER_WRITE, Access::TRANSFER_READ);
        if !self.only_copies {
            stages |= Stage::COMPUTE_SHADER;
            writes |= Access::SHADER_WRITE;
            reads |= Access::SHADER_READ;
        }
        let (mut later, mut accesses) = (stages, writes | reads);
        if for_host {
            later |= Stage::HOST;
            accesses |= Access::HOST_READ | Access::HOST_WRITE;
        }
        let barriers = [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(accesses)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: a recording is open.
        unsafe { self.gpu.raw().cmd_pipeline_barrier(self.raw, stages, later, flags, &barriers, &[], &[]) };
    }

    fn bind(&mut self, pipeline: &Pipeline, descriptors: &[Descriptor]) -> Result<()> {
        if descriptors.is_empty() {
            return Ok(());
        }
        let layouts = VulkanPipeline::of(pipeline).layouts.as_ref().expect("the pipeline was made for descriptors");
        let (sets, point) = ([self.sets.write(layouts, descriptors)?], vk::PipelineBindPoint::COMPUTE);
        // SAFETY: a recording is open, and the set is of this layout.
        unsafe { self.gpu.raw().cmd_bind_descriptor_sets(self.raw, point, layouts.pipeline, 0, &sets, &[]) };
        Ok(())
    }

    fn dispatch(&mut self, pipeline: &Pipeline, constants: &[u8], Grid { groups: [x, y, z], .. }: Grid) {
        assert!(!self.only_copies);
        let (device, pipeline) = (self.gpu.raw(), VulkanPipeline::of(pipeline));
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

    fn copy(&mut self, source: &Allocation, destination: &Allocation, regions: &[CopyRegion]) {
        let (from, to) = (Part::of(source), Part::of(destination));
        let to_vulkan = |region: CopyRegion| {
            assert!(region.source + region.size <= source.size());
            assert!(region.destination + region.size <= destination.size());
            vk::BufferCopy {
                src_offset: from.buffer_offset + region.source,
                dst_offset: to.buffer_offset + region.destination,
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
        let regions: SmallVec<[_; 4]> = regions.iter().copied().flat_map(in_steps).map(to_vulkan).collect();
        // SAFETY: a recording is open, and the regions lie within their buffers.
        unsafe { self.gpu.raw().cmd_copy_buffer(self.raw, from.buffer, to.buffer, &regions) };
    }

    fn fill(&mut self, target: &Allocation, offset: u64, size: u64, word: u32) {
        assert!(offset + size <= target.size());
        let target = Part::of(target);
        // SAFETY: a recording is open, and the range lies within the buffer.
        unsafe { self.gpu.raw().cmd_fill_buffer(self.raw, target.buffer, target.buffer_offset + offset, size, word) };
    }

    fn prepare_texture(&mut self, texture: &Texture) {
        let barrier = VulkanImage::of(texture).first_barrier();
        let (stages, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        // SAFETY: a recording is open.
        unsafe { self.gpu.raw().cmd_pipeline_barrier(self.raw, stages, stages, flags, &[], &[], &[barrier]) };
    }

    fn copy_to_texture(&mut self, source: &Allocation, texture: &Texture, region: TextureRegion) {
        let (regions, layout) = ([region.to_vulkan(texture, source)], vk::ImageLayout::GENERAL);
        // SAFETY: a recording is open, and the region lies within both.
        unsafe {
            self.gpu.raw().cmd_copy_buffer_to_image(
                self.raw,
                Part::of(source).buffer,
                VulkanImage::of(texture).raw,
                layout,
                &regions,
            )
        };
    }

    fn copy_from_texture(&mut self, texture: &Texture, destination: &Allocation, region: TextureRegion) {
        let (regions, layout) = ([region.to_vulkan(texture, destination)], vk::ImageLayout::GENERAL);
        // SAFETY: a recording is open, and the region lies within both.
        unsafe {
            self.gpu.raw().cmd_copy_image_to_buffer(
                self.raw,
                VulkanImage::of(texture).raw,
                layout,
                Part::of(destination).buffer,
                &regions,
            )
        };
    }

    fn copy_textures(&mut self, from: (&Texture, [u64; 3]), to: (&Texture, [u64; 3]), size: [u64; 3]) {
        let (src_offset, extent, src_subresource) = from.0.spec.locate(from.1, size);
        let (dst_offset, _, dst_subresource) = to.0.spec.locate(to.1, size);
        let regions = [vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent }];
        let layout = vk::ImageLayout::GENERAL;
        // SAFETY: a recording is open, and commands are checked to lie within their images and not to overlap.
        unsafe {
            self.gpu.raw().cmd_copy_image(
                self.raw,
                VulkanImage::of(from.0).raw,
                layout,
                VulkanImage::of(to.0).raw,
                layout,
                &regions,
            )
        };
    }

    fn pass_memory(&mut self, imported: &Allocation, passage: Passage) {
        let barriers = [self.gpu.passing_barrier(imported, self.family, passage)];
        let (stages, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        // SAFETY: a recording is open.
        unsafe { self.gpu.raw().cmd_pipeline_barrier(self.raw, stages, stages, flags, &[], &barriers, &[]) };
    }

    fn pass_semaphore(&mut self, semaphore: &Semaphore, passage: Passage) {
        self.semaphores.push((semaphore.0.get::<BinarySemaphore>().raw, passage));
    }

    fn cut(&mut self) -> Result<()> {
        self.end()?;
        self.cuts.push(self.parts.len());
        self.begin_part()
    }

    fn begin_capture(&mut self) -> Result<()> {
        assert!(self.capture.is_none());
        let mut reusable = Reusable::new(self.gpu, self.family)?;
        self.exchange(&mut reusable);
        self.capture = Some(reusable);
        Ok(())
    }

    fn end_capture(&mut self) -> Result<Capture> {
        let mut reusable = self.capture.take().expect("a capture has begun");
        self.exchange(&mut reusable);
        Ok(Capture(Native::new(reusable.end()?)))
    }

    /// The commands are submitted as they are, where a driver might copy a secondary command buffer.
    fn replay(&mut self, capture: &Capture) -> Result<()> {
        self.end()?;
        self.parts.push(capture.0.get::<Reusable>().raw);
        self.begin_part()
    }

    fn timestamp_count(&self) -> u32 {
        self.timestamps
    }

    fn timestamp(&mut self) -> Result<usize> {
        assert!(self.timestamps < MAX_TIMESTAMPS);
        let device = self.gpu.raw();
        // SAFETY: a recording is open, and each query is reset in it before it is written.
        unsafe {
            if self.queries == vk::QueryPool::null() {
                let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
                self.queries = device.create_query_pool(&info.query_count(MAX_TIMESTAMPS), None)?;
            }
            if self.timestamps == 0 {
                device.cmd_reset_query_pool(self.raw, self.queries, 0, MAX_TIMESTAMPS);
            }
            device.cmd_write_timestamp(self.raw, vk::PipelineStageFlags::BOTTOM_OF_PIPE, self.queries, self.timestamps);
        }
        self.timestamps += 1;
        Ok(self.timestamps as usize - 1)
    }

    fn read_timestamps(&self) -> Result<Vec<u64>> {
        let mut ticks = vec![0u64; self.timestamps as usize];
        if !ticks.is_empty() {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: these queries were written, and `ticks` has room for each.
            unsafe { self.gpu.raw().get_query_pool_results(self.queries, 0, &mut ticks, flags) }?;
        }
        Ok(ticks)
    }
}
