//! Memory, sub-allocated from large blocks. One Vulkan buffer spans each block, so allocating calls no driver.

use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::address_space::Claim;
use super::free_list::FreeList;
use super::{Gpu, Texture};
use crate::cl::*;
use crate::settings::Fault;
use crate::{Result, ensure};

/// Of the device address and the host pointer of every allocation that is not borrowed.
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
    /// As `Device`, and the host has nothing else at its addresses.
    Reserved,
    /// As `Device`, and the host has pages of its own at its addresses.
    Mirrored,
    /// As `Host`, and the host sees it at its device addresses.
    Coherent,
    /// The application's memory, or another device's coherent memory. It is borrowed, and never allocated.
    Borrowed,
}

impl Placement {
    /// The properties that it must have, and those that it had better have.
    fn properties(self) -> (vk::MemoryPropertyFlags, vk::MemoryPropertyFlags) {
        use vk::MemoryPropertyFlags as Flags;
        let mappable = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        match self {
            Placement::Device | Placement::Reserved | Placement::Mirrored => (Flags::DEVICE_LOCAL, Flags::empty()),
            Placement::Unified => (Flags::DEVICE_LOCAL | mappable | Flags::HOST_CACHED, Flags::empty()),
            Placement::Host | Placement::Coherent | Placement::Borrowed => (mappable, Flags::HOST_CACHED),
            Placement::Upload => (mappable, Flags::DEVICE_LOCAL),
        }
    }

    fn block_size(self) -> u64 {
        match self {
            Placement::Device | Placement::Reserved | Placement::Mirrored => 128 << 20,
            Placement::Unified => 64 << 20,
            Placement::Host | Placement::Coherent => 16 << 20,
            Placement::Upload => 4 << 20,
            Placement::Borrowed => 0,
        }
    }

