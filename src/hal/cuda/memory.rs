//! Blocks of the device's memory and of pinned memory. CUDA gives both addresses that nothing else in the process has.

use std::ffi::c_uint;

use super::api::given;
use super::context::Context;
use crate::Result;
use crate::hal::collisions::{GRANULE, cannot_share};
use crate::hal::pool::{Piece, Pooled};
use crate::hal::{Allocation, Native, Placement};
use crate::os::address_space::Borrowed;

/// `CU_MEMHOSTALLOC_PORTABLE` and `CU_MEMHOSTALLOC_DEVICEMAP`.
pub const MAPPED_EVERYWHERE: c_uint = 1 | 2;

pub struct Block {
    context: Context,
    address: u64,
    size: u64,
    is_on_host: bool,
    /// The host's side of the addresses of device memory that the application names by pointers.
    host_side: Option<Borrowed>,
}

impl Block {
    pub fn new(context: Context, placement: Placement, size: u64) -> Result<Self> {
        let (cuda, size) = (context.enter()?, size.next_multiple_of(GRANULE));
        let is_on_host = !matches!(placement, Placement::Device | Placement::Reserved | Placement::Mirrored);
        // SAFETY: the context is current. With unified addressing, pinned memory has one address on host and device.
        let address = given(|out: *mut u64| unsafe {
            if is_on_host {
                (cuda.allocate_pinned)(out.cast(), size as usize, MAPPED_EVERYWHERE)
            } else {
                (cuda.allocate)(out, size as usize)
            }
        })?;
        let mut block = Block { context, address, size, is_on_host, host_side: None };
        if matches!(placement, Placement::Reserved | Placement::Mirrored) {
            // SAFETY: the driver keeps these addresses from all other use until the block is freed.
            let host_side = unsafe { Borrowed::new(address..address + size, placement == Placement::Mirrored) };
            block.host_side = Some(host_side.map_err(cannot_share)?);
        }
        Ok(block)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.host_side = None;
        // SAFETY: the memory is ours, and no command uses it any more.
        self.context.destroy(|api| unsafe {
            if self.is_on_host { (api.free_pinned)(self.address as _) } else { (api.free)(self.address) }
        });
    }
}

impl Pooled for Block {
    fn size(&self) -> u64 {
        self.size
    }

    fn is_reusable(&self) -> bool {
        true
    }
}

pub fn allocation(piece: Piece<Block>) -> Allocation {
    let (address, is_on_host) = piece.read_block(|block| (block.address + piece.offset(), block.is_on_host));
    let host_address = is_on_host.then_some(address);
    Allocation::new(address, piece.size, host_address, Native::new(piece))
}
