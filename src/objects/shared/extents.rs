//! Where a context's allocations lie, and those that were freed lately, for kernels that check their accesses.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Region, SharedMemory};
use crate::cl::*;
use crate::objects::memory::Memory;
use crate::settings;

/// Half of the released memory at which enqueuing starts to wait.
const QUARANTINE_BYTES: u64 = 64 << 20;
const QUARANTINE_ALLOCATIONS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub start: u64,
    pub size: u64,
    pub is_read_only: bool,
    pub kind: ExtentKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtentKind {
    Buffer,
    Allocation,
    Freed,
    ProgramData,
    Local,
}

impl Extent {
    pub fn of_buffer(buffer: &Memory, start: u64) -> Self {
        Extent {
            start,
            size: buffer.size,
            is_read_only: buffer.flags & CL_MEM_READ_ONLY != 0,
            kind: ExtentKind::Buffer,
        }
    }

    fn of_region(region: &Region, kind: ExtentKind) -> Self {
        let access = region.properties.get().and_then(|properties| property(properties, CL_SVM_ALLOC_ACCESS_FLAGS_KHR));
        let is_read_only = region.kind.is_svm() && region.flags & CL_MEM_READ_ONLY != 0
            || access.is_some_and(|flags| flags & CL_SVM_ALLOC_ACCESS_DEVICE_NOWRITE_KHR != 0);
        Extent { start: region.address, size: region.size, is_read_only, kind }
    }

    pub fn end(&self) -> u64 {
        self.start + self.size
    }
}

/// Keeps freed allocations for a while, so that no new one has their addresses.
#[derive(Default)]
pub(super) struct Quarantine(Mutex<VecDeque<Arc<Region>>>);

impl Quarantine {
    pub fn admit(&self, region: &Arc<Region>) {
        if !settings().check || region.size > QUARANTINE_BYTES {
            return;
        }
        let mut kept = self.0.lock();
        kept.push_front(region.clone());
        let mut bytes = 0;
        let fits = |region: &&Arc<Region>| {
            bytes += region.size;
            bytes <= QUARANTINE_BYTES
        };
        let staying = kept.iter().take(QUARANTINE_ALLOCATIONS).take_while(fits).count();
        let _leaving = kept.split_off(staying);
        drop(kept);
    }
}

impl SharedMemory {
    pub(crate) fn live_extents(&self) -> Vec<Extent> {
        self.regions.read().values().map(|region| Extent::of_region(region, ExtentKind::Allocation)).collect()
    }

    /// All that a pointer may lead to on this device. The caller must hold no lock.
    pub(crate) fn extents(&self, device_index: usize) -> Vec<Extent> {
        let mut all = self.live_extents();
        all.extend(self.quarantine.0.lock().iter().map(|region| Extent::of_region(region, ExtentKind::Freed)));
        let pinned = self.pinned.on_device(device_index).into_iter();
        all.extend(pinned.filter_map(|(start, buffer)| Some(Extent::of_buffer(&*buffer.upgrade()?, start))));
        all
    }
}
