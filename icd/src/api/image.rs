//! Creating images, and what there is to ask about them.

use pyroclast::objects::memory::image::{self, Format, Geometry, Shape};

use super::external_memory::{check_no_host_memory, read_properties};
use super::memory::{check_flags, check_has_contents, check_host_pointer, inherit_flags};
use super::prelude::*;

/// `cl_image_format`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ImageFormat {
    order: cl_channel_order,
    channel_type: cl_channel_type,
}

impl From<Format> for ImageFormat {
    fn from(Format { order, channel_type }: Format) -> Self {
        ImageFormat { order, channel_type }
    }
}

/// `cl_image_desc`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Description {
    pub object_type: cl_mem_object_type,
    width: u64,
    height: u64,
    depth: u64,
    layers: u64,
    pub pitches: [u64; 2],
    mip_levels: cl_uint,
    samples: cl_uint,
    parent: Handle<Memory>,
}

impl ImageFormat {
    pub fn read(self) -> Result<Format> {
        Format::new(self.order, self.channel_type)
    }
}

impl Description {
    pub fn shape(&self) -> Result<Shape> {
        let object_type = self.object_type;
        image::shape_of(object_type)
            .ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{object_type:#x} is no type of image"))
    }

    pub fn geometry(&self, format: Format) -> Result<Geometry> {
        let shape = self.shape()?;
        let is_plain = self.mip_levels == 0 && self.samples == 0;
        ensure!(is_plain, CL_INVALID_IMAGE_DESCRIPTOR, "the numbers of mip levels and samples must be 0");
        Ok(Geometry { format, shape, size: self.lengths(shape) })
    }

    pub fn lengths(&self, shape: Shape) -> [u64; 3] {
        let Description { width, height, depth, layers, .. } = *self;
        match shape {
            Shape::Buffer | Shape::Line => [width, 1, 1],
            Shape::LineArray => [width, layers, 1],
            Shape::Plane => [width, height, 1],
            Shape::PlaneArray => [width, height, layers],
            Shape::Volume => [width, height, depth],
        }
    }
}

fn create_image(
    context: Handle<Context>,
    properties: Properties<cl_ulong>,
    flags: cl_mem_flags,
    format: Array<ImageFormat>,
    description: Option<&Description>,
    host: HostPointer,
) -> Result<Handle<Memory>> {
    let context = context.get()?;
    image::check_offered(&context)?;
    let (properties, import) = read_properties(&context, properties, |_, _| false)?;
    check_flags(flags)?;
    let format = format.get(1).ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null"))?[0];
    let format = format.read()?;
    let description = description.ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "the descriptor is null"))?;
    let (geometry, pitches) = (description.geometry(format)?, description.pitches);
    if let Some(import) = import {
        ensure!(description.parent.is_null(), CL_INVALID_IMAGE_DESCRIPTOR, "an imported image has no parent");
        check_no_host_memory(flags, host)?;
        return import.image(&context, flags, properties, geometry, pitches).map(Handle::new);
    }
    if description.parent.is_null() {
        check_host_pointer(flags, host)?;
        check_has_contents(flags)?;
        let image = Memory::image(context.clone(), flags, properties, geometry, pitches, |layout| host.window(layout));
        return image.map(Handle::new);
    }
    let parent =
        description.parent.get_in(&context).map_err(|cause| Error { code: CL_INVALID_IMAGE_DESCRIPTOR, ..cause })?;
    let stays_immutable = parent.flags & !flags & CL_MEM_IMMUTABLE_EXT == 0;
    ensure!(stays_immutable, CL_INVALID_VALUE, "an image made from an immutable object must be immutable");
    let inherited = inherit_flags(flags, parent.flags)?;
    check_host_pointer(flags, host)?;
    parent.image_over(inherited, properties, geometry, pitches).map(Arc::new).map(Handle::new)
}

pub extern "C" fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Array<ImageFormat>,
    description: Array<Description>,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Memory> {
    let description = description.get(1).and_then(<[_]>::first);
    create("clCreateImage", status, || create_image(context, Properties::NONE, flags, format, description, host))
}