    /// Whether it is the memory that the device reports as its own.
    fn is_global(self) -> bool {
        matches!(self, Placement::Device | Placement::Unified | Placement::Reserved | Placement::Mirrored)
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
    by_placement: [Mutex<Pool>; Placement::Borrowed as usize + 1],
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
    fn add(&mut self, block: Block) -> u64 {
        self.next_block += 1;
        self.blocks.insert(self.next_block, block);
        self.next_block
    }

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

pub(super) struct Block {
    gpu: &'static Gpu,
    /// Several only if the buffer is sparse, which one that the host maps never is.
    pub memories: Vec<vk::DeviceMemory>,
    pub memory_size: u64,
    memory_type: usize,
    pub buffer: vk::Buffer,
    /// Where the aligned part starts in the buffer; `size`, `address` and `mapping` are of that part.
    pub start: u64,
    pub size: u64,
    pub address: u64,
    mapping: Option<Mapping>,
    /// The host's addresses that go with it, given back after its memory.
    pub claims: Vec<Claim>,
}

/// Pages of the host to serve as a block's memory.
#[derive(Clone, Copy)]
pub(super) struct Import {
    pub address: u64,
    pub memory_types: u32,
}

impl Import {
    pub const KIND: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;
}

/// Where the process is out of address space, lavapipe reports success, and passes on what its failed `mmap` gave.
fn mapped(address: u64) -> Result<u64> {
    ensure!(![0, u64::MAX].contains(&address), CL_OUT_OF_HOST_MEMORY, "the process is out of address space");
    Ok(address)
}

impl Block {
    /// With room for at least `size` bytes.
    pub fn new(gpu: &'static Gpu, placement: Placement, size: u64) -> Result<Block> {
        if matches!(placement, Placement::Reserved | Placement::Mirrored | Placement::Coherent) {
            let mut block = gpu.shared_block(placement, size)?;
            // Its padding is not handed out, as a small allocation there would keep a large block alive.
            block.size = size;
            return Ok(block);
        }
        // Software drivers align their memory to less than OpenCL needs.
        let mut block = Block::bind(gpu, placement, size + ALIGNMENT, None)?;
        block.size = size;
        if placement != Placement::Device {
            // SAFETY: the memory is host-visible and not yet mapped.
            let base =
                unsafe { gpu.raw().map_memory(block.memories[0], 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()) }?;
            block.show_at(mapped(base.expose_provenance() as u64)? + block.start);
        }
        Ok(block)
    }

    /// A buffer of `bytes`, with its memory, not yet mapped.
    pub fn bind(gpu: &'static Gpu, placement: Placement, bytes: u64, import: Option<Import>) -> Result<Block> {
        let device = gpu.raw();
        let usage = vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST
            | vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER
            | vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER
            | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(Import::KIND);
        let is_sparse = bytes > gpu.capabilities.max_block_bytes;
        let is_unmapped = matches!(placement, Placement::Device | Placement::Reserved | Placement::Mirrored);
        ensure!(
            !is_sparse || (is_unmapped && gpu.capabilities.binds_sparsely),
            CL_OUT_OF_RESOURCES,
            "memory of this kind comes in at most {} bytes",
            gpu.capabilities.max_block_bytes
        );
        let flags = if is_sparse { vk::BufferCreateFlags::SPARSE_BINDING } else { vk::BufferCreateFlags::empty() };
        let info = vk::BufferCreateInfo::default().flags(flags).size(bytes).usage(usage);
        let info = if import.is_some() { info.push_next(&mut external) } else { info };
        // SAFETY: the size is not 0, and device addresses are enabled.
        let buffer = unsafe { device.create_buffer(&info, None) }?;
        // SAFETY: the buffer was just made on this device.
        let needs = unsafe { device.get_buffer_memory_requirements(buffer) };
        let (memories, mapping, claims) = Default::default();
        let mut block = Block {
            gpu,
            memories,
            memory_size: needs.size,
            memory_type: 0,
            buffer,
            start: 0,
            size: 0,
            address: 0,
            mapping,
            claims,
        };
        let allowed = import.map_or(u32::MAX, |import| if needs.size == bytes { import.memory_types } else { 0 });
        let index = memory_type(&gpu.capabilities.memory, placement, needs.memory_type_bits & allowed)
            .ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        block.memory_type = index;
        if is_sparse {
            gpu.bind_buffer_pieces(&mut block)?;
        } else {
            let memory = block.allocate(needs.size, import)?;
            // SAFETY: the memory meets the buffer's requirements.
            unsafe { device.bind_buffer_memory(buffer, memory, 0) }?;
        }
        // SAFETY: the buffer has its memory.
        let address =
            unsafe { device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer)) };
        block.address = mapped(address)?.next_multiple_of(ALIGNMENT);
        block.start = block.address - address;
        block.size = (bytes - block.start) / ALIGNMENT * ALIGNMENT;
        Ok(block)
    }

    /// Memory that goes with the block.
    pub fn allocate(&mut self, size: u64, import: Option<Import>) -> Result<vk::DeviceMemory> {
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut pages = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(Import::KIND);
        let mut info =
            vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(self.memory_type as u32);
        if let Some(import) = import {
            pages.p_host_pointer = import.address as _;
            info = info.push_next(&mut pages);
        }
        // SAFETY: the size is within the device's limit, and whoever made the import vouches for its pages.
        let memory = unsafe { self.gpu.raw().allocate_memory(&info.push_next(&mut flags), None) }?;
        self.memories.push(memory);
        Ok(memory)
    }

    /// Notes where the host sees the aligned part.
    pub fn show_at(&mut self, host_address: u64) {
        self.mapping = NonNull::new(std::ptr::with_exposed_provenance_mut(host_address as usize)).map(Mapping);
    }

    pub fn host_address(&self) -> Option<u64> {
        self.mapping.map(|mapping| mapping.0.addr().get() as u64)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: a block goes only once it has no allocation, and those outlive the commands that use them.
        self.gpu.destroy(|device| unsafe {
            device.destroy_buffer(self.buffer, None);
            self.memories.iter().for_each(|&memory| device.free_memory(memory, None));
        });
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
    /// The memory behind the buffer and its type, if textures may be bound to it.
    pub(super) memory: Option<(vk::DeviceMemory, usize)>,
    pub(super) texture: Option<Box<Texture>>,
}

impl Allocation {
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The pieces of its block, and their type.
    pub(super) fn memories(&self) -> (Vec<vk::DeviceMemory>, usize) {
        let pool = self.gpu.pools.by_placement[self.placement as usize].lock();
        (pool.blocks[&self.place.0].memories.clone(), pool.blocks[&self.place.0].memory_type)
    }

