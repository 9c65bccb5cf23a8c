//! Command queues.

use std::ptr::{from_ref, null, null_mut};

use crate::handle::shared_handle;
use crate::sys::*;
use crate::{Arg, Buffer, Context, Device, Event, Info, Kernel, Memory, Pod, Result, check, create};

shared_handle!(Queue, clGetCommandQueueInfo, clReleaseCommandQueue);

/// An NDRange. A number or an array converts to one whose local size the driver chooses.
#[derive(Clone, Copy, Debug)]
pub struct Range<const N: usize> {
    global: [usize; N],
    local: Option<[usize; N]>,
    offset: Option<[usize; N]>,
}

impl<const N: usize> Range<N> {
    pub fn new(global: [usize; N], local: [usize; N]) -> Self {
        Self { global, local: Some(local), offset: None }
    }

    pub fn offset(self, offset: [usize; N]) -> Self {
        Self { offset: Some(offset), ..self }
    }
}

impl<const N: usize> From<[usize; N]> for Range<N> {
    fn from(global: [usize; N]) -> Self {
        Self { global, local: None, offset: None }
    }
}

impl From<usize> for Range<1> {
    fn from(global: usize) -> Self {
        [global].into()
    }
}

impl Context {
    #[track_caller]
    pub fn queue(&self, device: Device, properties: cl_command_queue_properties) -> Result<Queue> {
        #[expect(deprecated, reason = "drivers of every version have this call")]
        // SAFETY: the handles are live.
        create(|status| unsafe { clCreateCommandQueue(self.raw(), device.raw(), properties, status) }).map(Queue)
    }
}

impl Queue {
    /// Sets the arguments and enqueues the kernel.
    #[track_caller]
    pub fn launch<const N: usize>(&self, kernel: &Kernel, args: &[&dyn Arg], range: impl Into<Range<N>>) -> Result {
        kernel.set_args(args)?;
        self.enqueue(kernel, range.into(), &[], None)
    }

    /// Like `launch`, with a wait list and an event.
    #[track_caller]
    pub fn launch_after<const N: usize>(
        &self,
        kernel: &Kernel,
        args: &[&dyn Arg],
        range: impl Into<Range<N>>,
        after: &[&Event],
    ) -> Result<Event> {
        kernel.set_args(args)?;
        let mut event = null_mut();
        self.enqueue(kernel, range.into(), after, Some(&mut event))?;
        // SAFETY: the call succeeded, so it gave a new event.
        Ok(unsafe { Event::from_raw(event) })
    }

    #[track_caller]
    fn enqueue<const N: usize>(
        &self,
        kernel: &Kernel,
        range: Range<N>,
        after: &[&Event],
        event: Option<&mut cl_event>,
    ) -> Result {
        let start = |sizes: &Option<[usize; N]>| sizes.as_ref().map_or(null(), |sizes| sizes.as_ptr());
        let (offset, global, local) = (start(&range.offset), range.global.as_ptr(), start(&range.local));
        let after: Vec<_> = after.iter().map(|event| event.raw()).collect();
        let (waits, wait_list) = (after.len() as cl_uint, if after.is_empty() { null() } else { after.as_ptr() });
        let event = event.map_or(null_mut(), std::ptr::from_mut);
        // SAFETY: the handles are live, and each list is null or of its stated length.
        check(unsafe {
            clEnqueueNDRangeKernel(self.0, kernel.raw(), N as cl_uint, offset, global, local, waits, wait_list, event)
        })
    }

