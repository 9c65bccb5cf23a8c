//! One allocation: which memory it gets, and which devices reach it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::epoch::Time;
use super::moves::Demand;
use crate::cl::*;
use crate::engine::layout::{Extent, Layout};
use crate::engine::{HostWindow, Lease, Storage};
use crate::hal::{self, BASE_ALIGNMENT, Movable, Placement};
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::memory::{Contents, Mappings, Memory, Window};
use crate::objects::site::Site;
use crate::os::address_space;
use crate::{Result, ensure, error};

/// More than OpenCL's largest type needs, as SYCL programs ask for pages.
const MAX_ALIGNMENT: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocationKind {
    CoarseSvm,
    FineSvm,
    Host,
    Device,
    Shared,
}

impl AllocationKind {
    pub fn is_svm(self) -> bool {
        matches!(self, AllocationKind::CoarseSvm | AllocationKind::FineSvm)
    }
}

pub struct Region {
    pub kind: AllocationKind,
    pub address: u64,
    pub size: u64,
    /// The device that the application associated it with.
    pub device: Option<&'static Device>,
    pub flags: cl_bitfield,
    /// As the application gave them, where its call has any.
    pub properties: OnceLock<Vec<cl_ulong>>,
    /// On the device that made it.
    pub(crate) storage: Arc<Storage>,
    /// Has storage only on the devices that reach it.
    contents: Arc<Contents>,
    pub(crate) mappings: Mutex<Mappings<MappedBytes>>,
    pub(super) allocated: Time,
    pub(super) demand: Demand,
    pub(crate) lease: Lease,
}

#[derive(Clone, Copy)]
pub(crate) struct MappedBytes {
    pub size: u64,
    pub writes: bool,
}

impl Region {
    pub(super) fn new(
        context: &Context,
        kind: AllocationKind,
        device: Option<&'static Device>,
        flags: cl_bitfield,
        size: u64,
        alignment: u64,
    ) -> Result<Self> {
        let is_valid = Self::can_align_to(alignment);
        ensure!(is_valid, CL_INVALID_VALUE, "the alignment {alignment} is not a power of two up to {MAX_ALIGNMENT}");
        let candidates = device.map_or_else(|| context.devices.clone(), |device| vec![device]);
        let users: Vec<_> = candidates.into_iter().filter(|device| device.can_allocate(kind)).collect();
        // A software device can follow another's addresses, but no device can follow its own.
        let home = *(users.iter().min_by_key(|device| users.len() > 1 && device.sharing().in_host_space))
            .ok_or_else(|| error!(CL_INVALID_OPERATION, "the device cannot share its addresses with the host"))?;
        let largest = users.iter().map(|device| device.profile().max_allocation_bytes).min().unwrap_or(0);
        ensure!((1..=largest).contains(&size), CL_INVALID_BUFFER_SIZE, "the size {size} is not from 1 to {largest}");

        let alignment = alignment.max(hal::ALIGNMENT);
        let placement = placement(kind, home, context.devices.len() == 1);
        // The extra byte keeps a pointer past the end of one allocation from being taken for the start of the next.
        let (engine, padded) = (home.engine(), size + 1 + alignment - hal::ALIGNMENT);
        let may_move = kind == AllocationKind::Shared && context.devices.iter().all(|other| other.is_kin_of(home));
        let storage = match may_move.then(|| engine.gpu.allocate_movable(padded)).flatten() {
            Some(allocation) => Storage::of(engine, allocation),
            None => Storage::patiently(engine, placement, padded).map_err(|cause| {
                error!(CL_OUT_OF_RESOURCES, "cannot allocate {size} bytes for {}: {}", home.name(), cause.reason)
            })?,
        };
        let on = |other: &'static Device| match storage.allocation.host() {
            _ if other == home => Some(storage.clone()),
            // SAFETY: as below.
            _ if other.is_kin_of(home) => Some(unsafe { storage.alias(other.engine()) }),
            Some(_) if kind != AllocationKind::Device && other.sharing().in_host_space => {
                // SAFETY: a command holds the contents, which hold the storage of every device.
                unsafe { storage.lend(other.engine()) }.ok()
            }
            _ => None,
        };
        let on_each = context.devices.iter().map(|&device| (device, on(device)));
        let contents = Arc::new(Contents::in_place_on(on_each, storage.allocation.size()));
        let address = storage.allocation.address().next_multiple_of(alignment);
        let (allocated, (mappings, demand, lease, properties)) =
            (context.shared.epochs.note_allocation(), Default::default());
        let region = Region {
            kind,
            address,
            size,
            device,
            flags,
            properties,
            storage,
            contents,
            mappings,
            allocated,
            demand,
            lease,
        };
        if kind.is_svm() {
            users.iter().try_for_each(|device| region.check_reach(context, device))?;
        }
        Ok(region)
    }

    /// 0 stands for any.
    pub fn can_align_to(alignment: u64) -> bool {
        alignment == 0 || (alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT)
    }

    pub fn addresses(&self) -> Range<u64> {
        self.address..self.address + self.size
    }

    /// Whether host and device see the very same bytes.
    pub(crate) fn is_coherent(&self) -> bool {
        self.storage.allocation.host().is_some() || self.movable().is_some()
    }

    pub(crate) fn movable(&self) -> Option<&dyn Movable> {
        self.storage.allocation.movable()
    }

    pub(crate) fn reaches(&self, device_index: usize) -> bool {
        self.contents.is_allocated(device_index)
    }

    /// Only for a device that reaches it.
    pub(crate) fn storage_on(&self, device_index: usize) -> &Arc<Storage> {
        self.contents.storage(device_index)
    }

    pub fn check_reach(&self, context: &Context, device: &Device) -> Result<()> {
        ensure!(
            context.index_of(device).is_some_and(|index| self.reaches(index)),
            CL_INVALID_OPERATION,
            "{} cannot reach memory that was allocated for {}; choose one with PYROCLAST_DEVICES, or give each a context",
            device.name(),
            self.storage.engine.profile.name
        );
        Ok(())
    }

    /// Where an address lies in the storage.
    pub(crate) fn offset_of(&self, address: u64) -> u64 {
        address - self.storage.allocation.address()
    }

    /// A box whose layout counts from address 0, for a command of this queue.
    pub(crate) fn window(&self, site: &Site, layout: Layout, extent: Extent) -> Result<Window> {
        self.check_reach(&site.context, site.device)?;
        self.as_buffer(site).window(Layout { offset: self.offset_of(layout.offset), ..layout }, extent)
    }

    /// All of its storage, for a command of this queue to hold.
    pub(crate) fn as_buffer(&self, site: &Site) -> Arc<Memory> {
        Arc::new(Memory::over(site.context.clone(), self.contents.clone(), 0, self.storage.allocation.size()))
    }
}

