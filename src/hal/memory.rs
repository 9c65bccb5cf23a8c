//! Memory with device addresses.

use std::ptr::NonNull;
use std::sync::Arc;

use super::{Native, Texture};
use crate::os::touches::Keeper;

/// Of the device address and the host pointer of every allocation that is not borrowed.
pub const ALIGNMENT: u64 = 256;
/// Of buffers and of the origins of sub-buffers: that of OpenCL C's largest type.
pub const BASE_ALIGNMENT: u64 = 128;
const _: () = assert!(ALIGNMENT.is_multiple_of(BASE_ALIGNMENT));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The device's own memory, which the host cannot reach.
    Device,
    /// The device's own memory, which is also the host's.
    Unified,
    /// The host's memory, which the device reaches over the bus.
    Host,
    /// As near the device as the host can write to. Slow for the host to read.
    Upload,
    /// As `Device`, and the host has nothing else at its addresses.
    Reserved,
    /// As `Device`, and the host has pages of its own at its addresses.
    Mirrored,
    /// As `Host`, and the host sees it at its device addresses.
    Coherent,
    /// The application's memory, or another device's coherent memory. It is borrowed, and never allocated.
    Borrowed,
}

/// How far a device's addresses can be made the host's. It is found by trying, as drivers promise nothing of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sharing {
    /// Its addresses are the host's already, as a software device's are.
    pub in_host_space: bool,
    /// Whether [`Placement::Mirrored`] works.
    pub mirrors: bool,
    /// Whether [`Placement::Coherent`] works.
    pub coherent: bool,
}

/// Memory with one address for host and device, which lies with either, and comes back when the host touches it.
/// No caller may hold a lock that a submission takes.
pub trait Movable: Keeper {
    fn is_on_device(&self) -> bool;

    /// Waits for all that the device has been given. The memory stays where it is if that cannot be helped.
    fn send(&self);
}

/// A range of memory, freed when dropped.
pub struct Allocation {
    pub(super) address: u64,
    pub(super) size: u64,
    /// An exposed address.
    pub(super) host_address: Option<u64>,
    /// Before the memory, so that it goes first.
    pub(super) texture: Option<Box<Texture>>,
    pub(super) movable: Option<Arc<dyn Movable>>,
    pub(super) native: Native,
}

impl Allocation {
    /// Plain bytes that stay where they are.
    pub(super) fn new(address: u64, size: u64, host_address: Option<u64>, native: Native) -> Self {
        Allocation { address, size, host_address, texture: None, movable: None, native }
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The same plain bytes, for another part of a partitioned device. It frees nothing.
    pub fn alias(&self) -> Allocation {
        Allocation { texture: None, movable: self.movable.clone(), native: Native::new(()), ..*self }
    }

    /// What it holds, if that is not plain bytes.
    pub fn texture(&self) -> Option<&Texture> {
        self.texture.as_deref()
    }

    /// The driver itself reaches such memory only through the device, which leaves it where it is.
    pub fn movable(&self) -> Option<&dyn Movable> {
        self.movable.as_deref()
    }

    /// Where the host sees it; `None` for memory that only the device reaches.
    pub fn host(&self) -> Option<NonNull<u8>> {
        NonNull::new(std::ptr::with_exposed_provenance_mut(self.host_address? as usize))
    }
}

/// Offsets are from the start of each allocation.
#[derive(Clone, Copy, Debug)]
pub struct CopyRegion {
    pub source: u64,
    pub destination: u64,
    pub size: u64,
}
