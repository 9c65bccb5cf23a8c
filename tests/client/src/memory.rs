//! Buffers and images.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::ptr::null_mut;

use crate::handle::shared_handle;
use crate::sys::*;
use crate::{Context, Pod, Result, create};

shared_handle!(
    /// Any memory object.
    Memory, clGetMemObjectInfo, clReleaseMemObject
);

/// A buffer of `count` elements.
#[derive(Debug)]
pub struct Buffer<T> {
    memory: Memory,
    count: usize,
    element: PhantomData<T>,
}

impl<T> Deref for Buffer<T> {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

impl<T: Pod> Buffer<T> {
    /// Views a memory object that was made by a raw call.
    pub fn new(memory: Memory, count: usize) -> Self {
        Self { memory, count, element: PhantomData }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        self.count * size_of::<T>()
    }

    #[track_caller]
    pub fn sub_buffer(&self, elements: Range<usize>) -> Result<Self> {
        let region = [elements.start * size_of::<T>(), elements.len() * size_of::<T>()];
        // SAFETY: the buffer is live, and two sizes have the layout of `cl_buffer_region`.
        let raw = create(|status| unsafe {
            clCreateSubBuffer(self.raw(), 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast(), status)
        })?;
        Ok(Self::new(Memory(raw), elements.len()))
    }
}

impl Context {
    /// A buffer that starts as a copy of `contents`.
    #[track_caller]
    pub fn buffer<T: Pod>(&self, contents: &[T]) -> Result<Buffer<T>> {
        let host = contents.as_ptr() as *mut c_void;
        // SAFETY: the driver only reads the slice, during the call.
        let raw = create(|status| unsafe {
            clCreateBuffer(self.raw(), CL_MEM_COPY_HOST_PTR, size_of_val(contents), host, status)
        })?;
        Ok(Buffer::new(Memory(raw), contents.len()))
    }

    /// A buffer whose contents are undefined.
    #[track_caller]
    pub fn allocate<T: Pod>(&self, count: usize) -> Result<Buffer<T>> {
        let size = count * size_of::<T>();
        // SAFETY: the context is live, and there is no host pointer.
        let raw = create(|status| unsafe { clCreateBuffer(self.raw(), CL_MEM_READ_WRITE, size, null_mut(), status) })?;
        Ok(Buffer::new(Memory(raw), count))
    }

    /// A 2D image of 8-bit normalised RGBA pixels that starts as a copy of `pixels`.
    #[track_caller]
    pub fn rgba8_image(&self, access: cl_mem_flags, width: usize, pixels: &[[u8; 4]]) -> Result<Memory> {
        let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: width,
            image_height: pixels.len() / width,
            // SAFETY: the other members are integers and a handle, for which zero means "none".
            ..unsafe { std::mem::zeroed() }
        };
        let (flags, host) = (access | CL_MEM_COPY_HOST_PTR, pixels.as_ptr() as *mut c_void);
        // SAFETY: the driver only reads the slice, during the call, and the image is no larger than it.
        create(|status| unsafe { clCreateImage(self.raw(), flags, &format, &description, host, status) }).map(Memory)
    }
}

impl crate::Session {
    /// Lends `visit` the mapping of a buffer in host memory, which is how programs ask for pinned memory.
    #[track_caller]
    pub fn with_pinned<T: Pod, R>(&self, count: usize, visit: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        let (size, queue, both_ways) = (count * size_of::<T>(), self.queue.raw(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the handles are live, and the mapping of `count` elements outlasts the slice.
        unsafe {
            let host = Memory(create(|status| {
                clCreateBuffer(self.context.raw(), CL_MEM_ALLOC_HOST_PTR, size, null_mut(), status)
            })?);
            let start = create(|status| {
                clEnqueueMapBuffer(queue, host.0, CL_TRUE, both_ways, 0, size, 0, null_mut(), null_mut(), status)
            })?;
            let outcome = visit(std::slice::from_raw_parts_mut(start.cast(), count));
            crate::check(clEnqueueUnmapMemObject(queue, host.0, start, 0, null_mut(), null_mut())).map(|()| outcome)
        }
    }
}
