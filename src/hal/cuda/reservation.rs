//! Addresses that are reserved from the driver, and the memory of host or device that the device can have there.

use std::ffi::{c_int, c_uint};
use std::sync::LazyLock;

use super::api::{self, functions, given};
use super::context::Context;
use super::memory::MAPPED_EVERYWHERE;
use crate::cl::CL_OUT_OF_RESOURCES;
use crate::{Result, ensure};

/// What the device maps at a time.
const GRANULE: u64 = 2 << 20;

/// `CUmemLocation` of a device.
type Location = [c_int; 2];

/// `CUmemAllocationProp`.
#[repr(C)]
pub struct Request {
    /// 1 for memory that stays where it is made.
    kind: u64,
    location: Location,
    rest: [u64; 2],
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub struct Grant {
    location: Location,
    access: c_int,
}

const READ_AND_WRITE: c_int = 3;

functions! {
    MappingApi:
    reserve = c"cuMemAddressReserve"(*mut u64, usize, usize, u64, u64);
    unreserve = c"cuMemAddressFree"(u64, usize);
    create = c"cuMemCreate"(*mut u64, usize, *const Request, u64);
    release = c"cuMemRelease"(u64);
    map = c"cuMemMap"(u64, usize, usize, u64, u64);
    grant = c"cuMemSetAccess"(u64, usize, *const Grant, usize);
    unmap = c"cuMemUnmap"(u64, usize);
    pin = c"cuMemHostRegister_v2"(u64, usize, c_uint);
    unpin = c"cuMemHostUnregister"(u64);
    address_of_pinned = c"cuMemHostGetDevicePointer_v2"(*mut u64, u64, c_uint);
}

// SAFETY: `of` asks only for the driver.
static API: LazyLock<Option<MappingApi>> = LazyLock::new(|| unsafe { api::optional(MappingApi::of) });

fn mapping() -> &'static MappingApi {
    API.as_ref().expect("nothing is reserved without these functions")
}

pub fn is_possible() -> bool {
    API.is_some()
}

pub struct Reservation {
    context: Context,
    pub address: u64,
    size: usize,
}

impl Reservation {
    /// With room for `size` bytes.
    pub fn new(context: Context, size: u64) -> Result<Self> {
        let (_cuda, size) = (context.enter()?, size.next_multiple_of(GRANULE) as usize);
        // SAFETY: the context is current.
        let address = given(|out| unsafe { (mapping().reserve)(out, size, 0, 0, 0) })?;
        Ok(Reservation { context, address, size })
    }

    /// Puts new memory of this device there.
    ///
    /// # Safety
    /// The device must have nothing there, and the reservation outlast the result.
    pub unsafe fn fill(&self, device: c_int) -> Result<Mapped> {
        let (&Reservation { context, address, size }, location) = (self, [1, device]);
        let _cuda = context.enter()?;
        // SAFETY: the caller's promise. The mapping keeps the memory, whose handle is not used again.
        unsafe {
            let memory = given(|out| (mapping().create)(out, size, &Request { kind: 1, location, rest: [0; 2] }, 0))?;
            let mapped = (mapping().map)(address, size, 0, memory, 0).result().map(|()| Mapped(context, address, size));
            let _ = (mapping().release)(memory);
            let mapped = mapped?;
            (mapping().grant)(address, size, &Grant { location, access: READ_AND_WRITE }, 1).result()?;
            Ok(mapped)
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: nothing is mapped there any more.
        self.context.destroy(|_| unsafe { (mapping().unreserve)(self.address, self.size) });
    }
}

/// Pages that the device reaches at the host's addresses.
pub struct Pinned(Context, u64);

impl Pinned {
    /// # Safety
    /// The pages must stay mapped for as long as this lasts.
    pub unsafe fn new(context: Context, address: u64, size: u64) -> Result<Self> {
        let _cuda = context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { (mapping().pin)(address, size as usize, MAPPED_EVERYWHERE) }.result()?;
        let pinned = Pinned(context, address);
        // SAFETY: the pages are pinned.
        let on_device = given(|out| unsafe { (mapping().address_of_pinned)(out, address, 0) })?;
        ensure!(on_device == address, CL_OUT_OF_RESOURCES, "the device has pinned pages at other addresses");
        Ok(pinned)
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: no command uses the pages.
        let _ = self.0.enter().map(|_cuda| unsafe { (mapping().unpin)(self.1) });
    }
}

/// The device's own memory at reserved addresses.
pub struct Mapped(Context, u64, usize);

impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: no command uses the memory, which goes with its last mapping.
        let _ = self.0.enter().map(|_cuda| unsafe { (mapping().unmap)(self.1, self.2) });
    }
}
