//! Shared virtual memory, which no device offers.

use super::prelude::*;

fn no_svm<T>() -> Result<T> {
    bail!(CL_INVALID_OPERATION, "shared virtual memory is not supported")
}

pub extern "C" fn clSVMAlloc(context: Handle<Context>) -> HostPointer {
    create("clSVMAlloc", Out::NONE, || context.get().and(no_svm()))
}

pub extern "C" fn clSVMFree() {}

pub extern "C" fn clEnqueueSVMFree(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueSVMFree", || queue.get().and(no_svm()))
}

pub extern "C" fn clEnqueueSVMMemcpy(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueSVMMemcpy", || queue.get().and(no_svm()))
}

pub extern "C" fn clEnqueueSVMMemFill(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueSVMMemFill", || queue.get().and(no_svm()))
}

pub extern "C" fn clEnqueueSVMMap(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueSVMMap", || queue.get().and(no_svm()))
}

pub extern "C" fn clEnqueueSVMUnmap(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueSVMUnmap", || queue.get().and(no_svm()))
}

pub extern "C" fn clEnqueueSVMMigrateMem(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueSVMMigrateMem", || queue.get().and(no_svm()))
}

pub extern "C" fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>) -> cl_int {
    call("clSetKernelArgSVMPointer", || kernel.get().and(no_svm()))
}

pub extern "C" fn clSetKernelExecInfo(kernel: Handle<Kernel>) -> cl_int {
    call("clSetKernelExecInfo", || kernel.get().and(no_svm()))
}
