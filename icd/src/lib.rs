//! The library that the OpenCL ICD loader opens: the C boundary of Pyroclast, and nothing more.
//!
//! `ffi` has the types that stand for C's pointers. `api` has the entry points, which check their arguments and call
//! the runtime. Only the three functions below are exported; the loader reaches all others through `dispatch`.
#![expect(non_snake_case, reason = "entry points have their OpenCL names")]

mod api;
mod dispatch;
mod ffi;

use std::ffi::c_void;

use ffi::{Answers, Handle, Out, OutArray, Text};
use pyroclast::cl::*;
use pyroclast::objects::platform::Platform;

#[unsafe(no_mangle)]
extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    platforms: OutArray<Handle<Platform>>,
    count: Out<cl_uint>,
) -> cl_int {
    ffi::use_table(&dispatch::TABLE.0);
    api::platform::clGetPlatformIDs(room, platforms, count)
}

#[unsafe(no_mangle)]
extern "C" fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: cl_platform_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    ffi::use_table(&dispatch::TABLE.0);
    api::platform::clGetPlatformInfo(platform, name, room, value, size)
}

#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(name: Text) -> *const c_void {
    ffi::use_table(&dispatch::TABLE.0);
    dispatch::clGetExtensionFunctionAddress(name)
}

// Entry points take C's `size_t` as `u64` wherever it measures device memory or ranges.
const _: () = assert!(size_of::<usize>() == size_of::<u64>(), "Pyroclast needs a 64-bit host");
