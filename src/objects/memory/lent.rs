//! Buffers in the host's memory that devices reach in place, so that a transfer from there is a plain copy: those with
//! `CL_MEM_USE_HOST_PTR` on unified memory, and the pinned ones in which `CL_MEM_ALLOC_HOST_PTR` objects are mapped.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::{Contents, Memory, Window};
use crate::engine::layout::{Extent, Layout};
use crate::engine::{HostWindow, Storage};
use crate::hal::{BASE_ALIGNMENT, Placement};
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
    /// Whether the memory is the driver's own instead.
    is_pinned: bool,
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
        storages.iter().any(Option::is_some).then(|| Loan {
            storages,
            context: context.clone(),
            start,
            is_pinned: false,
        })
    }
}

impl Memory {
    /// A buffer in pinned memory. `None` if the context has several devices, or no such memory is left.
    pub(super) fn pinned(context: &Arc<Context>, size: u64) -> Option<Arc<Self>> {
        let &[device] = &context.devices[..] else { return None };
        let storage = Storage::placed(device.engine(), Placement::Host, size);
        let storage = storage.inspect_err(|error| log::info!("a mapping is not pinned: {}", error.reason)).ok()?;
        let start = storage.allocation.host()?.addr().get() as u64;
        let loan = Loan { storages: vec![Some(storage)], context: context.clone(), start, is_pinned: true };
        let contents = Arc::new(Contents::lent_to(&context.devices, &loan.storages, size));
        let buffer = Arc::new(Memory { loan: Some(loan), ..Memory::over(context.clone(), contents, 0, size) });
        context.lent.add(&buffer);
        Some(buffer)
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
        for storage in self.storages.iter().flatten().filter(|_| !self.is_pinned) {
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
