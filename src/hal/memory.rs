//! Memory, sub-allocated from large blocks. One Vulkan buffer spans each block, so allocating calls no driver.

use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Gpu;
use super::free_list::FreeList;
use crate::Result;
use crate::settings::Fault;

/// Of every allocation's device address and host pointer.
pub const ALIGNMENT: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The device's own memory, which the host cannot reach.
    Device,
    /// The device's own memory, which is also the host's.
    Unified,
    /// The host's memory, which the device reaches over the bus.
    Host,
    /// As near the device as the host can write to. Slow for the host to read.
    Upload,
}

impl Placement {
    /// The properties that it must have, and those that it had better have.
    fn properties(self) -> (vk::MemoryPropertyFlags, vk::MemoryPropertyFlags) {
        use vk::MemoryPropertyFlags as Flags;
        let mappable = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        match self {
            Placement::Device => (Flags::DEVICE_LOCAL, Flags::empty()),
            Placement::Unified => (Flags::DEVICE_LOCAL | mappable | Flags::HOST_CACHED, Flags::empty()),
            Placement::Host => (mappable, Flags::HOST_CACHED),
            Placement::Upload => (mappable, Flags::DEVICE_LOCAL),
        }
    }

    fn block_size(self) -> u64 {
        match self {
            Placement::Device => 128 << 20,
            Placement::Unified => 64 << 20,
            Placement::Host => 16 << 20,
            Placement::Upload => 4 << 20,
        }
    }
}

/// The best of the `allowed` memory types. Vulkan lists plainer and faster types first.
pub fn memory_type(memory: &vk::PhysicalDeviceMemoryProperties, placement: Placement, allowed: u32) -> Option<usize> {
    let (needed, wanted) = placement.properties();
    let with = |flags| {
        let mut types = memory.memory_types_as_slice().iter().enumerate();
        types.position(|(index, kind)| allowed >> index & 1 == 1 && kind.property_flags.contains(flags))
    };
    with(needed | wanted).or_else(|| with(needed))
}

#[derive(Default)]
pub struct Pools {
    by_placement: [Mutex<Pool>; 4],
    /// The bytes allocated for buffers, which an injected fault limits.
    buffer_bytes: AtomicU64,
}

#[derive(Default)]
struct Pool {
    blocks: FxHashMap<u64, Block>,
    next_block: u64,
    free: FreeList,
    /// Blocks kept for reuse, the longest unused first.
    empty: VecDeque<u64>,
}

impl Pool {
    fn trim(&mut self, kept_bytes: u64) {
        let mut bytes: u64 = self.empty.iter().map(|number| self.blocks[number].size).sum();
        while bytes > kept_bytes
            && let Some(number) = self.empty.pop_front()
        {
            bytes -= self.free.remove((number, 0));
            self.blocks.remove(&number);
        }
    }
}

#[derive(Clone, Copy)]
struct Mapping(NonNull<u8>);

