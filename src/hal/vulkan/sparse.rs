//! Buffers and textures that one allocation cannot hold, bound piece by piece to several.

use ash::vk;

use super::gpu::VulkanGpu;
use super::memory::{Block, Part};
use crate::Result;
use crate::hal::Allocation;
use crate::hal::collisions::GRANULE;

/// Smaller pieces find room more easily, and drivers limit how many allocations there are.
const PIECE_BYTES: u64 = 1 << 30;

impl VulkanGpu {
    /// The pieces of a resource, still without their memory.
    fn pieces(&self, size: u64) -> impl Iterator<Item = vk::SparseMemoryBind> + use<> {
        let step = (PIECE_BYTES.min(self.details.max_block_bytes) / GRANULE).max(1) * GRANULE;
        let piece = move |offset| vk::SparseMemoryBind::default().resource_offset(offset).size(step.min(size - offset));
        (0..size).step_by(step as usize).map(piece)
    }

    /// Gives the block's buffer, which must be sparse, all of its memory.
    pub(super) fn bind_buffer_pieces(&self, block: &mut Block) -> Result<()> {
        let pieces = self.pieces(block.memory_size);
        let binds =
            pieces.map(|piece| Ok(piece.memory(block.allocate(piece.size, None)?))).collect::<Result<Vec<_>>>()?;
        let buffers = [vk::SparseBufferMemoryBindInfo::default().buffer(block.buffer).binds(&binds)];
        self.bind_sparsely(vk::BindSparseInfo::default().buffer_binds(&buffers))
    }

    /// Gives a sparse image the memory of an allocation that is too large for one piece, and at least as large as it.
    pub(super) fn bind_image_pieces(
        &self,
        image: vk::Image,
        needs: vk::MemoryRequirements,
        allocation: &Allocation,
    ) -> Result<()> {
        let (memories, memory_type) =
            Part::of(allocation).piece.read_block(|block| (block.memories.clone(), block.memory_type));
        if needs.memory_type_bits >> memory_type & 1 == 0 || !GRANULE.is_multiple_of(needs.alignment) {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY.into());
        }
        let binds: Vec<_> = self.pieces(needs.size).zip(memories).map(|(piece, memory)| piece.memory(memory)).collect();
        let images = [vk::SparseImageOpaqueMemoryBindInfo::default().image(image).binds(&binds)];
        self.bind_sparsely(vk::BindSparseInfo::default().image_opaque_binds(&images))
    }

    /// Returns once it is done, as later submissions are not ordered after it.
    fn bind_sparsely(&self, info: vk::BindSparseInfo) -> Result<()> {
        let device = self.raw();
        // SAFETY: the queue can bind and is locked, the pieces meet the resource's requirements, and the fence goes
        // only once it has been waited for or was never submitted.
        unsafe {
            let fence = device.create_fence(&vk::FenceCreateInfo::default(), None)?;
            let queue = self.lock_queue(self.details.queues.compute[0]);
            let submitted = device.queue_bind_sparse(*queue, &[info], fence);
            drop(queue);
            let bound = submitted.and_then(|()| device.wait_for_fences(&[fence], true, u64::MAX));
            device.destroy_fence(fence, None);
            Ok(bound?)
        }
    }
}