    /// Gives borrowed pages back before the allocation itself goes.
    ///
    /// # Safety
    /// No command may use the allocation any more.
    pub unsafe fn return_pages(&self) {
        assert_eq!(self.placement, Placement::Borrowed);
        self.gpu.pools.by_placement[Placement::Borrowed as usize].lock().blocks.remove(&self.place.0);
    }

    /// What it holds, if that is not plain bytes.
    pub fn texture(&self) -> Option<&Texture> {
        self.texture.as_deref()
    }

    /// Where the host sees it; `None` for memory that only the device reaches.
    pub fn host(&self) -> Option<NonNull<u8>> {
        self.mapping.map(|mapping| mapping.0)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.placement.is_global() {
            self.gpu.pools.buffer_bytes.fetch_sub(self.size, Relaxed);
        }
        let mut pool = self.gpu.pools.by_placement[self.placement as usize].lock();
        if self.placement == Placement::Borrowed || pool.blocks[&self.place.0].memories.len() > 1 {
            // It had the block to itself. Kept, that would be cut into parts that textures cannot be bound to.
            pool.blocks.remove(&self.place.0);
        } else if pool.free.give(self.place, self.size) == pool.blocks[&self.place.0].size {
            pool.empty.push_back(self.place.0);
            pool.trim(match self.placement {
                Placement::Device | Placement::Reserved | Placement::Mirrored => {
                    (self.gpu.capabilities.memory_bytes / 16).max(self.placement.block_size())
                }
                _ => 128 << 20,
            });
        }
    }
}

impl Gpu {
    pub fn allocate(&'static self, placement: Placement, size: u64) -> Result<Allocation> {
        let size = size.max(1).next_multiple_of(ALIGNMENT);
        let for_buffer = placement.is_global();
        if let Some(Fault::LimitMemory { bytes }) = crate::settings().fault
            && for_buffer
            && self.pools.buffer_bytes.load(Relaxed) + size > bytes
        {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY.into());
        }
        let mut pool = self.pools.by_placement[placement as usize].lock();
        let usual = placement.block_size().min(self.capabilities.max_block_bytes / 2);
        let (place, found) = loop {
            if let Some(taken) = pool.free.take(size) {
                break taken;
            }
            let block = Block::new(self, placement, size.max(usual)).or_else(|_| {
                pool.trim(0);
                // Waiting for another pool could deadlock with a thread that is here for that one.
                self.pools.by_placement.iter().filter_map(Mutex::try_lock).for_each(|mut other| other.trim(0));
                Block::new(self, placement, size)
            })?;
            let (size, number) = (block.size, pool.add(block));
            pool.free.give((number, 0), size);
        };
        if found == pool.blocks[&place.0].size {
            pool.empty.retain(|&number| number != place.0);
        }
        if for_buffer {
            self.pools.buffer_bytes.fetch_add(size, Relaxed);
        }
        Ok(self.part(&pool, placement, place, size))
    }

    /// A borrowed block, as one allocation.
    pub(super) fn adopt(&'static self, block: Block) -> Allocation {
        let mut pool = self.pools.by_placement[Placement::Borrowed as usize].lock();
        let (size, number) = (block.size, pool.add(block));
        self.part(&pool, Placement::Borrowed, (number, 0), size)
    }

    fn part(&'static self, pool: &Pool, placement: Placement, place: (u64, u64), size: u64) -> Allocation {
        let block = &pool.blocks[&place.0];
        // SAFETY: only ranges within the block are handed out.
        let mapping = block.mapping.map(|base| Mapping(unsafe { base.0.add(place.1 as usize) }));
        let (address, buffer, buffer_offset) = (block.address + place.1, block.buffer, block.start + place.1);
        let memory = match (placement, &block.memories[..]) {
            (Placement::Device | Placement::Unified, &[only]) => Some((only, block.memory_type)),
            _ => None,
        };
        Allocation { gpu: self, placement, place, size, address, mapping, buffer, buffer_offset, memory, texture: None }
    }
}