// SAFETY: it is only an address; those who go through it order their accesses.
unsafe impl Send for Mapping {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapping {}

struct Block {
    gpu: &'static Gpu,
    memory: vk::DeviceMemory,
    buffer: vk::Buffer,
    /// Where the aligned part starts in the buffer; `size`, `address` and `mapping` are of that part.
    start: u64,
    size: u64,
    address: u64,
    mapping: Option<Mapping>,
}

impl Block {
    fn new(gpu: &'static Gpu, placement: Placement, size: u64) -> Result<Block> {
        let device = gpu.raw();
        let usage = vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST
            | vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER
            | vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER
            | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        // Software drivers align their memory to less than OpenCL needs.
        let padded = size + ALIGNMENT;
        // SAFETY: the size is not 0, and device addresses are enabled.
        let buffer = unsafe { device.create_buffer(&vk::BufferCreateInfo::default().size(padded).usage(usage), None) }?;
        let memory = vk::DeviceMemory::null();
        let mut block = Block { gpu, memory, buffer, start: 0, size, address: 0, mapping: None };
        // SAFETY: the buffer was just made on this device.
        let needs = unsafe { device.get_buffer_memory_requirements(buffer) };
        let index = memory_type(&gpu.capabilities.memory, placement, needs.memory_type_bits)
            .ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index as u32);
        // SAFETY: the memory meets the buffer's requirements, and is bound before the address is asked for.
        let address = unsafe {
            block.memory = device.allocate_memory(&info.push_next(&mut flags), None)?;
            device.bind_buffer_memory(buffer, block.memory, 0)?;
            device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer))
        };
        block.address = address.next_multiple_of(ALIGNMENT);
        block.start = block.address - address;
        if placement != Placement::Device {
            // SAFETY: the memory is host-visible and not yet mapped, and `start` lies within the padding.
            let pointer = unsafe {
                let base = device.map_memory(block.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?;
                base.cast::<u8>().add(block.start as usize)
            };
            block.mapping = NonNull::new(pointer).map(Mapping);
        }
        Ok(block)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: a block goes only once it has no allocation, and those outlive the commands that use them.
        unsafe {
            self.gpu.raw().destroy_buffer(self.buffer, None);
            self.gpu.raw().free_memory(self.memory, None);
        }
    }
}

/// A range of memory, freed when dropped. It must outlive the commands that use it.
pub struct Allocation {
    gpu: &'static Gpu,
    placement: Placement,
    place: (u64, u64),
    size: u64,
    address: u64,
    mapping: Option<Mapping>,
    pub(super) buffer: vk::Buffer,
    pub(super) buffer_offset: u64,
}

impl Allocation {
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Where the host sees it; `None` for [`Placement::Device`].
    pub fn host(&self) -> Option<NonNull<u8>> {
        self.mapping.map(|mapping| mapping.0)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if matches!(self.placement, Placement::Device | Placement::Unified) {
            self.gpu.pools.buffer_bytes.fetch_sub(self.size, Relaxed);
        }
        let mut pool = self.gpu.pools.by_placement[self.placement as usize].lock();
        if pool.free.give(self.place, self.size) == pool.blocks[&self.place.0].size {
            pool.empty.push_back(self.place.0);
            pool.trim(match self.placement {
                Placement::Device => (self.gpu.capabilities.memory_bytes / 16).max(self.placement.block_size()),
                _ => 128 << 20,
            });
        }
    }
}

impl Gpu {
    pub fn allocate(&'static self, placement: Placement, size: u64) -> Result<Allocation> {
        let size = size.max(1).next_multiple_of(ALIGNMENT);
        let for_buffer = matches!(placement, Placement::Device | Placement::Unified);
        if let Some(Fault::LimitMemory { bytes }) = crate::settings().fault
            && for_buffer
            && self.pools.buffer_bytes.load(Relaxed) + size > bytes
        {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY.into());
        }
        let mut pool = self.pools.by_placement[placement as usize].lock();
        let (place, found) = loop {
            if let Some(taken) = pool.free.take(size) {
                break taken;
            }
            let block = Block::new(self, placement, size.max(placement.block_size())).or_else(|_| {
                pool.trim(0);
                Block::new(self, placement, size)
            })?;
            let number = pool.next_block;
            pool.next_block += 1;
            pool.free.give((number, 0), block.size);
            pool.blocks.insert(number, block);
        };
        if found == pool.blocks[&place.0].size {
            pool.empty.retain(|&number| number != place.0);
        }
        if for_buffer {
            self.pools.buffer_bytes.fetch_add(size, Relaxed);
        }
        let block = &pool.blocks[&place.0];
        // SAFETY: the free list hands out only ranges within the block.
        let mapping = block.mapping.map(|base| Mapping(unsafe { base.0.add(place.1 as usize) }));
        let (address, buffer, buffer_offset) = (block.address + place.1, block.buffer, block.start + place.1);
        Ok(Allocation { gpu: self, placement, place, size, address, mapping, buffer, buffer_offset })
    }
}
