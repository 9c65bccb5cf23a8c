//! Images.
//!
//! To commands an image is a box of bytes, like a rectangle of a buffer, with the layers of a 1D array as its rows.
//! Its contents are those of the buffer that it was made from, or else a texture, whose bytes count as packed.

mod format;
mod view;

use std::sync::Arc;

pub use format::Format;
pub use pyroclast_compiler::image::Shape;
use view::Views;

use crate::cl::*;
use crate::engine::layout::{Extent, Layout, volume};
use crate::engine::{HostWindow, transfer};
use crate::hal::TextureSpec;
use crate::objects::context::Context;
use crate::objects::device::Device;
use crate::objects::memory::{Contents, Memory, MemoryKind, READ_BY_KERNELS_ONLY, Window};
use crate::{Result, bail, ensure, error};

const OBJECT_TYPES: [(cl_mem_object_type, Shape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, Shape::Buffer),
    (CL_MEM_OBJECT_IMAGE1D, Shape::Line),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, Shape::LineArray),
    (CL_MEM_OBJECT_IMAGE2D, Shape::Plane),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, Shape::PlaneArray),
    (CL_MEM_OBJECT_IMAGE3D, Shape::Volume),
];

pub fn shape_of(object_type: cl_mem_object_type) -> Option<Shape> {
    OBJECT_TYPES.into_iter().find(|row| row.0 == object_type).map(|row| row.1)
}

pub fn check_offered(context: &Context) -> Result<()> {
    let is_offered = context.devices.iter().any(|device| device.profile().images.is_some());
    ensure!(is_offered, CL_INVALID_OPERATION, "no device of the context supports images");
    Ok(())
}

/// What an image is, apart from where its pixels are.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub format: Format,
    pub shape: Shape,
    /// Pixels or layers along each coordinate, and 1 past the last.
    pub size: [u64; 3],
}

impl Geometry {
    pub fn object_type(&self) -> cl_mem_object_type {
        OBJECT_TYPES[self.shape as usize].0
    }

    /// The bytes of a box of pixels, or of the way to its origin.
    pub fn in_bytes(&self, [x, y, z]: [u64; 3]) -> Extent {
        [x.saturating_mul(self.format.pixel_bytes()), y, z]
    }

    /// The layout that the application describes with these pitches, of which 0 stands for the least.
    pub fn pitched(&self, [width, height, depth]: Extent, [row, slice]: [u64; 2], code: cl_int) -> Result<Layout> {
        let or_least = |pitch: u64, least: u64, name: &str| {
            ensure!(pitch == 0 || pitch >= least, code, "the {name} pitch {pitch} is less than {least}");
            Ok(pitch.max(least))
        };
        let mut row_pitch = or_least(row, width, "row")?;
        if self.shape == Shape::LineArray {
            row_pitch = or_least(slice, row_pitch, "slice")?;
        }
        let rows = row_pitch.saturating_mul(height);
        let slice_pitch = if self.shape.coordinates() == 3 { or_least(slice, rows, "slice")? } else { rows };
        ensure!(slice_pitch.saturating_mul(depth) <= isize::MAX as u64, code, "the pitches reach beyond all memory");
        Ok(Layout { offset: 0, row_pitch, slice_pitch })
    }

    /// The slice pitch that the application is told for a layout.
    pub fn slice_pitch(&self, layout: Layout) -> u64 {
        match self.shape {
            Shape::LineArray => layout.row_pitch,
            Shape::PlaneArray | Shape::Volume => layout.slice_pitch,
            _ => 0,
        }
    }

    /// Checks the pitches of an image in a buffer. Gives their layout, and the pitches that queries report.
    pub fn layout_in_buffer(&self, pitches: [u64; 2]) -> Result<(Layout, [u64; 2])> {
        let pitches = if self.shape.coordinates() == 1 { [0; 2] } else { pitches };
        given_layout(self, pitches, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)
    }

    /// With the gaps after the last row and slice.
    pub fn bytes_in(&self, layout: Layout) -> u64 {
        layout.slice_pitch * self.size[2]
    }

    /// Fails unless the device can hold such an image.
    pub(super) fn check_on(&self, device: &Device, flags: cl_mem_flags) -> Result<()> {
        let (Geometry { format, shape, size }, name) = (*self, device.name());
        let Some(support) = device.profile().images.as_ref().filter(|_| format.is_offered(device, shape, flags)) else {
            let Format { order, channel_type } = format;
            bail!(
                CL_IMAGE_FORMAT_NOT_SUPPORTED,
                "{name} has no image of this type and these flags with channel order {order:#x} and type {channel_type:#x}"
            );
        };
        let (size, most) = (&size[..shape.coordinates()], &support.max_size(shape)[..shape.coordinates()]);
        let fits = size.iter().zip(most).all(|(length, most)| (1..=*most).contains(length));
        ensure!(fits, CL_INVALID_IMAGE_SIZE, "the size {size:?} is empty, or beyond the limit of {most:?} on {name}");
        Ok(())
    }

