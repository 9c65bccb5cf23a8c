//! Blocks whose device addresses mean the same to the host.
//!
//! Vulkan chooses a block's device address, so the host must follow: it claims the same range of its own address
//! space. Where the process has that range already, `collisions` moves the device on to another.

use std::io::ErrorKind;
use std::ops::Range;
use std::sync::OnceLock;

use ash::{ext, khr, vk};
use parking_lot::Mutex;
use wgpu_hal::vulkan;

use super::addresses::HOST_ADDRESS_LIMIT;
use super::features::{Features, all};
use super::gpu::VulkanGpu;
use super::memory::{Block, Import};
use crate::Result;
use crate::hal::collisions::{self, Attempt, GRANULE, LARGE_SPACER, cannot_share};
use crate::hal::{ALIGNMENT, DeviceKind, Placement, Sharing};
use crate::os::address_space::{Backing, Claim, memory_file, page_size};

/// The extensions that this needs, each with the alignment that it asks for.
pub struct Tools {
    placed_maps: Option<(khr::map_memory2::Device, u64)>,
    imports: Option<(ext::external_memory_host::Device, u64)>,
    in_host_space: OnceLock<bool>,
    sharing: OnceLock<Sharing>,
    /// All spacers in host memory import these same pages, so they cost little and are kept for later blocks.
    spacer_pages: OnceLock<Option<Claim>>,
    host_spacers: Mutex<Vec<Block>>,
}

impl Tools {
    pub fn new(adapter: &vulkan::Adapter, features: &Features, device: &ash::Device) -> Self {
        let instance = adapter.shared_instance().raw_instance();
        let places =
            all([features.placed_maps.memory_map_placed]) && features.extensions.contains(&khr::map_memory2::NAME);
        let imports = features.extensions.contains(&ext::external_memory_host::NAME);
        let mut placed = vk::PhysicalDeviceMapMemoryPlacedPropertiesEXT::default();
        let mut imported = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
        let mut chain = vk::PhysicalDeviceProperties2::default();
        if places {
            chain = chain.push_next(&mut placed);
        }
        if imports {
            chain = chain.push_next(&mut imported);
        }
        // SAFETY: the chain holds only structures of extensions that the device offers.
        unsafe { instance.get_physical_device_properties2(adapter.raw_physical_device(), &mut chain) };
        let [placed, imported] = [placed.min_placed_memory_map_alignment, imported.min_imported_host_pointer_alignment];
        Tools {
            placed_maps: places.then(|| (khr::map_memory2::Device::new(instance, device), placed.max(page_size()))),
            imports: imports.then(|| (ext::external_memory_host::Device::new(instance, device), imported.max(1))),
            in_host_space: OnceLock::new(),
            sharing: OnceLock::new(),
            spacer_pages: OnceLock::new(),
            host_spacers: Mutex::default(),
        }
    }
}

impl Block {
    /// Of its whole memory.
    fn addresses(&self) -> Range<u64> {
        self.address - self.start..self.address - self.start + self.memory_size
    }

    /// `None` where the process has any of the addresses already.
    fn claim(&self, backing: Backing) -> Result<Option<Claim>> {
        match Claim::at(self.addresses(), backing) {
            Ok(claim) => Ok(Some(claim)),
            Err(error) if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::PermissionDenied) => {
                log::debug!("the process has memory in {:#x?}", self.addresses());
                Ok(None)
            }
            Err(error) => Err(cannot_share(error)),
        }
    }

    /// Keeps the claim for as long as it lives.
    fn with_claim(mut self, backing: Backing) -> Result<Attempt<Block>> {
        let Some(claim) = self.claim(backing)? else { return Ok(Attempt::Collided(self)) };
        self.claims.push(claim);
        Ok(Attempt::Made(self))
    }
}

pub fn sharing(gpu: &'static VulkanGpu) -> Sharing {
    *gpu.tools.sharing.get_or_init(|| {
        let works = |placement| {
            let block = gpu.shared_block(placement, 1);
            block.inspect_err(|error| log::info!("no {placement:?} memory: {}", error.reason)).is_ok()
        };
        let (mirrors, coherent) = (works(Placement::Mirrored), works(Placement::Coherent));
        Sharing { in_host_space: gpu.is_in_host_space(), mirrors, coherent }
    })
}

