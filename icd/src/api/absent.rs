//! The calls of features that no device has, which answer as OpenCL 3.0 prescribes for that.
//!
//! A function names its parameters only as far as it reads them: in C's calling convention, the caller cleans up.

use super::prelude::*;

/// A parameter that is never looked at: an integer or a pointer.
pub type Unused = usize;

pub extern "C" fn clCreateSubDevices(device: Handle<Device>) -> cl_int {
    call("clCreateSubDevices", || {
        device.lasting().and(Err(error!(CL_INVALID_VALUE, "the device cannot be partitioned")))
    })
}

pub extern "C" fn clCreatePipe(
    context: Handle<Context>,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    status: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreatePipe", status, || context.get().and(Err(error!(CL_INVALID_OPERATION, "pipes are not supported"))))
}

pub extern "C" fn clGetPipeInfo(pipe: Handle<Memory>) -> cl_int {
    call("clGetPipeInfo", || pipe.get().and(Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not a pipe"))))
}

pub extern "C" fn clSetDefaultDeviceCommandQueue(context: Handle<Context>, device: Handle<Device>) -> cl_int {
    call("clSetDefaultDeviceCommandQueue", || {
        let is_known = context.get()?.index_of(device.lasting()?).is_some();
        ensure!(is_known, CL_INVALID_DEVICE, "the device is not in the context");
        bail!(CL_INVALID_OPERATION, "device queues are not supported")
    })
}

pub extern "C" fn clEnqueueNativeKernel(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueNativeKernel", || {
        queue.get().and(Err(error!(CL_INVALID_OPERATION, "native kernels are not supported")))
    })
}

pub extern "C" fn clSetProgramReleaseCallback(program: Handle<Program>) -> cl_int {
    call("clSetProgramReleaseCallback", || {
        program.get().and(Err(error!(CL_INVALID_OPERATION, "program-scope destructors are not supported")))
    })
}

fn no_sharing<T>() -> Result<T> {
    bail!(CL_INVALID_OPERATION, "sharing with graphics and media interfaces is not supported")
}

/// Stands for each call of the sharing extensions that returns its status.
pub extern "C" fn share() -> cl_int {
    call("a sharing extension", no_sharing)
}

/// Stands for those that create an object, and have 2 parameters before their status. So for the others.
pub extern "C" fn share_2(_: Unused, _: Unused, status: Out<cl_int>) -> HostPointer {
    create("a sharing extension", status, no_sharing)
}

pub extern "C" fn share_3(_: Unused, _: Unused, _: Unused, status: Out<cl_int>) -> HostPointer {
    share_2(0, 0, status)
}

pub extern "C" fn share_4(_: Unused, _: Unused, _: Unused, _: Unused, status: Out<cl_int>) -> HostPointer {
    share_2(0, 0, status)
}

pub extern "C" fn share_5(_: Unused, _: Unused, _: Unused, _: Unused, _: Unused, status: Out<cl_int>) -> HostPointer {
    share_2(0, 0, status)
}