pub extern "C" fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: Properties<cl_ulong>,
    flags: cl_mem_flags,
    format: Array<ImageFormat>,
    description: Array<Description>,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Memory> {
    let description = description.get(1).and_then(<[_]>::first);
    create("clCreateImageWithProperties", status, || {
        create_image(context, properties, flags, format, description, host)
    })
}

/// The calls of OpenCL 1.1 have no descriptor, and blame the size for a bad pitch.
fn create_without_descriptor(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Array<ImageFormat>,
    description: Description,
    host: HostPointer,
) -> Result<Handle<Memory>> {
    create_image(context, Properties::NONE, flags, format, Some(&description), host).map_err(|error| match error.code {
        CL_INVALID_IMAGE_DESCRIPTOR => Error { code: CL_INVALID_IMAGE_SIZE, ..error },
        _ => error,
    })
}

pub extern "C" fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Array<ImageFormat>,
    width: u64,
    height: u64,
    row_pitch: u64,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Memory> {
    let (object_type, pitches) = (CL_MEM_OBJECT_IMAGE2D, [row_pitch, 0]);
    let description = Description { object_type, width, height, pitches, ..Description::default() };
    create("clCreateImage2D", status, || create_without_descriptor(context, flags, format, description, host))
}

pub extern "C" fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Array<ImageFormat>,
    width: u64,
    height: u64,
    depth: u64,
    row_pitch: u64,
    slice_pitch: u64,
    host: HostPointer,
    status: Out<cl_int>,
) -> Handle<Memory> {
    let (object_type, pitches) = (CL_MEM_OBJECT_IMAGE3D, [row_pitch, slice_pitch]);
    let description = Description { object_type, width, height, depth, pitches, ..Description::default() };
    create("clCreateImage3D", status, || create_without_descriptor(context, flags, format, description, host))
}

pub extern "C" fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    object_type: cl_mem_object_type,
    room: cl_uint,
    formats: OutArray<ImageFormat>,
    count: Out<cl_uint>,
) -> cl_int {
    call("clGetSupportedImageFormats", || {
        let context = context.get()?;
        check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let shape = image::shape_of(object_type)
            .ok_or_else(|| error!(CL_INVALID_VALUE, "{object_type:#x} is no type of image"))?;
        let is_offered = |format: &Format| context.devices.iter().any(|device| format.is_offered(device, shape, flags));
        ensure!(room > 0 || formats.is_null(), CL_INVALID_VALUE, "the list has room for no entry");
        let offered: Vec<_> = Format::all().filter(is_offered).map(ImageFormat::from).collect();
        count.set(offered.len() as cl_uint);
        formats.fill(room as usize, offered);
        Ok(())
    })
}

pub extern "C" fn clGetImageInfo(
    image: Handle<Memory>,
    name: cl_image_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetImageInfo", || {
        let memory = image.get()?;
        let image = memory.as_image()?;
        let Geometry { format, shape, size: lengths } = image.geometry;
        let length = |axis: usize, is_there: bool| Answer::size(if is_there { lengths[axis] } else { 0 });
        let buffer = memory.parent.as_deref().filter(|parent| parent.as_buffer().is_ok());
        let answer = match name {
            CL_IMAGE_FORMAT => Answer::one(ImageFormat::from(format)),
            CL_IMAGE_ELEMENT_SIZE => Answer::size(format.pixel_bytes()),
            CL_IMAGE_ROW_PITCH => Answer::size(image.pitches[0]),
            CL_IMAGE_SLICE_PITCH => Answer::size(image.pitches[1]),
            CL_IMAGE_WIDTH => length(0, true),
            CL_IMAGE_HEIGHT => length(1, matches!(shape, Shape::Plane | Shape::PlaneArray | Shape::Volume)),
            CL_IMAGE_DEPTH => length(2, shape == Shape::Volume),
            CL_IMAGE_ARRAY_SIZE => length(shape.coordinates() - 1, shape.is_array()),
            CL_IMAGE_BUFFER => Answer::one(buffer.map(Handle::of).unwrap_or_default()),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Answer::uint(0),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}