impl VulkanGpu {
    fn is_in_host_space(&'static self) -> bool {
        *self.tools.in_host_space.get_or_init(|| {
            let is_mapped_at_address = |block: Block| block.host_address == Some(block.address);
            self.profile.kind == DeviceKind::Cpu
                && Block::new(self, Placement::Host, ALIGNMENT).is_ok_and(is_mapped_at_address)
        })
    }

    /// Only a software driver aligns its memory so little that the start of a block is lost.
    fn aligns_loosely(&self) -> bool {
        self.profile.kind == DeviceKind::Cpu
    }

    /// A block of at least `size` bytes, for one of the placements that are shared with the host.
    pub(super) fn shared_block(&'static self, placement: Placement, size: u64) -> Result<Block> {
        let size = (size + if self.aligns_loosely() { ALIGNMENT } else { 0 }).next_multiple_of(GRANULE);
        let patiently = |attempt: &dyn Fn() -> Result<Attempt<Block>>| {
            let (block, spacers) = collisions::avoid(attempt, |size| self.spacer(placement, size))?;
            if placement == Placement::Coherent {
                self.tools.host_spacers.lock().extend(spacers);
            }
            Ok(block)
        };
        if placement != Placement::Coherent {
            return patiently(&|| self.device_block(placement, size));
        }
        let mut ways = [Self::placed_block, Self::imported_block, Self::reimported_block];
        if !self.details.caches_host_memory {
            ways.rotate_left(1);
        }
        let [first, others @ ..] = ways.map(|way| move || patiently(&|| way(self, size)));
        let mut block = others.into_iter().fold(first(), |made, other| {
            made.inspect_err(|error| log::debug!("trying another way to share memory: {}", error.reason))
                .or_else(|_| other())
        })?;
        block.host_address = Some(block.address);
        Ok(block)
    }

    /// A block that only takes up addresses, if the process uses any of them. It lies in the same kind of memory as the
    /// placement, since NVIDIA gives host memory and its own memory separate ranges.
    fn spacer(&'static self, placement: Placement, size: u64) -> Option<Block> {
        let block = if placement == Placement::Coherent {
            let pages = self.tools.spacer_pages.get_or_init(|| Claim::anywhere(LARGE_SPACER, Backing::Zeros).ok());
            let start = pages.as_ref()?.start();
            // SAFETY: no spacer is larger than the claim, which lasts as long as the device.
            unsafe { self.import(start..start + size) }.ok().filter(|block| block.addresses().start != start)?
        } else {
            Block::bind(self, Placement::Device, size, None).ok()?
        };
        block.claim(Backing::Nothing).is_ok_and(|claim| claim.is_none()).then_some(block)
    }

    fn device_block(&'static self, placement: Placement, size: u64) -> Result<Attempt<Block>> {
        let block = Block::bind(self, placement, size, None)?;
        if block.start > 0 && !self.aligns_loosely() {
            return Err(cannot_share("they are not aligned"));
        }
        let is_out_of_reach = placement == Placement::Reserved && block.addresses().start >= HOST_ADDRESS_LIMIT;
        if is_out_of_reach || self.is_in_host_space() {
            return Ok(Attempt::Made(block));
        }
        block.with_claim(if placement == Placement::Mirrored { Backing::Zeros } else { Backing::Nothing })
    }

    /// The driver's own host memory, which it maps where it is told to.
    fn placed_block(&'static self, size: u64) -> Result<Attempt<Block>> {
        let (functions, alignment) = self.tools.placed_maps.as_ref().ok_or_else(|| cannot_share("no placed maps"))?;
        let block = Block::bind(self, Placement::Coherent, size, None)?;
        let addresses = block.addresses();
        if !(addresses.start | addresses.end).is_multiple_of(*alignment) {
            return Err(cannot_share("they are not aligned for a placed map"));
        }
        let Some(claim) = block.claim(Backing::Nothing)? else { return Ok(Attempt::Collided(block)) };
        let mut place = vk::MemoryMapPlacedInfoEXT::default().placed_address(addresses.start as _);
        let info = vk::MemoryMapInfoKHR::default().memory(block.memories[0]).size(vk::WHOLE_SIZE);
        let (info, mut start) =
            (info.flags(vk::MemoryMapFlags::PLACED_EXT).push_next(&mut place), std::ptr::null_mut());
        // SAFETY: the memory is host-visible and not yet mapped, and what its mapping replaces is our own claim.
        let status = unsafe { (functions.fp().map_memory2_khr)(functions.device(), &info, &mut start) };
        // Even a driver that failed may have unmapped the range, after which another thread could have taken it.
        claim.hand_over();
        status.result()?;
        if start.addr() as u64 != addresses.start {
            return Err(cannot_share("the driver mapped the memory elsewhere"));
        }
        Ok(Attempt::Made(block))
    }

