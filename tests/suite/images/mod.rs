//! Images and samplers.

mod commands;
mod in_buffers;
mod kernels;

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use crate::harness::*;

type Format = (cl_channel_order, cl_channel_type);

const RGBA8: Format = (CL_RGBA, CL_UNORM_INT8);
const WORDS: Format = (CL_R, CL_UNSIGNED_INT32);
const FLOATS: Format = (CL_R, CL_FLOAT);

/// What `clCreateImage` is asked for.
#[derive(Clone, Copy)]
struct Spec<'a> {
    kind: cl_mem_object_type,
    format: Format,
    /// In the order of the coordinates.
    size: [usize; 3],
    flags: cl_mem_flags,
    pitches: [usize; 2],
    parent: Option<&'a Memory>,
}

impl Spec<'_> {
    fn new(kind: cl_mem_object_type, format: Format, size: [usize; 3]) -> Self {
        Spec { kind, format, size, flags: 0, pitches: [0; 2], parent: None }
    }

    fn plane(format: Format, width: usize, height: usize) -> Self {
        Self::new(CL_MEM_OBJECT_IMAGE2D, format, [width, height, 1])
    }

    /// # Safety
    /// `host` must be as the flags say.
    unsafe fn create_from(self, cl: &Context, host: *mut c_void) -> Result<Image> {
        let [image_width, image_height, image_depth] = self.size;
        let format = cl_image_format { image_channel_order: self.format.0, image_channel_data_type: self.format.1 };
        let description = cl_image_desc {
            image_type: self.kind,
            image_width,
            image_height,
            image_depth,
            image_array_size: if self.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { image_height } else { image_depth },
            image_row_pitch: self.pitches[0],
            image_slice_pitch: self.pitches[1],
            num_mip_levels: 0,
            num_samples: 0,
            buffer: self.parent.map_or(null_mut(), Memory::raw),
        };
        // SAFETY: the caller's promise; and on success the call gives a new reference.
        unsafe {
            let raw = create(|status| clCreateImage(cl.raw(), self.flags, &format, &description, host, status))?;
            Ok(Image { memory: Memory::from_raw(raw), size: self.size })
        }
    }

    fn create(self, cl: &Context) -> Result<Image> {
        // SAFETY: there is no host pointer.
        unsafe { self.create_from(cl, null_mut()) }
    }

    /// `pixels` holds the whole image, at its pitches.
    fn holding<T: Pod>(self, cl: &Context, pixels: &[T]) -> Result<Image> {
        let spec = Spec { flags: self.flags | CL_MEM_COPY_HOST_PTR, ..self };
        // SAFETY: the driver only reads the slice, during the call.
        unsafe { spec.create_from(cl, pixels.as_ptr().cast_mut().cast()) }
    }
}

#[derive(Debug)]
struct Image {
    memory: Memory,
    size: [usize; 3],
}

impl Image {
    fn read_box<T: Pod>(&self, queue: &Queue, origin: [usize; 3], region: [usize; 3]) -> Result<Vec<T>> {
        let mut pixel = 0_usize;
        let (image, to) = (self.memory.raw(), (&raw mut pixel).cast());
        // SAFETY: the answer is a size.
        check(unsafe { clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, size_of::<usize>(), to, null_mut()) })?;
        let mut values = vec![T::zeroed(); region.iter().product::<usize>() * pixel / size_of::<T>()];
        let (origin, region, to) = (origin.as_ptr(), region.as_ptr(), values.as_mut_ptr().cast());
        // SAFETY: the call blocks, and the vector holds the region.
        check(unsafe {
            clEnqueueReadImage(queue.raw(), image, CL_TRUE, origin, region, 0, 0, to, 0, null(), null_mut())
        })?;
        Ok(values)
    }

    fn read<T: Pod>(&self, queue: &Queue) -> Result<Vec<T>> {
        self.read_box(queue, [0; 3], self.size)
    }

    fn fill<T: Pod>(&self, queue: &Queue, colour: [T; 4], origin: [usize; 3], region: [usize; 3]) -> Result {
        let (image, colour) = (self.memory.raw(), colour.as_ptr().cast());
        // SAFETY: the driver reads the arrays during the call.
        check(unsafe {
            clEnqueueFillImage(queue.raw(), image, colour, origin.as_ptr(), region.as_ptr(), 0, null(), null_mut())
        })
    }
}

/// The numbers from 0 on, one for each pixel.
fn counting(size: [usize; 3]) -> Vec<u32> {
    (0..size.iter().product::<usize>() as u32).collect()
}

fn offered_formats(cl: &Session, flags: cl_mem_flags, kind: cl_mem_object_type) -> Result<Vec<Format>> {
    let (mut formats, mut count) = (vec![[0; 2]; 256], 0);
    // SAFETY: a format is two words, and the vector has the stated room.
    check(unsafe { clGetSupportedImageFormats(cl.raw(), flags, kind, 256, formats.as_mut_ptr().cast(), &mut count) })?;
    Ok(formats[..count as usize].iter().map(|&[order, channel_type]| (order, channel_type)).collect())
}

fn code<T: std::fmt::Debug>(result: Result<T>) -> cl_int {
    result.expect_err("the call fails").code
}
