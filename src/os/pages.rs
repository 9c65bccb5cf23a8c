//! Memory straight from the system.

use std::ptr::NonNull;

use crate::cl::*;
use crate::{Result, error};

/// Pages of our own, which cost nothing until they are touched.
pub struct Pages {
    start: NonNull<u8>,
    size: usize,
}

// SAFETY: it only owns the pages; those who access them order their accesses.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

impl Pages {
    pub fn new(size: u64) -> Result<Self> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping, wherever the system finds room, disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), size as usize, access, flags, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        let start = start.ok_or_else(|| error!(CL_OUT_OF_HOST_MEMORY, "cannot allocate {size} bytes on the host"))?;
        Ok(Pages { start, size: size as usize })
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.size) };
    }
}
