//! Linear memory on one device.

use std::sync::{Arc, OnceLock};

use super::backlog::Released;
use super::hazards::Usage;
use super::layout::Layout;
use super::{Access, Engine, HostWindow, Lease, Position};
use crate::cl::*;
use crate::hal::{Allocation, Placement, TextureSpec};
use crate::{Error, Result, ensure, error};

pub struct Storage {
    pub engine: &'static Engine,
    pub allocation: Allocation,
    pub(super) usage: Usage,
    pub(super) lease: Lease,
    released: OnceLock<Released>,
}

/// Finished commands may be all that still holds memory, and so may those that have yet to run.
fn until_idle<T>(engine: &'static Engine, allocate: impl Fn() -> Result<T>) -> Result<T> {
    engine.poll();
    let mut outcome = allocate();
    if outcome.is_err() {
        engine.outwait(|| {
            outcome = allocate();
            outcome.is_ok()
        });
    }
    outcome
}

fn no_room(engine: &Engine, size: u64, cause: Error) -> Error {
    error!(
        CL_MEM_OBJECT_ALLOCATION_FAILURE,
        "cannot allocate {size} bytes on {}: {}", engine.profile.name, cause.reason
    )
}

impl Storage {
    pub(crate) fn of(engine: &'static Engine, allocation: Allocation) -> Arc<Self> {
        let (usage, lease, released) = Default::default();
        Arc::new(Storage { engine, allocation, usage, lease, released })
    }

    /// The positions of the commands so far that an access conflicts with.
    pub(super) fn conflicts(&self, access: Access) -> impl Iterator<Item = Position> {
        self.usage.conflicts(access).map(|(stream, serial)| self.engine.stream(stream).at(serial))
    }

    /// Gives borrowed pages back before the storage itself goes.
    ///
    /// # Safety
    /// No command may use the storage any more.
    pub unsafe fn return_pages(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.engine.gpu.return_pages(&self.allocation) }
    }

    /// Notes that only commands keep it from now on.
    pub fn release(&self) {
        self.released.get_or_init(|| self.engine.backlog.add(self.allocation.size()));
    }

    /// In the device's own memory. The caller must hold no lock, as this may wait for the device.
    pub fn new(engine: &'static Engine, size: u64) -> Result<Arc<Self>> {
        let placement = if engine.profile.unified_memory { Placement::Unified } else { Placement::Device };
        Self::patiently(engine, placement, size).map_err(|cause| no_room(engine, size, cause))
    }

    /// A texture of `size` bytes. The caller must hold no lock.
    pub fn of_texture(engine: &'static Engine, size: u64, spec: TextureSpec) -> Result<Arc<Self>> {
        let allocation = until_idle(engine, || engine.gpu.allocate_texture(spec));
        let allocation = allocation.map_err(|cause| no_room(engine, size, cause))?;
        let storage = Self::of(engine, allocation);
        let mut recorder = engine.spare_stream().record()?;
        recorder.access([(&storage, Access::Write)], false);
        storage.allocation.texture().inspect(|texture| recorder.encoder().prepare_texture(texture));
        let stream = recorder.stream;
        recorder.finish(None, false)?;
        stream.throttle();
        Ok(storage)
    }

    /// Waits for the device if memory is short, so the caller must hold no lock.
    pub fn patiently(engine: &'static Engine, placement: Placement, size: u64) -> Result<Arc<Self>> {
        until_idle(engine, || Self::placed(engine, placement, size))
    }

    /// The same memory, which must be the host's, on a device that is in the host's space.
    ///
    /// # Safety
    /// This storage must outlive the commands that use the new one.
    pub unsafe fn lend(&self, engine: &'static Engine) -> Result<Arc<Self>> {
        // SAFETY: the caller's promise.
        let lent = unsafe { Self::over_host(engine, self.allocation.address(), self.allocation.size()) }?;
        let is_same = lent.allocation.address() == self.allocation.address();
        ensure!(is_same, CL_OUT_OF_RESOURCES, "another device gives the memory another address");
        Ok(lent)
    }

    /// The same memory, on another part of its device.
    ///
    /// # Safety
    /// This storage must outlive the commands that use the new one.
    pub unsafe fn alias(&self, engine: &'static Engine) -> Arc<Self> {
        let alias = Self::of(engine, self.allocation.alias());
        // Its release frees nothing.
        alias.released.get_or_init(|| engine.backlog.add(0));
        alias
    }

    /// The application's own memory, on a device whose memory is the host's.
    ///
    /// # Safety
    /// The memory must stay mapped for as long as commands use the storage.
    pub unsafe fn over_host(engine: &'static Engine, start: u64, size: u64) -> Result<Arc<Self>> {
        // SAFETY: the caller's promise.
        let allocation = unsafe { engine.gpu.borrow_pages(start, size) }?;
        Ok(Self::of(engine, allocation))
    }

    pub fn placed(engine: &'static Engine, placement: Placement, size: u64) -> Result<Arc<Self>> {
        let allocation = engine.gpu.allocate(placement, size)?;
        Ok(Self::of(engine, allocation))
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
