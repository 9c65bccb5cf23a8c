//! The contents that a buffer shares with its sub-buffers, and how they follow commands from device to device.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Memory;
use super::residence::Residence;
use crate::Result;
use crate::engine::layout::Layout;
use crate::engine::transfer::{self, Direction};
use crate::engine::{HostWindow, Storage};
use crate::hal::TextureSpec;
use crate::objects::device::Device;
use crate::os::pages::Pages;

/// Allocated when the device first needs it.
type DeviceCopy = (&'static Device, OnceLock<Arc<Storage>>);

/// Devices are named by their place in the context.
pub struct Contents {
    size: u64,
    /// What each copy is, if the contents are an image's own.
    texture: Option<TextureSpec>,
    copies: SmallVec<[DeviceCopy; 1]>,
    /// `None` in a context of one device.
    residence: Option<Mutex<Residence>>,
    /// Where mappings are, when they can be neither in the storage itself nor in the application's memory.
    shadow: OnceLock<Shadow>,
}

enum Shadow {
    Pageable(Pages),
    Pinned(Arc<Memory>),
}

/// A kernel that checks itself cannot tell buffers apart where one starts at the end of another, so they get a gap.
fn new_storage(device: &'static Device, size: u64) -> Result<Arc<Storage>> {
    Storage::new(device.engine(), size + u64::from(crate::settings().check))
}

impl Contents {
    pub fn new(devices: &[&'static Device], size: u64) -> Self {
        Contents {
            size,
            texture: None,
            copies: devices.iter().map(|&device| (device, OnceLock::new())).collect(),
            residence: (devices.len() > 1).then(|| Mutex::new(Residence::new())),
            shadow: OnceLock::new(),
        }
    }

    /// Of a buffer for the parts of one device, which all work on the same memory. The caller must hold no lock.
    pub fn among_kin(devices: &[&'static Device], size: u64) -> Result<Self> {
        let first = new_storage(devices[0], size)?;
        // SAFETY: a command holds the contents, which hold the storage of every device.
        let others = devices[1..].iter().map(|&device| (device, Some(unsafe { first.alias(device.engine()) })));
        Ok(Self::in_place_on([(devices[0], Some(first.clone()))].into_iter().chain(others), size))
    }

    /// Contents that never move: each device has the very same memory, or must not be given them.
    pub fn in_place_on(devices: impl Iterator<Item = (&'static Device, Option<Arc<Storage>>)>, size: u64) -> Self {
        let copies =
            devices.map(|(device, storage)| (device, storage.map(OnceLock::from).unwrap_or_default())).collect();
        Contents { size, texture: None, copies, residence: None, shadow: OnceLock::new() }
    }

    /// Contents that start out in the same memory on some devices. The others get copies as they need them.
    pub fn lent_to(devices: &[&'static Device], storages: &[Option<Arc<Storage>>], size: u64) -> Self {
        let mut contents = Self::in_place_on(devices.iter().copied().zip(storages.iter().cloned()), size);
        if storages.iter().any(Option::is_none) {
            contents.residence = Some(Mutex::new(Residence::new()));
            let holders = (0..).zip(storages).map(|(device, storage)| u64::from(storage.is_some()) << device).sum();
            contents.update(&(0..size), |_| holders);
        }
        contents
    }

    /// Notes that only commands keep them from now on.
    pub fn release(&self) {
        self.copies.iter().filter_map(|(_, storage)| storage.get()).for_each(|storage| storage.release());
        self.pinned_shadow().inspect(|buffer| buffer.contents().release());
    }

    pub fn is_allocated(&self, device: usize) -> bool {
        self.copies[device].1.get().is_some()
    }

    pub fn of_texture(devices: &[&'static Device], size: u64, spec: TextureSpec) -> Self {
        Contents { texture: Some(spec), ..Self::new(devices, size) }
    }

    /// Allocates on first use, so the caller must hold no lock.
    pub fn allocate(&self, device: usize) -> Result<&Arc<Storage>> {
        let (device, storage) = &self.copies[device];
        let new = match (storage.get(), self.texture) {
            (Some(storage), _) => return Ok(storage),
            (None, Some(spec)) => Storage::of_texture(device.engine(), self.size, spec)?,
            (None, None) => new_storage(device, self.size)?,
        };
        Ok(storage.get_or_init(|| new))
    }

    /// Only after `allocate`.
    pub fn storage(&self, device: usize) -> &Arc<Storage> {
        self.copies[device].1.get().expect("a command allocates its buffers when it is enqueued")
    }

    pub fn is_movable(&self) -> bool {
        self.copies[0].1.get().is_some_and(|storage| storage.allocation.movable().is_some())
    }

    /// Where the host can work on the contents themselves, if there is such a place.
    pub fn in_place(&self) -> Option<NonNull<u8>> {
        self.copies[0].1.get().filter(|_| self.residence.is_none())?.allocation.host()
    }

    /// It is made on first use, as the buffer that `pin` gives for a size if there is one.
    pub fn shadow(&self, pin: impl FnOnce(u64) -> Option<Arc<Memory>>) -> Result<NonNull<u8>> {
        let shadow = match self.shadow.get() {
            Some(shadow) => shadow,
            None => {
                let new = pin(self.size)
                    .map_or_else(|| Pages::new(self.size).map(Shadow::Pageable), |it| Ok(Shadow::Pinned(it)))?;
                self.shadow.get_or_init(|| new)
            }
        };
        Ok(match shadow {
            Shadow::Pageable(pages) => pages.start(),
            Shadow::Pinned(buffer) => buffer.contents().in_place().expect("pinned memory is mapped"),
        })
    }

    /// The buffer in which mappings lie, if they are pinned.
    pub fn pinned_shadow(&self) -> Option<&Arc<Memory>> {
        if let Some(Shadow::Pinned(buffer)) = self.shadow.get() { Some(buffer) } else { None }
    }

    fn first_missing(&self, range: &Range<u64>, device: usize) -> Option<(Range<u64>, usize)> {
        self.residence.as_ref()?.lock().first_missing(range, device)
    }

    pub fn is_resident(&self, range: &Range<u64>, device: usize) -> bool {
        self.first_missing(range, device).is_none()
    }

    /// Brings what `device` lacks of `range` from the others, through the host.
    pub fn migrate(&self, range: &Range<u64>, device: usize) -> Result<()> {
        /// Bounds the host memory that a migration takes.
        const STEP: u64 = 64 << 20;
        while let Some((missing, holder)) = self.first_missing(range, device) {
            let extent = [(missing.end - missing.start).min(STEP), 1, 1];
            let (pages, layout) = (Pages::new(extent[0])?, Layout::packed(missing.start, extent));
            // SAFETY: the pages are ours, large enough, and outlive both transfers.
            let window = unsafe { HostWindow::new(pages.start(), Layout::packed(0, extent)) };
            for (direction, storage) in
                [(Direction::ToHost, self.storage(holder)), (Direction::ToDevice, self.storage(device))]
            {
                transfer::run(storage.engine.spare_stream(), direction, storage, layout, window, extent)?;
            }
            self.update(&layout.bounds(extent), |holders| holders | 1 << device);
        }
        Ok(())
    }

    pub fn mark_written(&self, range: &Range<u64>, device: usize) {
        self.update(range, |_| 1 << device);
    }

    fn update(&self, range: &Range<u64>, change: impl Fn(u64) -> u64) {
        if let Some(residence) = &self.residence {
            residence.lock().update(range, change);
        }
    }
}