    /// A file in memory, mapped once for the driver to import, and again at the address that the driver gives it.
    fn imported_block(&'static self, size: u64) -> Result<Attempt<Block>> {
        let file = memory_file(size).map_err(cannot_share)?;
        let first = Claim::anywhere(size, Backing::File(&file)).map_err(cannot_share)?;
        let start = first.start();
        // SAFETY: the block keeps the claim until it has freed its memory.
        let mut block = unsafe { self.import(start..start + size) }?;
        block.claims.push(first);
        match block.addresses().start {
            address if address == start => Ok(Attempt::Made(block)),
            address if address.is_multiple_of(page_size()) => block.with_claim(Backing::File(&file)),
            _ => Err(cannot_share("they do not start on a page")),
        }
    }

    /// Ordinary pages of the process as a block. The host reads them quickly, even where it cannot cache the driver's.
    pub(super) fn own_pages(&'static self, size: u64) -> Result<Block> {
        let size = size.next_multiple_of(page_size());
        self.import_claim(Claim::anywhere(size, Backing::Zeros).map_err(cannot_share)?, size)
    }

    /// `size` is the claim's.
    fn import_claim(&'static self, claim: Claim, size: u64) -> Result<Block> {
        // SAFETY: the block keeps the claim until it has freed its memory.
        let mut block = unsafe { self.import(claim.start()..claim.start() + size) }?;
        block.host_address = Some(claim.start() + block.start);
        block.claims.push(claim);
        Ok(block)
    }

    /// amdgpu imports only private pages, which cannot be mapped twice. So a first import finds the address that the
    /// driver gives out next, and the pages for the second are made there.
    fn reimported_block(&'static self, size: u64) -> Result<Attempt<Block>> {
        let scout = self.own_pages(size)?;
        let Some(claim) = scout.claim(Backing::Zeros)? else { return Ok(Attempt::Collided(scout)) };
        drop(scout);
        let (start, block) = (claim.start(), self.import_claim(claim, size)?);
        Ok(if block.addresses().start == start { Attempt::Made(block) } else { Attempt::Collided(block) })
    }

    /// # Safety
    /// The pages must be mapped, and stay so while the device uses the block.
    unsafe fn import(&'static self, pages: Range<u64>) -> Result<Block> {
        let (functions, alignment) = self.tools.imports.as_ref().ok_or_else(|| cannot_share("no host imports"))?;
        if !(pages.start | pages.end).is_multiple_of(*alignment) {
            return Err(cannot_share("the host's pages are too small to import"));
        }
        let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
        let query = functions.fp().get_memory_host_pointer_properties_ext;
        // SAFETY: the extension is enabled, and the pointer is to aligned, mapped pages.
        unsafe { query(functions.device(), Import::PAGES, pages.start as _, &mut properties) }.result()?;
        let import = Import::Pages { address: pages.start, memory_types: properties.memory_type_bits };
        Block::bind(self, Placement::Coherent, pages.end - pages.start, Some(import))
    }

    /// Memory of the host, at whatever address the device gives it.
    ///
    /// # Safety
    /// The memory must stay mapped for as long as commands use the block.
    pub unsafe fn block_over(&'static self, start: u64, size: u64) -> Result<Block> {
        let skipped = start % page_size();
        // SAFETY: the caller's promise covers the whole of each page that it touches.
        let mut block = unsafe { self.import(start - skipped..(start + size).next_multiple_of(page_size())) }?;
        (block.address, block.start, block.size) = (block.addresses().start + skipped, skipped, size);
        block.host_address = Some(start);
        Ok(block)
    }
}
