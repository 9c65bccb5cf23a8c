//! Memory that the application names by pointers: SVM, Intel's unified shared memory, and buffers with fixed addresses.

mod epoch;
mod extents;
mod moves;
mod pinned;
mod region;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

pub(crate) use epoch::Epoch;
use epoch::Epochs;
pub(crate) use extents::{Extent, ExtentKind};
pub(crate) use moves::Work;
use parking_lot::{Mutex, RwLock};
pub(crate) use pinned::Pointee;
pub(crate) use region::MappedBytes;
pub use region::{AllocationKind, Region};

use crate::cl::*;
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::os::address_space;
use crate::{Result, bail, ensure, error};

/// The allocations of one context.
#[derive(Default)]
pub struct SharedMemory {
    /// By their first address.
    regions: RwLock<BTreeMap<u64, Arc<Region>>>,
    /// Those of them that can move.
    movable: Mutex<BTreeMap<u64, Arc<Region>>>,
    /// The launches so far that follow stored pointers.
    roamers: AtomicU64,
    epochs: Epochs,
    pinned: pinned::Pinned,
    quarantine: extents::Quarantine,
}

impl Device {
    pub fn can_allocate(&'static self, kind: AllocationKind) -> bool {
        match kind {
            AllocationKind::Device => true,
            AllocationKind::CoarseSvm => self.sharing().mirrors || self.sharing().coherent,
            AllocationKind::FineSvm | AllocationKind::Host | AllocationKind::Shared => self.sharing().coherent,
        }
    }
}

impl SharedMemory {
    /// The allocation that holds this address.
    pub fn find(&self, address: u64) -> Option<Arc<Region>> {
        let regions = self.regions.read();
        let (_, region) = regions.range(..=address).next_back()?;
        region.addresses().contains(&address).then(|| region.clone())
    }

    /// The allocation that holds all of these addresses; `None` if they are ordinary memory of the host.
    pub fn locate(&self, addresses: &Range<u64>) -> Result<Option<Arc<Region>>> {
        let (start, size) = (addresses.start, addresses.end.wrapping_sub(addresses.start));
        ensure!(start <= addresses.end, CL_INVALID_VALUE, "{size} bytes at {start:#x} lie beyond all memory");
        match self.find(start) {
            Some(region) if addresses.end <= region.addresses().end => Ok(Some(region)),
            Some(region) => {
                let Region { address, size: room, .. } = *region;
                bail!(CL_INVALID_VALUE, "{size} bytes at {start:#x} do not fit in the {room} allocated at {address:#x}")
            }
            None if address_space::is_reserved(addresses) => {
                bail!(CL_INVALID_VALUE, "{start:#x} is device memory that was freed, or is of another context")
            }
            None => Ok(None),
        }
    }

    /// The allocation that starts at this address.
    pub fn allocated_at(&self, address: u64) -> Result<Arc<Region>> {
        let region = self.regions.read().get(&address).cloned();
        region.ok_or_else(|| error!(CL_INVALID_VALUE, "no allocation of this context starts at {address:#x}"))
    }

    /// The memory itself goes once the commands that were enqueued before are done with it. Null is ignored.
    pub fn free(&self, address: u64) -> Result<()> {
        if address == 0 {
            return Ok(());
        }
        let region = self.allocated_at(address)?;
        self.regions.write().remove(&address);
        self.movable.lock().remove(&address);
        region.storage.release();
        self.quarantine.admit(&region);
        self.epochs.free(region.allocated, region);
        Ok(())
    }

    /// What a kernel that may follow any pointer must hold.
    pub(crate) fn epoch(&self) -> Arc<Epoch> {
        self.epochs.current()
    }
}

impl Context {
    /// Gives the address. `device` is the one that it is associated with, and `flags` are kept for queries.
    pub fn allocate_shared(
        &self,
        kind: AllocationKind,
        device: Option<&'static Device>,
        flags: cl_bitfield,
        size: u64,
        alignment: u64,
    ) -> Result<u64> {
        let region = Arc::new(Region::new(self, kind, device, flags, size, alignment)?);
        let (addresses, mut regions) = (region.addresses(), self.shared.regions.write());
        // Two devices whose addresses lie beyond the host's can each give out the same one.
        let is_taken = regions
            .range(..addresses.end)
            .next_back()
            .is_some_and(|(_, other)| other.addresses().end > addresses.start);
        ensure!(!is_taken, CL_OUT_OF_RESOURCES, "two devices have the same addresses; give each its own context");
        regions.insert(region.address, region.clone());
        drop(regions);
        if let Some(movable) = region.movable() {
            self.shared.movable.lock().insert(region.address, region.clone());
            if flags & CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL != 0 {
                movable.send();
            }
        }
        Ok(addresses.start)
    }

    /// Returns once the devices have finished all that was issued to them.
    pub fn drain(&self) -> Result<()> {
        self.engines.iter().try_for_each(|engine| engine.drain())
    }
}
