//! `CL_MEM_USE_HOST_PTR` buffers that devices with unified memory use in place.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::{Memory, Window};
use crate::engine::layout::{Extent, Layout};
use crate::engine::{HostWindow, Storage};
use crate::hal::BASE_ALIGNMENT;
use crate::objects::context::Context;
use crate::objects::device::Device;

/// Such buffers of one context, by the start of their memory.
#[derive(Default)]
pub struct LentBuffers(RwLock<BTreeMap<u64, Weak<Memory>>>);

/// The application's memory, as each device of the context that can use it in place has it.
pub struct Loan {
    pub(super) storages: Vec<Option<Arc<Storage>>>,
    context: Arc<Context>,
    start: u64,
}

impl Loan {
    /// `None` if every device needs a copy.
    pub(super) fn new(context: &Arc<Context>, host: HostWindow, size: u64) -> Option<Self> {
        let start = Some(host.absolute().offset).filter(|start| start.is_multiple_of(BASE_ALIGNMENT))?;
        let on = |&device: &&'static Device| {
            // SAFETY: the application keeps the memory until the buffer goes, and commands keep the buffer.
            let lent = device
                .profile()
                .uses_host_pointers
                .then(|| unsafe { Storage::over_host(device.engine(), start, size) });
            lent?.inspect_err(|error| log::info!("a buffer gets a copy of its host memory: {}", error.reason)).ok()
        };
        let storages: Vec<_> = context.devices.iter().map(on).collect();
        storages.iter().any(Option::is_some).then(|| Loan { storages, context: context.clone(), start })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let mut buffers = self.context.lent.0.write();
        // A later buffer may use the same memory.
        if buffers.get(&self.start).is_some_and(|buffer| buffer.strong_count() == 0) {
            buffers.remove(&self.start);
        }
        drop(buffers);
        for storage in self.storages.iter().flatten() {
            // SAFETY: the loan goes with its buffer, which every command that uses the storage holds.
            unsafe { storage.return_pages() };
        }
    }
}

impl LentBuffers {
    pub(super) fn add(&self, buffer: &Arc<Memory>) {
        if let Some(loan) = &buffer.loan {
            self.0.write().insert(loan.start, Arc::downgrade(buffer));
        }
    }

    /// The part of a buffer that this box of the application's memory is. `likely` is tried first.
    pub(crate) fn window_at(&self, host: HostWindow, extent: Extent, likely: &Arc<Memory>) -> Option<Window> {
        let layout = host.absolute();
        let within = |buffer: &Arc<Memory>| {
            let loan = buffer.loan.as_ref().filter(|loan| loan.storages.iter().all(Option::is_some))?;
            buffer.window(Layout { offset: layout.offset.checked_sub(loan.start)?, ..layout }, extent).ok()
        };
        within(likely.parent.as_ref().unwrap_or(likely)).or_else(|| {
            let nearest = self.0.read().range(..=layout.offset).next_back()?.1.upgrade();
            within(&nearest?)
        })
    }
}