    /// The first device of the context that can hold such an image.
    fn home(&self, context: &Context, flags: cl_mem_flags) -> Result<usize> {
        let home = context.devices.iter().position(|device| self.check_on(device, flags).is_ok());
        home.map_or_else(|| self.check_on(context.devices[0], flags).map(|()| 0), Ok)
    }

    fn texture(&self, flags: cl_mem_flags) -> TextureSpec {
        let Geometry { format, shape, size } = *self;
        TextureSpec {
            shape,
            size,
            texel: format.texel(),
            writable: flags & READ_BY_KERNELS_ONLY == 0,
            srgb: format.is_srgb(),
        }
    }
}

pub struct Image {
    pub geometry: Geometry,
    /// The row and slice pitch that the application is told.
    pub pitches: [u64; 2],
    /// Where the pixels are in the contents.
    layout: Layout,
    /// `None` for a texture. Before the contents, so that the views go first.
    views: Option<Views>,
    pub(crate) contents: Arc<Contents>,
}

/// Checks the pitches with which an image is created. Gives their layout, and the pitches that queries report.
fn given_layout(geometry: &Geometry, pitches: [u64; 2], code: cl_int) -> Result<(Layout, [u64; 2])> {
    let (extent, pixel) = (geometry.in_bytes(geometry.size), geometry.format.pixel_bytes());
    let (layout, row) = (geometry.pitched(extent, pitches, code)?, pitches[0].max(extent[0]));
    let slice = geometry.slice_pitch(layout);
    ensure!(row.is_multiple_of(pixel), code, "the row pitch {row} is not a multiple of the pixel's {pixel} bytes");
    ensure!(slice.is_multiple_of(row), code, "the slice pitch {slice} is not a multiple of the row pitch {row}");
    Ok((layout, [row, slice]))
}

impl Memory {
    /// `host` gives the application's memory in a layout, if the flags say to copy or to use it.
    pub fn image(
        context: Arc<Context>,
        flags: cl_mem_flags,
        properties: Vec<cl_ulong>,
        geometry: Geometry,
        pitches: [u64; 2],
        host: impl FnOnce(Layout) -> Option<HostWindow>,
    ) -> Result<Arc<Self>> {
        ensure!(geometry.shape != Shape::Buffer, CL_INVALID_IMAGE_DESCRIPTOR, "a 1D buffer image needs a buffer");
        let home = geometry.home(&context, flags)?;
        let (extent, most) = (geometry.in_bytes(geometry.size), context.devices[home].profile().max_allocation_bytes);
        let size = volume(extent);
        ensure!(
            size <= most,
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "the image takes {size} bytes, and the limit is {most}"
        );
        let (given, reported) = given_layout(&geometry, pitches, CL_INVALID_IMAGE_DESCRIPTOR)?;
        let host = host(given);
        ensure!(
            host.is_some() || pitches == [0; 2],
            CL_INVALID_IMAGE_DESCRIPTOR,
            "pitches are given without a host pointer"
        );
        let contents = Contents::of_texture(&context.devices, size, geometry.texture(flags));
        if context.devices.len() == 1 || host.is_some() {
            let storage = contents.allocate(home)?;
            if let Some(host) = host {
                transfer::initialise(storage, host, extent)?;
                contents.mark_written(&(0..size), home);
            }
        }
        let (layout, contents) = (Layout::packed(0, extent), Arc::new(contents));
        let kind = MemoryKind::Image(Box::new(Image { geometry, pitches: reported, layout, views: None, contents }));
        let host = host.filter(|_| flags & CL_MEM_USE_HOST_PTR != 0);
        Ok(Arc::new(Memory { host, properties, ..Memory::new(context, kind, flags, given.slice_pitch * extent[2]) }))
    }

