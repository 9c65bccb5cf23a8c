//! The calls of features that no device has, which answer as OpenCL 3.0 prescribes for that.

use super::prelude::*;

/// A pointer or a size that is never looked at.
type Unused = usize;

pub extern "C" fn clCreateSubDevices(device: Handle<Device>, _: Unused, _: cl_uint, _: Unused, _: Unused) -> cl_int {
    call("clCreateSubDevices", || {
        device.lasting().and(Err(error!(CL_INVALID_VALUE, "the device cannot be partitioned")))
    })
}

pub extern "C" fn clCreatePipe(
    context: Handle<Context>,
    _: cl_mem_flags,
    _: cl_uint,
    _: cl_uint,
    _: Unused,
    status: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreatePipe", status, || context.get().and(Err(error!(CL_INVALID_OPERATION, "pipes are not supported"))))
}

pub extern "C" fn clGetPipeInfo(pipe: Handle<Memory>, _: cl_uint, _: Unused, _: Unused, _: Unused) -> cl_int {
    call("clGetPipeInfo", || pipe.get().and(Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not a pipe"))))
}

pub extern "C" fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    _: Unused,
) -> cl_int {
    call("clSetDefaultDeviceCommandQueue", || {
        let is_known = context.get()?.index_of(device.lasting()?).is_some();
        ensure!(is_known, CL_INVALID_DEVICE, "the device is not in the context");
        bail!(CL_INVALID_OPERATION, "device queues are not supported")
    })
}

pub extern "C" fn clSetProgramReleaseCallback(program: Handle<Program>, _: Unused, _: Unused) -> cl_int {
    call("clSetProgramReleaseCallback", || {
        program.get().and(Err(error!(CL_INVALID_OPERATION, "program-scope destructors are not supported")))
    })
}

/// Stands for each call of the sharing extensions.
pub struct Sharing;

impl Reason for Sharing {
    const CALLER: &str = "a sharing extension";

    fn error() -> Error {
        error!(CL_INVALID_OPERATION, "sharing with graphics and media interfaces is not supported")
    }
}
