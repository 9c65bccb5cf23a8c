//! Vulkan command buffers that are recorded once and run many times. wgpu-hal's own can be submitted only once.

use ash::vk;

use super::descriptors::SetPools;
use super::gpu::VulkanGpu;
use crate::Result;

/// It must outlive the submissions that run it.
pub struct Reusable {
    gpu: &'static VulkanGpu,
    pool: vk::CommandPool,
    pub raw: vk::CommandBuffer,
    pub sets: SetPools,
}

impl Reusable {
    /// Begins its recording.
    pub fn new(gpu: &'static VulkanGpu, family: u32) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        // SAFETY: the family is one of the device's.
        let pool = unsafe { gpu.raw().create_command_pool(&info, None) }?;
        let mut reusable = Reusable { gpu, pool, raw: vk::CommandBuffer::null(), sets: SetPools::default() };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let usage = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        // SAFETY: the pool and its one command buffer are new, and ours alone.
        unsafe {
            reusable.raw = gpu.raw().allocate_command_buffers(&info)?[0];
            gpu.raw().begin_command_buffer(reusable.raw, &usage)?;
        }
        Ok(reusable)
    }

    /// Ends its recording.
    pub fn end(self) -> Result<Self> {
        // SAFETY: the recording is open, and no encoder is diverted to it.
        unsafe { self.gpu.raw().end_command_buffer(self.raw) }?;
        Ok(self)
    }
}

impl Drop for Reusable {
    fn drop(&mut self) {
        // SAFETY: no submission uses it any more.
        self.gpu.destroy(|device| unsafe {
            device.destroy_command_pool(self.pool, None);
            self.sets.destroy(self.gpu);
        });
    }
}