impl Context {
    /// The contents and the origin of a new buffer, if it is to use an allocation in place.
    pub(crate) fn contents_at(
        &self,
        host: HostWindow,
        flags: cl_mem_flags,
        size: u64,
    ) -> Result<Option<(Arc<Contents>, u64)>> {
        let address = host.absolute().offset;
        let region = self.shared.find(address);
        let is_device = region.as_ref().is_some_and(|region| region.kind == AllocationKind::Device);
        ensure!(
            !is_device && !address_space::is_reserved(&(address..address + 1)),
            CL_INVALID_HOST_PTR,
            "the host pointer is to device memory"
        );
        let Some(region) = region else { return Ok(None) };
        let room = region.addresses().end - address;
        ensure!(size <= room, CL_INVALID_BUFFER_SIZE, "the host pointer's allocation has {room} bytes, not {size}");
        let is_everywhere = (0..self.devices.len()).all(|index| region.reaches(index));
        let is_unified = address.is_multiple_of(BASE_ALIGNMENT)
            && self.devices.iter().all(|device| device.profile().uses_host_pointers);
        let in_place = flags & CL_MEM_USE_HOST_PTR != 0 && (region.kind.is_svm() || is_unified) && is_everywhere;
        Ok(in_place.then(|| (region.contents.clone(), region.offset_of(address))))
    }
}

/// Device memory that the host can map is too slow for it to read, so what the host touches is never put there.
fn placement(kind: AllocationKind, home: &'static Device, is_alone: bool) -> Placement {
    let is_unified = home.profile().unified_memory;
    match kind {
        _ if is_unified && home.sharing().in_host_space => Placement::Unified,
        AllocationKind::Device => Placement::Reserved,
        AllocationKind::CoarseSvm if !home.sharing().coherent => Placement::Mirrored,
        AllocationKind::CoarseSvm if is_alone && !is_unified && home.sharing().mirrors => Placement::Mirrored,
        _ => Placement::Coherent,
    }
}
