//! Blocks of memory. One Vulkan buffer spans each.

use std::os::fd::BorrowedFd;

use ash::vk;

use super::addresses;
use super::gpu::VulkanGpu;
use crate::cl::*;
use crate::hal::pool::{Piece, Pooled};
use crate::hal::{ALIGNMENT, Allocation, Native, Placement};
use crate::os::address_space::Claim;
use crate::os::files::give_duplicate;
use crate::{Result, ensure};

/// The properties that such memory must have, and those that it had better have.
fn properties(placement: Placement) -> (vk::MemoryPropertyFlags, vk::MemoryPropertyFlags) {
    use vk::MemoryPropertyFlags as Flags;
    let mappable = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    match placement {
        Placement::Device | Placement::Reserved | Placement::Mirrored => (Flags::DEVICE_LOCAL, Flags::empty()),
        Placement::Unified | Placement::Host | Placement::Coherent | Placement::Borrowed => {
            (mappable, Flags::HOST_CACHED)
        }
        Placement::Upload => (mappable, Flags::DEVICE_LOCAL),
    }
}

/// The best of the `allowed` memory types. Vulkan lists plainer and faster types first.
pub fn memory_type(memory: &vk::PhysicalDeviceMemoryProperties, placement: Placement, allowed: u32) -> Option<usize> {
    let (needed, wanted) = properties(placement);
    let with = |flags| {
        let mut types = memory.memory_types_as_slice().iter().enumerate();
        types.position(|(index, kind)| allowed >> index & 1 == 1 && kind.property_flags.contains(flags))
    };
    let own = (placement == Placement::Unified).then(|| with(needed | wanted | vk::MemoryPropertyFlags::DEVICE_LOCAL));
    own.flatten().or_else(|| with(needed | wanted)).or_else(|| with(needed))
}

pub fn caches_host_memory(memory: &vk::PhysicalDeviceMemoryProperties) -> bool {
    let (needed, cached) = properties(Placement::Host);
    memory.memory_types_as_slice().iter().any(|kind| kind.property_flags.contains(needed | cached))
}

pub struct Block {
    gpu: &'static VulkanGpu,
    /// Several only if the buffer is sparse, which one that the host maps never is.
    pub memories: Vec<vk::DeviceMemory>,
    pub memory_size: u64,
    pub memory_type: usize,
    pub buffer: vk::Buffer,
    /// Where the aligned part starts in the buffer; `size`, `address` and `host_address` are of that part.
    pub start: u64,
    pub size: u64,
    pub address: u64,
    pub host_address: Option<u64>,
    /// The host's addresses that go with it, given back after its memory.
    pub claims: Vec<Claim>,
}

/// Memory of others to serve as a block's.
#[derive(Clone, Copy)]
pub(super) enum Import<'a> {
    Pages { address: u64, memory_types: u32 },
    File { file: BorrowedFd<'a>, kind: vk::ExternalMemoryHandleTypeFlags, memory_type: usize },
}

impl Import<'_> {
    pub const PAGES: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

    fn kind(self) -> vk::ExternalMemoryHandleTypeFlags {
        if let Import::File { kind, .. } = self { kind } else { Self::PAGES }
    }
}

/// Of every block's buffer.
pub const USAGE: vk::BufferUsageFlags = {
    use vk::BufferUsageFlags as Usage;
    Usage::from_raw(
        Usage::TRANSFER_SRC.as_raw()
            | Usage::TRANSFER_DST.as_raw()
            | Usage::STORAGE_BUFFER.as_raw()
            | Usage::UNIFORM_TEXEL_BUFFER.as_raw()
            | Usage::STORAGE_TEXEL_BUFFER.as_raw()
            | Usage::SHADER_DEVICE_ADDRESS.as_raw(),
    )
};

/// Where the process is out of address space, lavapipe reports success, and passes on what its failed `mmap` gave.
fn mapped(address: u64) -> Result<u64> {
    ensure!(![0, u64::MAX].contains(&address), CL_OUT_OF_HOST_MEMORY, "the process is out of address space");
    Ok(address)
}

impl Block {
    /// With room for at least `size` bytes.
    pub fn new(gpu: &'static VulkanGpu, placement: Placement, size: u64) -> Result<Block> {
        if matches!(placement, Placement::Reserved | Placement::Mirrored | Placement::Coherent) {
            let mut block = gpu.shared_block(placement, size)?;
            // Its padding is not handed out, as a small allocation there would keep a large block alive.
            block.size = size;
            return Ok(block);
        }
        let is_read_by_host = matches!(placement, Placement::Unified | Placement::Host);
        if is_read_by_host
            && !gpu.details.caches_host_memory
            && let Ok(mut block) = gpu.own_pages(size)
        {
            block.size = size;
            return Ok(block);
        }
        // Software drivers align their memory to less than OpenCL needs.
        let bind = |placement| Block::bind(gpu, placement, size + ALIGNMENT, None);
        // Of an APU's memory, only a part is cached for the host.
        let mut block = bind(placement)
            .or_else(|error| if placement == Placement::Unified { bind(Placement::Upload) } else { Err(error) })?;
        block.size = size;
        if placement != Placement::Device {
            // SAFETY: the memory is host-visible and not yet mapped.
            let base =
                unsafe { gpu.raw().map_memory(block.memories[0], 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()) }?;
            block.host_address = Some(mapped(base.expose_provenance() as u64)? + block.start);
        }
        Ok(block)
    }