    /// An image that shares the pixels of this buffer or image.
    pub fn image_over(
        self: &Arc<Self>,
        flags: cl_mem_flags,
        properties: Vec<cl_ulong>,
        geometry: Geometry,
        pitches: [u64; 2],
    ) -> Result<Self> {
        let home = geometry.home(&self.context, flags)?;
        let (image, host) = match &self.kind {
            MemoryKind::Buffer(_) => self.image_in_buffer(geometry, pitches)?,
            MemoryKind::Pipe(_) => {
                return Err(error!(CL_INVALID_IMAGE_DESCRIPTOR, "an image cannot be made of a pipe"));
            }
            MemoryKind::Image(parent) => (parent.viewed_as(geometry, pitches)?, self.host),
        };
        if image.views.is_some() {
            image.check_texel_buffer(self.context.devices[home], flags)?;
        }
        let size = if self.as_image().is_ok() { self.size } else { geometry.bytes_in(image.layout) };
        let memory = Memory::new(self.context.clone(), MemoryKind::Image(Box::new(image)), flags, size);
        Ok(Memory { parent: Some(self.clone()), host, properties, ..memory })
    }

    fn image_in_buffer(&self, geometry: Geometry, pitches: [u64; 2]) -> Result<(Image, Option<HostWindow>)> {
        let buffer = self.as_buffer()?;
        let (given, pitches) = geometry.layout_in_buffer(pitches)?;
        let (needed, size) = (geometry.bytes_in(given), self.size);
        ensure!(needed <= size, CL_INVALID_IMAGE_SIZE, "the image takes {needed} bytes, and its buffer has {size}");
        let address = self.host_pointer().map_or(0, |host| host.addr().get());
        ensure!(
            geometry.shape == Shape::Buffer || (address as u64).is_multiple_of(geometry.format.pixel_bytes()),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the buffer's host pointer is not aligned to a pixel"
        );
        let (layout, contents) = (given.at([buffer.origin, 0, 0]), buffer.contents.clone());
        let image = Image { geometry, pitches, layout, views: Some(Views::new(self.context.devices.len())), contents };
        Ok((image, self.host.map(|host| host.with_pitches(given))))
    }

    pub fn as_image(&self) -> Result<&Image> {
        match &self.kind {
            MemoryKind::Image(image) => Ok(image),
            _ => Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not an image")),
        }
    }

    /// A box of an image's pixels, and its extent in bytes.
    pub fn region(self: &Arc<Self>, origin: [u64; 3], region: [u64; 3]) -> Result<(Window, Extent)> {
        let image = self.as_image()?;
        let size = image.geometry.size;
        let fits = (0..3).all(|axis| region[axis] > 0 && origin[axis].saturating_add(region[axis]) <= size[axis]);
        ensure!(fits, CL_INVALID_VALUE, "the region {region:?} at {origin:?} is empty, or leaves an image of {size:?}");
        let (layout, extent) = (image.layout.at(image.geometry.in_bytes(origin)), image.geometry.in_bytes(region));
        Ok((Window { memory: self.clone(), layout, bounds: layout.bounds(extent) }, extent))
    }

    /// All of a buffer or an image.
    pub fn whole(self: &Arc<Self>) -> Result<Window> {
        match &self.kind {
            MemoryKind::Buffer(_) => self.range(0, self.size),
            MemoryKind::Pipe(pipe) => Ok(Window { memory: self.clone(), ..pipe.ring.whole()? }),
            MemoryKind::Image(image) => Ok(self.region([0; 3], image.geometry.size)?.0),
        }
    }

    /// The same, which for a buffer costs no further reference.
    pub fn into_whole(self: Arc<Self>) -> Result<Window> {
        let MemoryKind::Buffer(buffer) = &self.kind else { return self.whole() };
        let (layout, bounds) =
            (Layout::packed(buffer.origin, [self.size, 1, 1]), buffer.origin..buffer.origin + self.size);
        Ok(Window { memory: self, layout, bounds })
    }

    /// The layout of an image's mappings.
    pub fn mapped_layout(&self) -> Result<Layout> {
        Ok(self.host.map_or(self.as_image()?.layout, HostWindow::layout))
    }
}

impl Image {
    /// Fails unless the device can hold this image, which was created with these flags.
    pub fn check_on(&self, device: &Device, flags: cl_mem_flags) -> Result<()> {
        self.geometry.check_on(device, flags)
    }

    fn viewed_as(&self, geometry: Geometry, pitches: [u64; 2]) -> Result<Image> {
        let is_alike =
            [geometry.shape, self.geometry.shape] == [Shape::Plane; 2] && geometry.size == self.geometry.size;
        ensure!(
            is_alike && [0, self.pitches[0]].contains(&pitches[0]),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "an image can be made from another only if both are 2D, with one size and pitch"
        );
        ensure!(
            geometry.format.can_view(self.geometry.format),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the format differs from the other image's in more than sRGB or depth"
        );
        let views = self.views.as_ref().map(|views| Views::new(views.len()));
        Ok(Image { geometry, views, contents: self.contents.clone(), ..*self })
    }
}
