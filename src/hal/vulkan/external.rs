//! Memory and semaphores by file descriptor.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use ash::vk::{ExternalMemoryHandleTypeFlags as MemoryKind, ExternalSemaphoreHandleTypeFlags as SemaphoreKind};
use ash::{ext, khr, vk};
use wgpu_hal::vulkan;

use super::features::Features;
use super::gpu::VulkanGpu;
use super::memory::{self, Block, Import, Part, USAGE};
use crate::cl::*;
use crate::hal::{
    Allocation, BASE_ALIGNMENT, Exchange, ExternalSupport, MemoryHandle, Native, Passage, Placement, Semaphore,
};
use crate::os::files::{FileKind, give_duplicate};
use crate::{Result, ensure};

fn memory_kind(handle: MemoryHandle) -> MemoryKind {
    match handle {
        MemoryHandle::Opaque => MemoryKind::OPAQUE_FD,
        MemoryHandle::DmaBuf => MemoryKind::DMA_BUF_EXT,
    }
}

pub fn support(adapter: &vulkan::Adapter, features: &Features) -> ExternalSupport {
    let imports = |&(handle, extension): &(_, _)| {
        let info = vk::PhysicalDeviceExternalBufferInfo::default().usage(USAGE).handle_type(memory_kind(handle));
        let (instance, mut found) = (adapter.shared_instance().raw_instance(), Default::default());
        features.extensions.contains(&extension) && {
            // SAFETY: the physical device came from this instance, and has the handle's extension.
            unsafe {
                instance.get_physical_device_external_buffer_properties(
                    adapter.raw_physical_device(),
                    &info,
                    &mut found,
                )
            };
            found
                .external_memory_properties
                .external_memory_features
                .contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE)
        }
    };
    let kinds = [
        (MemoryHandle::Opaque, khr::external_memory_fd::NAME),
        (MemoryHandle::DmaBuf, ext::external_memory_dma_buf::NAME),
    ];
    let opaque = semaphore_features(adapter, features, SemaphoreKind::OPAQUE_FD);
    ExternalSupport {
        memory: kinds.into_iter().filter(imports).map(|(handle, _)| handle).collect(),
        imports_semaphores: opaque.contains(vk::ExternalSemaphoreFeatureFlags::IMPORTABLE),
        makes_semaphores: opaque.contains(vk::ExternalSemaphoreFeatureFlags::EXPORTABLE),
    }
}

pub fn makes_sync_files(adapter: &vulkan::Adapter, features: &Features) -> bool {
    semaphore_features(adapter, features, SemaphoreKind::SYNC_FD)
        .contains(vk::ExternalSemaphoreFeatureFlags::EXPORTABLE)
}

fn semaphore_features(
    adapter: &vulkan::Adapter,
    features: &Features,
    kind: SemaphoreKind,
) -> vk::ExternalSemaphoreFeatureFlags {
    let mut found = vk::ExternalSemaphoreProperties::default();
    if features.extensions.contains(&khr::external_semaphore_fd::NAME) {
        let info = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(kind);
        let instance = adapter.shared_instance().raw_instance();
        // SAFETY: the physical device came from this instance.
        unsafe {
            instance.get_physical_device_external_semaphore_properties(adapter.raw_physical_device(), &info, &mut found)
        };
    }
    found.external_semaphore_features
}

pub struct BinarySemaphore {
    gpu: &'static VulkanGpu,
    pub raw: vk::Semaphore,
    exported_as: SemaphoreKind,
}

impl BinarySemaphore {
    pub fn new(gpu: &'static VulkanGpu, exported_as: SemaphoreKind) -> Result<Self> {
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(exported_as);
        // SAFETY: the caller has seen that the device exports this kind, if it is one.
        let raw =
            unsafe { gpu.raw().create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut export), None) }?;
        Ok(BinarySemaphore { gpu, raw, exported_as })
    }

    fn functions(&self) -> khr::external_semaphore_fd::Device {
        khr::external_semaphore_fd::Device::new(self.gpu.device().shared_instance().raw_instance(), self.gpu.raw())
    }

    /// `None` stands for a sync file that is signalled already.
    ///
    /// # Safety
    /// For a sync file, a signal must have been submitted since the last export.
    pub unsafe fn export(&self) -> Result<Option<OwnedFd>> {
        let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(self.raw).handle_type(self.exported_as);
        // SAFETY: it was made to be exported so, and the descriptor is the caller's.
        unsafe {
            Ok(Some(self.functions().get_semaphore_fd(&info)?)
                .filter(|&raw| raw >= 0)
                .map(|raw| OwnedFd::from_raw_fd(raw)))
        }
    }
}

impl Drop for BinarySemaphore {
    fn drop(&mut self) {
        // SAFETY: no command uses it any more.
        self.gpu.destroy(|device| unsafe { device.destroy_semaphore(self.raw, None) });
    }
}

impl VulkanGpu {
    fn memory_files(&self) -> khr::external_memory_fd::Device {
        khr::external_memory_fd::Device::new(self.device().shared_instance().raw_instance(), self.raw())
    }