    /// A buffer of `bytes`, with its memory, not yet mapped.
    pub fn bind(gpu: &'static VulkanGpu, placement: Placement, bytes: u64, import: Option<Import>) -> Result<Block> {
        let device = gpu.raw();
        let mut external =
            vk::ExternalMemoryBufferCreateInfo::default().handle_types(import.map(Import::kind).unwrap_or_default());
        let is_sparse = bytes > gpu.details.max_block_bytes;
        let is_unmapped = matches!(placement, Placement::Device | Placement::Reserved | Placement::Mirrored);
        ensure!(
            !is_sparse || (is_unmapped && gpu.details.binds_sparsely),
            CL_OUT_OF_RESOURCES,
            "memory of this kind comes in at most {} bytes",
            gpu.details.max_block_bytes
        );
        let flags = if is_sparse { vk::BufferCreateFlags::SPARSE_BINDING } else { vk::BufferCreateFlags::empty() };
        let info = vk::BufferCreateInfo::default().flags(flags).size(bytes).usage(USAGE);
        let info = match &gpu.family_numbers[..] {
            [_] => info,
            families => info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(families),
        };
        let info = if import.is_some() { info.push_next(&mut external) } else { info };
        // SAFETY: the size is not 0, and device addresses are enabled.
        let buffer = unsafe { device.create_buffer(&info, None) }?;
        // SAFETY: the buffer was just made on this device.
        let needs = unsafe { device.get_buffer_memory_requirements(buffer) };
        let (memories, host_address, claims) = Default::default();
        let mut block = Block {
            gpu,
            memories,
            memory_size: needs.size,
            memory_type: 0,
            buffer,
            start: 0,
            size: 0,
            address: 0,
            host_address,
            claims,
        };
        let best = |allowed| memory_type(&gpu.details.memory, placement, needs.memory_type_bits & allowed);
        let index = match import {
            None => best(u32::MAX),
            Some(Import::Pages { memory_types, .. }) => best(memory_types).filter(|_| needs.size == bytes),
            Some(Import::File { memory_type, .. }) => {
                Some(memory_type).filter(|index| needs.memory_type_bits >> index & 1 == 1)
            }
        };
        let index = index.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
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
        let address = addresses::pointer_to(gpu.profile, mapped(address)?);
        block.address = address.next_multiple_of(ALIGNMENT);
        block.start = block.address - address;
        block.size = bytes.saturating_sub(block.start) / ALIGNMENT * ALIGNMENT;
        Ok(block)
    }

    /// Memory that goes with the block.
    pub fn allocate(&mut self, size: u64, import: Option<Import>) -> Result<vk::DeviceMemory> {
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(self.memory_type as u32);
        let info = info.push_next(&mut flags);
        // SAFETY: the size is within the device's limit, and whoever made the import vouches for its memory.
        let allocate = |info: vk::MemoryAllocateInfo| unsafe { self.gpu.raw().allocate_memory(&info, None) };
        let memory = match import {
            None => allocate(info)?,
            Some(Import::Pages { address, .. }) => {
                let pages = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(Import::PAGES);
                allocate(info.push_next(&mut pages.host_pointer(address as _)))?
            }
            Some(Import::File { file, kind, .. }) => give_duplicate(file, |raw| {
                allocate(info.push_next(&mut vk::ImportMemoryFdInfoKHR::default().handle_type(kind).fd(raw)))
            })?,
        };
        self.memories.push(memory);
        Ok(memory)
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

impl Pooled for Block {
    fn size(&self) -> u64 {
        self.size
    }

    /// Textures cannot be bound to the parts of a sparse block.
    fn is_reusable(&self) -> bool {
        self.memories.len() == 1
    }
}

/// What stands behind an allocation.
pub struct Part {
    pub piece: Piece<Block>,
    pub buffer: vk::Buffer,
    pub buffer_offset: u64,
    /// The memory behind the buffer and its type, if textures may be bound to it.
    pub memory: Option<(vk::DeviceMemory, usize)>,
}

impl Part {
    pub fn of(allocation: &Allocation) -> &Part {
        allocation.native.get()
    }
}

pub fn allocation(piece: Piece<Block>) -> Allocation {
    let (offset, size) = (piece.offset(), piece.size);
    let (address, host_address, buffer, buffer_offset, memory) = piece.read_block(|block| {
        let memory = match (piece.placement, &block.memories[..]) {
            // Textures cannot be bound to pages of our own.
            (Placement::Device | Placement::Unified, &[only]) if block.claims.is_empty() => {
                Some((only, block.memory_type))
            }
            _ => None,
        };
        let host_address = block.host_address.map(|start| start + offset);
        (block.address + offset, host_address, block.buffer, block.start + offset, memory)
    });
    let native = Native::new(Part { piece, buffer, buffer_offset, memory });
    Allocation::new(address, size, host_address, native)
}
