//! Buffers that one allocation cannot hold, bound piece by piece to several.

use ash::vk;

use super::Gpu;
use super::memory::Block;
use crate::Result;

/// Smaller pieces find room more easily, and drivers limit how many allocations there are.
const PIECE_BYTES: u64 = 1 << 30;

impl Gpu {
    /// Gives the block's buffer, which must be sparse, all of its memory.
    pub(super) fn bind_pieces(&self, block: &mut Block, needs: vk::MemoryRequirements, memory_type: u32) -> Result<()> {
        let step = (PIECE_BYTES.min(self.capabilities.max_block_bytes) / needs.alignment).max(1) * needs.alignment;
        let mut binds = Vec::new();
        for offset in (0..needs.size).step_by(step as usize) {
            let size = step.min(needs.size - offset);
            let memory = block.allocate(size, memory_type, None)?;
            binds.push(vk::SparseMemoryBind::default().resource_offset(offset).size(size).memory(memory));
        }
        let buffers = [vk::SparseBufferMemoryBindInfo::default().buffer(block.buffer).binds(&binds)];
        let (device, info) = (self.raw(), [vk::BindSparseInfo::default().buffer_binds(&buffers)]);
        // SAFETY: the queue can bind and is locked, the pieces meet the buffer's requirements, and the fence goes only
        // once it has been waited for or was never submitted.
        unsafe {
            let fence = device.create_fence(&vk::FenceCreateInfo::default(), None)?;
            let queue = self.queue.lock();
            let submitted = device.queue_bind_sparse(queue.as_raw(), &info, fence);
            drop(queue);
            let bound = submitted.and_then(|()| device.wait_for_fences(&[fence], true, u64::MAX));
            device.destroy_fence(fence, None);
            Ok(bound?)
        }
    }
}
