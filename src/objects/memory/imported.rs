//! Buffers and images in the memory of another interface or process. Such an image is laid out as one in a buffer.

use std::os::fd::RawFd;
use std::sync::Arc;

use super::image::{Geometry, Shape};
use super::{Contents, Memory};
use crate::cl::*;
use crate::engine::Storage;
use crate::hal::MemoryHandle;
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::os::files::Offered;
use crate::{Result, ensure, error};

/// What the application's properties ask for.
pub struct Import {
    pub kind: MemoryHandle,
    pub descriptor: RawFd,
    /// Of the context.
    pub devices: Vec<&'static Device>,
}

impl Import {
    /// Makes an object from a buffer over the memory, and takes the descriptor only if that succeeds.
    fn make(
        &self,
        context: &Arc<Context>,
        size: u64,
        finish: impl FnOnce(Memory) -> Result<Memory>,
    ) -> Result<Arc<Memory>> {
        for device in &self.devices {
            let (profile, name) = (device.profile(), device.name());
            let (imports, largest) = (profile.external.memory.contains(&self.kind), profile.max_allocation_bytes);
            ensure!(imports, CL_INVALID_DEVICE, "{name} does not import this kind of memory");
            ensure!(
                (1..=largest).contains(&size),
                CL_INVALID_BUFFER_SIZE,
                "the size {size} is not from 1 to {largest}"
            );
        }
        let file = Offered::new(self.descriptor, CL_INVALID_VALUE)?;
        ensure!(!file.is_stream(), CL_INVALID_VALUE, "the descriptor is a pipe, a socket or a terminal");
        let fits = self.kind == MemoryHandle::Opaque || size <= file.size();
        ensure!(fits, CL_INVALID_BUFFER_SIZE, "the dma-buf has {} bytes, not {size}", file.size());
        let import = |device: &'static Device| {
            let allocation = device.engine().gpu.import_memory(self.kind, file.borrow(), size).map_err(|cause| {
                error!(
                    CL_INVALID_VALUE,
                    "{} cannot import {size} bytes from the descriptor: {}",
                    device.name(),
                    cause.reason
                )
            });
            allocation.map(|allocation| Storage::of(device.engine(), allocation))
        };
        let on = |&device: &&'static Device| {
            Ok((device, self.devices.contains(&device).then(|| import(device)).transpose()?))
        };
        let storages: Vec<_> = context.devices.iter().map(on).collect::<Result<_>>()?;
        let contents = Arc::new(Contents::in_place_on(storages.into_iter(), size));
        let memory = finish(Memory::over(context.clone(), contents, 0, size))?;
        drop(file.accept());
        Ok(Arc::new(Memory { importers: self.devices.clone(), ..memory }))
    }

    pub fn buffer(
        &self,
        context: &Arc<Context>,
        flags: cl_mem_flags,
        properties: Vec<cl_ulong>,
        size: u64,
    ) -> Result<Arc<Memory>> {
        self.make(context, size, |buffer| Ok(Memory { flags, properties, ..buffer }))
    }

    pub fn image(
        &self,
        context: &Arc<Context>,
        flags: cl_mem_flags,
        properties: Vec<cl_ulong>,
        geometry: Geometry,
        pitches: [u64; 2],
    ) -> Result<Arc<Memory>> {
        ensure!(geometry.shape != Shape::Buffer, CL_INVALID_IMAGE_DESCRIPTOR, "a 1D buffer image needs a buffer");
        self.devices.iter().try_for_each(|device| geometry.check_on(device, flags))?;
        let size = geometry.bytes_in(geometry.layout_in_buffer(pitches)?.0);
        self.make(context, size, |buffer| {
            Ok(Memory { parent: None, ..Arc::new(buffer).image_over(flags, properties, geometry, pitches)? })
        })
    }
}

impl Memory {
    /// Fails unless a queue of this device can acquire and release it.
    pub fn check_imported_for(&self, device: &Device) -> Result<()> {
        let importers = &self.parent.as_deref().unwrap_or(self).importers;
        ensure!(!importers.is_empty(), CL_INVALID_MEM_OBJECT, "the memory object was not imported");
        ensure!(
            importers.contains(&device),
            CL_INVALID_COMMAND_QUEUE,
            "the memory was not imported for {}",
            device.name()
        );
        Ok(())
    }
}
