//! Images and samplers, which no device offers.

use super::absent::Unused;
use super::prelude::*;

fn no_images<T>() -> Result<T> {
    bail!(CL_INVALID_OPERATION, "images are not supported")
}

pub extern "C" fn clCreateImage(
    context: Handle<Context>,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    status: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateImage", status, || context.get().and(no_images()))
}

pub extern "C" fn clCreateImageWithProperties(
    context: Handle<Context>,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    status: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateImageWithProperties", status, || context.get().and(no_images()))
}

pub extern "C" fn clCreateImage2D(
    context: Handle<Context>,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    status: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateImage2D", status, || context.get().and(no_images()))
}

pub extern "C" fn clCreateImage3D(
    context: Handle<Context>,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    status: Out<cl_int>,
) -> Handle<Memory> {
    create("clCreateImage3D", status, || context.get().and(no_images()))
}

pub extern "C" fn clCreateSampler(
    context: Handle<Context>,
    _: Unused,
    _: Unused,
    _: Unused,
    status: Out<cl_int>,
) -> HostPointer {
    create("clCreateSampler", status, || context.get().and(no_images()))
}

pub extern "C" fn clCreateSamplerWithProperties(
    context: Handle<Context>,
    _: Unused,
    status: Out<cl_int>,
) -> HostPointer {
    create("clCreateSamplerWithProperties", status, || context.get().and(no_images()))
}

pub extern "C" fn clEnqueueReadImage(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueReadImage", || queue.get().and(no_images()))
}

pub extern "C" fn clEnqueueWriteImage(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueWriteImage", || queue.get().and(no_images()))
}

pub extern "C" fn clEnqueueCopyImage(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueCopyImage", || queue.get().and(no_images()))
}

pub extern "C" fn clEnqueueCopyImageToBuffer(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueCopyImageToBuffer", || queue.get().and(no_images()))
}

pub extern "C" fn clEnqueueCopyBufferToImage(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueCopyBufferToImage", || queue.get().and(no_images()))
}

pub extern "C" fn clEnqueueFillImage(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueFillImage", || queue.get().and(no_images()))
}

pub extern "C" fn clEnqueueMapImage(
    queue: Handle<Queue>,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    _: Unused,
    status: Out<cl_int>,
) -> HostPointer {
    create("clEnqueueMapImage", status, || queue.get().and(no_images()))
}

pub extern "C" fn clGetSupportedImageFormats(
    context: Handle<Context>,
    _: cl_mem_flags,
    _: cl_mem_object_type,
    room: cl_uint,
    formats: OutArray<cl_image_format>,
    count: Out<cl_uint>,
) -> cl_int {
    call("clGetSupportedImageFormats", || context.get().and_then(|_| formats.list(room, count, Vec::new())))
}

pub extern "C" fn clGetImageInfo(image: Handle<Memory>) -> cl_int {
    call("clGetImageInfo", || image.get().and(Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not an image"))))
}

pub extern "C" fn clRetainSampler() -> cl_int {
    call("clRetainSampler", || bail!(CL_INVALID_SAMPLER, "samplers are not supported"))
}

pub extern "C" fn clReleaseSampler() -> cl_int {
    call("clReleaseSampler", || bail!(CL_INVALID_SAMPLER, "samplers are not supported"))
}

pub extern "C" fn clGetSamplerInfo() -> cl_int {
    call("clGetSamplerInfo", || bail!(CL_INVALID_SAMPLER, "samplers are not supported"))
}
