//! Vulkan command buffers that are recorded once and run many times. The HAL's own can be submitted only once.

use ash::vk;

use super::descriptors::SetPools;
use super::{Encoder, Gpu};
use crate::Result;

/// It must outlive the submissions that run it.
pub struct Reusable {
    gpu: &'static Gpu,
    pool: vk::CommandPool,
    pub(super) raw: vk::CommandBuffer,
    sets: SetPools,
}

impl Reusable {
    /// Begins its recording.
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.device.queue_family_index());
        // SAFETY: the family is that of the device's queue.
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

impl Encoder {
    /// Sends the commands that follow to `target`, until this is called with it again.
    ///
    /// # Safety
    /// The second call must come before either of the two is ended or dropped.
    pub unsafe fn divert(&mut self, target: &mut Reusable) {
        std::mem::swap(&mut self.raw, &mut target.raw);
        std::mem::swap(&mut self.sets, &mut target.sets);
        self.bound = vk::Pipeline::null();
    }
}
