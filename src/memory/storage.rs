//! Linear memory on one device.

use std::sync::{Arc, OnceLock};

use super::HostWindow;
use super::layout::Layout;
use crate::cl::*;
use crate::device::Device;
use crate::hal::{Allocation, Placement, TextureSpec};
use crate::stream::{Access, Lease, Recorder, Released, Usage};
use crate::{Error, Result, error};

pub struct Storage {
    pub device: &'static Device,
    pub allocation: Allocation,
    pub usage: Usage,
    lease: Lease,
    released: OnceLock<Released>,
}

/// Finished commands may be all that still holds memory, and so may those that have yet to run.
fn until_idle<T>(device: &'static Device, allocate: impl Fn() -> Result<T>) -> Result<T> {
    device.stream().poll();
    let mut outcome = allocate();
    if outcome.is_err() {
        device.stream().outwait(|| {
            outcome = allocate();
            outcome.is_ok()
        });
    }
    outcome
}

fn no_room(device: &Device, size: u64, cause: Error) -> Error {
    error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "cannot allocate {size} bytes on {}: {}", device.name(), cause.reason)
}

impl Storage {
    fn of(device: &'static Device, allocation: Allocation) -> Arc<Self> {
        let (usage, lease, released) = Default::default();
        Arc::new(Storage { device, allocation, usage, lease, released })
    }

    /// Notes that only commands keep it from now on.
    pub fn release(&self) {
        self.released.get_or_init(|| self.device.stream().backlog.add(self.allocation.size()));
    }

    /// In the device's own memory. The caller must hold no lock, as this may wait for the device.
    pub fn new(device: &'static Device, size: u64) -> Result<Arc<Self>> {
        let placement = if device.capabilities().unified_memory { Placement::Unified } else { Placement::Device };
        Self::patiently(device, placement, size).map_err(|cause| no_room(device, size, cause))
    }

    /// A texture of `size` bytes. The caller must hold no lock.
    pub fn of_texture(device: &'static Device, size: u64, spec: TextureSpec) -> Result<Arc<Self>> {
        let allocation = until_idle(device, || device.stream().gpu.allocate_texture(spec));
        let allocation = allocation.map_err(|cause| no_room(device, size, cause))?;
        let storage = Self::of(device, allocation);
        let mut recorder = device.stream().record()?;
        recorder.keep(&storage, &storage.lease);
        storage.allocation.texture().inspect(|texture| recorder.encoder().prepare_texture(texture));
        recorder.finish(None, false).map(|_| storage)
    }

    /// Waits for the device if memory is short, so the caller must hold no lock.
    pub fn patiently(device: &'static Device, placement: Placement, size: u64) -> Result<Arc<Self>> {
        until_idle(device, || Self::placed(device, placement, size))
    }

    /// The same memory, which must be the host's, on a device that is in the host's space.
    ///
    /// # Safety
    /// This storage must outlive the commands that use the new one.
    pub unsafe fn lend(&self, device: &'static Device) -> Result<Arc<Self>> {
        // SAFETY: the caller's promise.
        let allocation = unsafe { device.stream().gpu.borrow(&self.allocation) }?;
        Ok(Self::of(device, allocation))
    }

    /// The application's own memory, on a device whose memory is the host's.
    ///
    /// # Safety
    /// The memory must stay mapped for as long as commands use the storage.
    pub unsafe fn over_host(device: &'static Device, start: u64, size: u64) -> Result<Arc<Self>> {
        // SAFETY: the caller's promise.
        let allocation = unsafe { device.stream().gpu.borrow_pages(start, size) }?;
        Ok(Self::of(device, allocation))
    }

    pub fn placed(device: &'static Device, placement: Placement, size: u64) -> Result<Arc<Self>> {
        let allocation = device.stream().gpu.allocate(placement, size)?;
        Ok(Self::of(device, allocation))
    }

    /// A box in it, where the host can reach it.
    ///
    /// # Safety
    /// The box must lie within the storage, which must outlive the window, and no command may be using it meanwhile.
    pub unsafe fn host_window(&self, layout: Layout) -> Option<HostWindow> {
        // SAFETY: the caller's promise.
        self.allocation.host().map(|base| unsafe { HostWindow::new(base, layout) })
    }
}

impl Recorder<'_> {
    /// Device memory that lasts as long as the command.
    pub fn temporary(&mut self, device: &'static Device, size: u64) -> Result<Arc<Storage>> {
        let storage = Storage::placed(device, Placement::Device, size)?;
        storage.release();
        self.keep(&storage, &storage.lease);
        Ok(storage)
    }

    /// Orders the next command by what it does to these, and keeps them alive for it.
    pub fn access<'s>(
        &mut self,
        accesses: impl IntoIterator<Item = (&'s Arc<Storage>, Access), IntoIter: Clone>,
        exclusive: bool,
    ) {
        let accesses = accesses.into_iter();
        self.order(accesses.clone().map(|(storage, access)| (&storage.usage, access)), exclusive);
        for (storage, access) in accesses {
            self.keep(storage, &storage.lease);
            if (access == Access::Write || exclusive) && storage.allocation.host().is_some() {
                self.show_to_host();
            }
        }
    }
}