    /// An opaque descriptor does not tell its type of memory, so the device's own is tried first, or last where a
    /// refusal of that does harm.
    fn likely_memory_types(&self, kind: MemoryKind, file: BorrowedFd) -> Result<Vec<usize>> {
        let mut properties = vk::MemoryFdPropertiesKHR::default().memory_type_bits(u32::MAX);
        if kind != MemoryKind::OPAQUE_FD {
            // SAFETY: the extension is enabled, and the driver checks the descriptor.
            unsafe { self.memory_files().get_memory_fd_properties(kind, file.as_raw_fd(), &mut properties) }?;
        }
        let types = self.details.memory.memory_types_as_slice();
        let mut allowed: Vec<_> =
            (0..types.len()).filter(|index| properties.memory_type_bits >> index & 1 == 1).collect();
        allowed.sort_by_key(|&index| {
            let is = |flag| types[index].property_flags.contains(flag);
            let is_hosts = is(vk::MemoryPropertyFlags::HOST_VISIBLE) && !is(vk::MemoryPropertyFlags::DEVICE_LOCAL);
            (!(self.details.miscounts_refused_imports && is_hosts), !is(vk::MemoryPropertyFlags::DEVICE_LOCAL))
        });
        Ok(allowed)
    }

    fn kind_of_exports(&self, memory_type: usize) -> Option<FileKind> {
        self.exported_kind.get().copied().or_else(|| {
            let kind = FileKind::of(self.sample_export(memory_type).ok()?.as_fd())?;
            Some(*self.exported_kind.get_or_init(|| kind))
        })
    }

    /// A page of this type, as the driver exports it.
    fn sample_export(&self, memory_type: usize) -> Result<OwnedFd> {
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(MemoryKind::OPAQUE_FD);
        let info = vk::MemoryAllocateInfo::default().allocation_size(4096).memory_type_index(memory_type as u32);
        // SAFETY: the extension is enabled. The descriptor is new, and outlasts the memory, which nothing else uses.
        unsafe {
            let memory = self.raw().allocate_memory(&info.push_next(&mut export), None)?;
            let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(MemoryKind::OPAQUE_FD);
            let raw = self.memory_files().get_memory_fd(&info);
            self.raw().free_memory(memory, None);
            Ok(OwnedFd::from_raw_fd(raw?))
        }
    }

    /// Passes imported memory between a queue family and whoever else has it.
    pub fn passing_barrier(
        &self,
        imported: &Allocation,
        family: u32,
        passage: Passage,
    ) -> vk::BufferMemoryBarrier<'static> {
        let ours = if self.family_numbers.len() > 1 { vk::QUEUE_FAMILY_IGNORED } else { family };
        let barrier = vk::BufferMemoryBarrier::default().buffer(Part::of(imported).buffer).size(vk::WHOLE_SIZE);
        match passage {
            Passage::In => barrier
                .src_queue_family_index(vk::QUEUE_FAMILY_EXTERNAL)
                .dst_queue_family_index(ours)
                .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE),
            Passage::Out => barrier
                .src_queue_family_index(ours)
                .dst_queue_family_index(vk::QUEUE_FAMILY_EXTERNAL)
                .src_access_mask(vk::AccessFlags::MEMORY_WRITE),
        }
    }
}

impl Exchange for VulkanGpu {
    fn import_memory(&'static self, handle: MemoryHandle, file: BorrowedFd, size: u64) -> Result<Allocation> {
        let (kind, mut outcome) = (memory_kind(handle), Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE.into()));
        let types = self.likely_memory_types(kind, file)?;
        if self.details.miscounts_refused_imports
            && handle == MemoryHandle::Opaque
            && let Some(exported) = types.first().and_then(|&first| self.kind_of_exports(first))
        {
            ensure!(FileKind::of(file) == Some(exported), CL_INVALID_VALUE, "the driver exports no such file");
        }
        for memory_type in types {
            let import = Import::File { file, kind, memory_type };
            outcome = outcome.or_else(|_: crate::Error| Block::bind(self, Placement::Borrowed, size, Some(import)));
        }
        let mut block = outcome?;
        (block.address, block.start, block.size) = (block.address - block.start, 0, size);
        ensure!(block.address.is_multiple_of(BASE_ALIGNMENT), CL_OUT_OF_RESOURCES, "its address is not aligned");
        Ok(memory::allocation(self.pools.adopt(block)))
    }

    fn import_semaphore(&'static self, file: BorrowedFd) -> Result<Semaphore> {
        let semaphore = BinarySemaphore::new(self, SemaphoreKind::empty())?;
        let info =
            vk::ImportSemaphoreFdInfoKHR::default().semaphore(semaphore.raw).handle_type(SemaphoreKind::OPAQUE_FD);
        // SAFETY: the semaphore is new, and the driver checks the descriptor.
        give_duplicate(file, |raw| unsafe { semaphore.functions().import_semaphore_fd(&info.fd(raw)) })?;
        Ok(Semaphore(Native::new(semaphore)))
    }

    fn make_semaphore(&'static self) -> Result<OwnedFd> {
        // SAFETY: it is no sync file.
        let file = unsafe { BinarySemaphore::new(self, SemaphoreKind::OPAQUE_FD)?.export() }?;
        Ok(file.ok_or(vk::Result::ERROR_TOO_MANY_OBJECTS)?)
    }
}
