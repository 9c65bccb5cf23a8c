//! What all objects share: an owned handle and info queries.

use std::ffi::c_void;
use std::ptr::null_mut;

use crate::sys::{cl_int, cl_uint};
use crate::{Pod, Result, check};

/// The `clGet*Info` queries of one object. Handles are read as `usize`.
pub trait Info {
    #[track_caller]
    fn info_bytes(&self, name: cl_uint) -> Result<Vec<u8>>;

    /// Panics if the answer is not of the size of `T`.
    #[track_caller]
    fn info<T: Pod>(&self, name: cl_uint) -> Result<T> {
        Ok(bytemuck::pod_read_unaligned(&self.info_bytes(name)?))
    }

    #[track_caller]
    fn info_list<T: Pod>(&self, name: cl_uint) -> Result<Vec<T>> {
        Ok(self.info_bytes(name)?.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }

    #[track_caller]
    fn info_string(&self, name: cl_uint) -> Result<String> {
        Ok(text(&self.info_bytes(name)?))
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()
}

/// Asks for the size of an answer, then for the answer.
#[track_caller]
pub(crate) fn query(call: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Vec<u8>> {
    let mut size = 0;
    check(call(0, null_mut(), &mut size))?;
    let mut bytes = vec![0_u8; size];
    if size > 0 {
        check(call(size, bytes.as_mut_ptr().cast(), null_mut()))?;
    }
    Ok(bytes)
}

/// Defines a wrapper of a handle. With a release function it owns one reference; without, it is `Copy`.
macro_rules! handle {
    ($(#[$attribute:meta])* $name:ident, $get_info:ident $(, $release:ident)?) => {
        $(#[$attribute])*
        #[derive(Debug, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(*mut std::ffi::c_void);

        // SAFETY: an OpenCL handle may be used from any thread.
        unsafe impl Send for $name {}

        impl $name {
            /// # Safety
            /// The handle is valid and of this kind, and one reference to it passes to the wrapper.
            pub unsafe fn from_raw(raw: *mut std::ffi::c_void) -> Self {
                Self(raw)
            }

            pub fn raw(&self) -> *mut std::ffi::c_void {
                self.0
            }
        }

        impl $crate::Info for $name {
            fn info_bytes(&self, name: $crate::sys::cl_uint) -> $crate::Result<Vec<u8>> {
                // SAFETY: the handle is live, and `query` passes room for `size` bytes.
                $crate::handle::query(|size, to, needed| unsafe { $crate::sys::$get_info(self.0, name, size, to, needed) })
            }
        }

        $(impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: this gives up the reference that the wrapper owns.
                let status = unsafe { $crate::sys::$release(self.0) };
                assert!(status == 0 || std::thread::panicking(), "{} returned {status}", stringify!($release));
            }
        })?
    };
}

/// Like `handle`, for the objects that several threads may use at once.
macro_rules! shared_handle {
    ($(#[$attribute:meta])* $name:ident, $($function:ident),+) => {
        $crate::handle::handle!($(#[$attribute])* $name, $($function),+);

        // SAFETY: every OpenCL call on this kind of object is thread-safe.
        unsafe impl Sync for $name {}
    };
}

pub(crate) use {handle, shared_handle};