    /// Reads a whole buffer, and waits for it.
    #[track_caller]
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut contents = vec![T::zeroed(); buffer.count()];
        self.read_into(buffer, 0, &mut contents).map(|()| contents)
    }

    /// Reads from element `start` on, and waits for it.
    #[track_caller]
    pub fn read_into<T: Pod>(&self, buffer: &Buffer<T>, start: usize, to: &mut [T]) -> Result {
        let (offset, size, to) = (start * size_of::<T>(), size_of_val(to), to.as_mut_ptr().cast());
        // SAFETY: the call blocks, so the slice outlives the transfer.
        check(unsafe { clEnqueueReadBuffer(self.0, buffer.raw(), CL_TRUE, offset, size, to, 0, null(), null_mut()) })
    }

    /// Writes from element `start` on, and waits until the slice has been read.
    #[track_caller]
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, start: usize, from: &[T]) -> Result {
        let (offset, size, from) = (start * size_of::<T>(), size_of_val(from), from.as_ptr().cast());
        // SAFETY: the call blocks, so the slice outlives the transfer.
        check(unsafe { clEnqueueWriteBuffer(self.0, buffer.raw(), CL_TRUE, offset, size, from, 0, null(), null_mut()) })
    }

    #[track_caller]
    pub fn fill<T: Pod>(&self, buffer: &Buffer<T>, value: T) -> Result {
        let (pattern, size) = (from_ref(&value).cast(), buffer.bytes());
        // SAFETY: the driver copies the pattern during the call.
        check(unsafe {
            clEnqueueFillBuffer(self.0, buffer.raw(), pattern, size_of::<T>(), 0, size, 0, null(), null_mut())
        })
    }

    /// Copies the whole of `from` to the start of `to`.
    #[track_caller]
    pub fn copy<T: Pod>(&self, from: &Buffer<T>, to: &Buffer<T>) -> Result {
        // SAFETY: the handles are live.
        check(unsafe { clEnqueueCopyBuffer(self.0, from.raw(), to.raw(), 0, 0, from.bytes(), 0, null(), null_mut()) })
    }

    /// Reads a whole 2D image whose pixels are of type `T`, and waits for it.
    #[track_caller]
    pub fn read_image<T: Pod>(&self, image: &Memory) -> Result<Vec<T>> {
        let image = ImageQueries(image);
        assert_eq!(image.info::<usize>(CL_IMAGE_ELEMENT_SIZE)?, size_of::<T>());
        let region: [usize; 3] = [image.info(CL_IMAGE_WIDTH)?, image.info(CL_IMAGE_HEIGHT)?, 1];
        let mut pixels = vec![T::zeroed(); region[0] * region[1]];
        let (raw, origin, to) = (image.0.raw(), [0; 3], pixels.as_mut_ptr().cast());
        // SAFETY: the call blocks, and the vector has room for the region.
        check(unsafe {
            clEnqueueReadImage(self.0, raw, CL_TRUE, origin.as_ptr(), region.as_ptr(), 0, 0, to, 0, null(), null_mut())
        })?;
        Ok(pixels)
    }

    /// An event that ends with all earlier commands.
    #[track_caller]
    pub fn marker(&self) -> Result<Event> {
        self.marker_after(&[])
    }

    #[track_caller]
    pub fn marker_after(&self, after: &[&Event]) -> Result<Event> {
        let (after, mut event): (Vec<_>, _) = (after.iter().map(|event| event.raw()).collect(), null_mut());
        let list = if after.is_empty() { null() } else { after.as_ptr() };
        // SAFETY: the handles are live, and the list is null or of its stated length.
        check(unsafe { clEnqueueMarkerWithWaitList(self.0, after.len() as cl_uint, list, &mut event) })?;
        // SAFETY: the call succeeded, so it gave a new event.
        Ok(unsafe { Event::from_raw(event) })
    }

    #[track_caller]
    pub fn flush(&self) -> Result {
        // SAFETY: the queue is live.
        check(unsafe { clFlush(self.0) })
    }

    #[track_caller]
    pub fn finish(&self) -> Result {
        // SAFETY: the queue is live.
        check(unsafe { clFinish(self.0) })
    }
}

struct ImageQueries<'a>(&'a Memory);

impl Info for ImageQueries<'_> {
    fn info_bytes(&self, name: cl_uint) -> Result<Vec<u8>> {
        // SAFETY: the image is live, and `query` passes room for `size` bytes.
        crate::handle::query(|size, to, needed| unsafe { clGetImageInfo(self.0.raw(), name, size, to, needed) })
    }
}
