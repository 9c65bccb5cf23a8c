//! `cl_ext_image_requirements_info`: what an image would need, before it is made.

use pyroclast::objects::memory::image::{self, Format, Shape};

use super::external_memory::read_properties;
use super::image::{Description, ImageFormat};
use super::memory::check_flags;
use super::prelude::*;

const SHAPES: [Shape; 6] =
    [Shape::Buffer, Shape::Line, Shape::LineArray, Shape::Plane, Shape::PlaneArray, Shape::Volume];

/// The coordinate of a shape that a query for a greatest length is about, if the shape has it.
fn axis(name: cl_uint, shape: Shape) -> Option<usize> {
    match (name, shape) {
        (CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT, _) => Some(0),
        (CL_IMAGE_REQUIREMENTS_MAX_HEIGHT_EXT, Shape::Plane | Shape::PlaneArray | Shape::Volume) => Some(1),
        (CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT, Shape::Volume) => Some(2),
        (CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT, _) if shape.is_array() => Some(shape.coordinates() - 1),
        _ => None,
    }
}

/// What every device allows for this shape, or for all.
fn greatest_length(context: &Context, name: cl_uint, wanted: Option<Shape>) -> Result<Answer> {
    let shapes = SHAPES.into_iter().filter(|&shape| wanted.is_none_or(|wanted| wanted == shape));
    let supports = || context.devices.iter().filter_map(|device| device.profile().images.as_ref());
    let lengths =
        shapes.flat_map(|shape| supports().filter_map(move |it| Some(it.max_size(shape)[axis(name, shape)?])));
    let least =
        lengths.min().ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "this type of image has no such length"));
    least.map(|length| Answer::uint(length as cl_uint))
}

pub extern "C" fn clGetImageRequirementsInfoEXT(
    context: Handle<Context>,
    properties: Properties<cl_ulong>,
    flags: cl_mem_flags,
    format: Array<ImageFormat>,
    description: Array<Description>,
    name: cl_uint,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetImageRequirementsInfoEXT", || {
        let context = context.get()?;
        image::check_offered(&context)?;
        read_properties(&context, properties, |_, _| false)?;
        check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let format = format.get(1).map(|format| format[0].read()).transpose()?;
        let description = description.get(1).and_then(<[_]>::first);
        let shape = description.filter(|it| it.object_type != 0).map(Description::shape).transpose()?;
        let pixel = format.map(Format::pixel_bytes).or_else(|| Format::all().map(Format::pixel_bytes).max());
        // Only the queries for a greatest length take lengths of 0.
        let check_lengths = || {
            let lengths = description.zip(shape).map(|(description, shape)| description.lengths(shape));
            ensure!(lengths.is_none_or(|it| !it.contains(&0)), CL_INVALID_IMAGE_DESCRIPTOR, "the image is empty");
            Ok(())
        };
        let answer = match name {
            CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT
            | CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT
            | CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT => {
                check_lengths()?;
                Answer::size(pixel.filter(|_| shape != Some(Shape::Buffer)).unwrap_or(1))
            }
            CL_IMAGE_REQUIREMENTS_SIZE_EXT => {
                let (Some(format), Some(description)) = (format, description) else {
                    bail!(CL_INVALID_VALUE, "a size needs both a format and a descriptor");
                };
                let geometry = check_lengths().and_then(|()| description.geometry(format))?;
                Answer::size(geometry.bytes_in(geometry.layout_in_buffer(description.pitches)?.0))
            }
            CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT
            | CL_IMAGE_REQUIREMENTS_MAX_HEIGHT_EXT
            | CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT
            | CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT => greatest_length(&context, name, shape)?,
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}
