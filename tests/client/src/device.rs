//! Platforms and devices.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use crate::handle::shared_handle;
use crate::sys::*;
use crate::{Info, Result, check};

shared_handle!(
    #[derive(Clone, Copy)]
    Platform,
    clGetPlatformInfo
);
shared_handle!(
    #[derive(Clone, Copy)]
    Device,
    clGetDeviceInfo
);

/// Counts handles, then fetches them. The status `none` stands for an empty list.
#[track_caller]
fn list(none: cl_int, call: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> cl_int) -> Result<Vec<*mut c_void>> {
    let mut count = 0;
    match call(0, null_mut(), &mut count) {
        status if status == none => return Ok(Vec::new()),
        status => check(status)?,
    }
    let mut handles = vec![null_mut(); count as usize];
    check(call(count, handles.as_mut_ptr(), null_mut()))?;
    Ok(handles)
}

impl Platform {
    #[track_caller]
    pub fn all() -> Result<Vec<Self>> {
        // SAFETY: `list` passes room for `room` handles.
        let handles = list(CL_PLATFORM_NOT_FOUND_KHR, |room, to, count| unsafe { clGetPlatformIDs(room, to, count) })?;
        Ok(handles.into_iter().map(Self).collect())
    }

    #[track_caller]
    pub fn devices(&self) -> Result<Vec<Device>> {
        // SAFETY: `list` passes room for `room` handles.
        let call = |room, to, count| unsafe { clGetDeviceIDs(self.0, CL_DEVICE_TYPE_ALL, room, to, count) };
        Ok(list(CL_DEVICE_NOT_FOUND, call)?.into_iter().map(Device).collect())
    }

    /// An extension's function, as the `Option<unsafe extern "C" fn(..)>` type that [`crate::sys`] has for it.
    ///
    /// # Safety
    /// `F` is such a type, with the signature of the function of that name.
    pub unsafe fn extension_function<F>(&self, name: &CStr) -> F {
        // SAFETY: the name is a C string, and the caller vouches that `F` is a nullable pointer to this function.
        unsafe { std::mem::transmute_copy(&clGetExtensionFunctionAddressForPlatform(self.0, name.as_ptr())) }
    }
}

impl Device {
    /// The first device of the first platform that has one.
    #[track_caller]
    pub fn first() -> Result<Self> {
        for platform in Platform::all()? {
            if let Some(&device) = platform.devices()?.first() {
                return Ok(device);
            }
        }
        Err(crate::Error::new(CL_DEVICE_NOT_FOUND, "the ICD loader found no OpenCL device"))
    }

    #[track_caller]
    pub fn platform(&self) -> Result<Platform> {
        Ok(Platform(self.info::<usize>(CL_DEVICE_PLATFORM)? as cl_platform_id))
    }

    /// The caller releases the parts.
    #[track_caller]
    pub fn partition_equally(&self, compute_units: isize) -> Result<Vec<Self>> {
        let properties = [CL_DEVICE_PARTITION_EQUALLY, compute_units, 0];
        // SAFETY: the properties end with 0, and `list` passes room for `room` handles.
        let call = |room, to, count| unsafe { clCreateSubDevices(self.0, properties.as_ptr(), room, to, count) };
        Ok(list(CL_DEVICE_NOT_FOUND, call)?.into_iter().map(Device).collect())
    }

    #[track_caller]
    pub fn has_extension(&self, name: &str) -> Result<bool> {
        Ok(self.info_string(CL_DEVICE_EXTENSIONS)?.split_whitespace().any(|offered| offered == name))
    }
}
