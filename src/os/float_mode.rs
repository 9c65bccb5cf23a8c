//! Keeping the application's rounding, flushing and traps away from the compilers, ours and the GPU driver's, and from
//! the threads that they start.

use std::ffi::c_int;

/// Has room for the C library's `femode_t`, which is at most 8 bytes on every processor.
type Mode = u64;
/// `FE_DFL_MODE`.
const DEFAULT: *const Mode = std::ptr::without_provenance(usize::MAX);

#[link(name = "m")]
unsafe extern "C" {
    fn fegetmode(mode: *mut Mode) -> c_int;
    fn fesetmode(mode: *const Mode) -> c_int;
}

/// The thread has the default mode until this is dropped.
pub struct DefaultFloatMode {
    before: Mode,
}

impl DefaultFloatMode {
    pub fn enter() -> Self {
        let mut before = 0;
        // SAFETY: `before` has room for a mode, and the default mode is the one that Rust assumes.
        unsafe {
            fegetmode(&mut before);
            fesetmode(DEFAULT);
        }
        DefaultFloatMode { before }
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        // SAFETY: the thread had this mode, and goes back to the code that set it.
        unsafe { fesetmode(&self.before) };
    }
}
