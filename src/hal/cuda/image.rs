//! Textures as CUDA's arrays, and the objects through which kernels reach them.

use std::collections::VecDeque;
use std::ffi::{c_int, c_uint};

use parking_lot::Mutex;
use pyroclast_compiler::image::{Handle, Shape, Wrap};

use super::api::{ArrayDescription, ArrayHandle, BoxSide, Resource, Sampling, Status, given};
use super::context::Context;
use super::gpu::CudaGpu;
use crate::Result;
use crate::cl::*;
use crate::hal::{Allocation, Native, Texel, Texture, TextureRegion, TextureSpec, View, ViewKind};

const LAYERED: c_uint = 1;
const WITH_SURFACE: c_uint = 2;

const CLAMP: c_int = 1;

const READ_AS_INTEGER: c_uint = 1;
const NORMALISED_COORDINATES: c_uint = 2;
const FROM_SRGB: c_uint = 0x10;

const MAX_SPARE_ARRAYS: usize = 32;

struct Array {
    context: Context,
    spec: TextureSpec,
    raw: ArrayHandle,
    /// Each is made when a kernel first needs it. With its kind is whether it converts from sRGB.
    objects: Mutex<Vec<((Handle, bool), u64)>>,
}

/// A `CUarray_format`. Normalised channels are integers that a texture object converts. Kernels extend signs.
fn format_of(texel: Texel) -> c_int {
    match texel.channel_type {
        CL_SNORM_INT8 => 0x08,
        CL_SNORM_INT16 => 0x09,
        CL_HALF_FLOAT => 0x10,
        CL_FLOAT => 0x20,
        _ => 1 + texel.channel_bytes().ilog2() as c_int,
    }
}

fn sampling(TextureSpec { texel, shape, .. }: TextureSpec, filter: Option<Wrap>, from_srgb: bool) -> Sampling {
    let address_mode = match filter {
        Some(Wrap::Repeat) => 0,
        None | Some(Wrap::Edge | Wrap::EdgeInPixels) => CLAMP,
        Some(Wrap::Mirror) => 2,
        Some(Wrap::Border | Wrap::BorderInPixels) => 3,
    };
    let flags = [
        (READ_AS_INTEGER, texel.holds_integers()),
        (NORMALISED_COORDINATES, filter.is_some_and(|wrap| !wrap.is_in_pixels())),
        (FROM_SRGB, from_srgb),
    ];
    let flags = flags.into_iter().filter(|&(_, applies)| applies).map(|(flag, _)| flag).sum();
    // The hardware filters along the axes that a shape lacks too, and would blend in the border there.
    let axes = shape.coordinates() - usize::from(shape.is_array());
    let address_modes = std::array::from_fn(|axis| if axis < axes { address_mode } else { CLAMP });
    Sampling { address_modes, is_linear: filter.is_some().into(), flags, ..Sampling::default() }
}

/// Those of released textures, the oldest first. Destroying one waits for all that the device has been given, and
/// programs that work on pictures soon want another like it.
#[derive(Default)]
pub struct SpareArrays(Mutex<VecDeque<Array>>);

impl SpareArrays {
    fn take(&self, spec: TextureSpec) -> Option<Array> {
        let mut spare = self.0.lock();
        let index = spare.iter().rposition(|array| array.spec == spec)?;
        spare.remove(index)
    }

    /// Says whether it has destroyed any.
    pub fn trim(&self, kept_bytes: u64) -> bool {
        let (mut spare, mut surplus) = (self.0.lock(), Vec::new());
        while spare.len() > MAX_SPARE_ARRAYS || spare.iter().map(Array::bytes).sum::<u64>() > kept_bytes {
            surplus.extend(spare.pop_front());
        }
        drop(spare);
        !surplus.is_empty()
    }
}

/// A texture's array, which becomes spare when this is dropped.
struct InUse(&'static CudaGpu, Option<Array>);

impl Drop for InUse {
    fn drop(&mut self) {
        let InUse(gpu, array) = self;
        gpu.spare_arrays.0.lock().extend(array.take());
        gpu.spare_arrays.trim(gpu.adapter.profile.memory_bytes / 32);
    }
}

pub fn allocate(gpu: &'static CudaGpu, spec: TextureSpec) -> Result<Allocation> {
    let array = gpu.spare_arrays.take(spec).map_or_else(|| Array::new(gpu.context, spec), Ok)?;
    // Kernels get handles instead, so a view only tells what the texture can do.
    let (view, size) = (View { kind: ViewKind::Texture, handle: 0 }, array.bytes());
    let native = Native::new(InUse(gpu, Some(array)));
    let texture = Some(Box::new(Texture { spec, views: [view; 2], srgb_view: Some(view), native }));
    Ok(Allocation { texture, ..Allocation::new(0, size, None, Native::new(())) })
}

pub fn handle(texture: &Texture, handle: Handle, from_srgb: bool) -> Result<u64> {
    Array::of(texture).handle(handle, from_srgb)
}

impl Array {
    fn new(context: Context, spec: TextureSpec) -> Result<Self> {
        let [width, height, depth] = spec.size.map(|size| size as usize);
        let size = match spec.shape {
            Shape::Buffer | Shape::Line => [width, 0, 0],
            Shape::LineArray => [width, 0, height],
            Shape::Plane => [width, height, 0],
            Shape::PlaneArray | Shape::Volume => [width, height, depth],
        };
        let flags = WITH_SURFACE | if spec.shape.is_array() { LAYERED } else { 0 };
        let description =
            ArrayDescription { size, format: format_of(spec.texel), channels: spec.texel.channels.into(), flags };
        let cuda = context.enter()?;
        // SAFETY: the context is current.
        let raw = given(|out| unsafe { (cuda.create_array)(out, &description) })?;
        Ok(Array { context, spec, raw, objects: Mutex::default() })
    }

    fn of(texture: &Texture) -> &Self {
        texture.native.get::<InUse>().1.as_ref().expect("a texture has its array until it is dropped")
    }

    fn bytes(&self) -> u64 {
        self.spec.size.iter().product::<u64>() * self.spec.texel.bytes()
    }

    fn handle(&self, handle: Handle, from_srgb: bool) -> Result<u64> {
        let filter = match handle {
            Handle::Address => return Ok(0),
            Handle::Filtered(wrap) => Some(wrap),
            Handle::Texture | Handle::Surface => None,
        };
        let mut objects = self.objects.lock();
        if let Some(&(_, object)) = objects.iter().find(|(kind, _)| *kind == (handle, from_srgb)) {
            return Ok(object);
        }
        let (cuda, resource) = (self.context.enter()?, Resource::of(self.raw));
        // SAFETY: the context is current, and the array was made to have surfaces.
        let object = given(|out| unsafe {
            if handle == Handle::Surface {
                (cuda.create_surface)(out, &resource)
            } else {
                (cuda.create_texture)(out, &resource, &sampling(self.spec, filter, from_srgb), std::ptr::null())
            }
        })?;
        objects.push(((handle, from_srgb), object));
        Ok(object)
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        let objects = self.objects.get_mut();
        // SAFETY: all are ours, and no command uses them any more.
        self.context.destroy(|api| unsafe {
            for &((handle, _), object) in objects.iter() {
                let _: Status =
                    if handle == Handle::Surface { api.destroy_surface } else { api.destroy_texture }(object);
            }
            (api.destroy_array)(self.raw)
        });
    }
}

/// An origin or a size in pixels, as a copy takes it: the first coordinate in bytes, and all layers in the third.
pub fn for_copy(spec: TextureSpec, [x, y, z]: [u64; 3]) -> [usize; 3] {
    let [y, z] = if spec.shape == Shape::LineArray { [z, y] } else { [y, z] };
    [x * spec.texel.bytes(), y, z].map(|coordinate| coordinate as usize)
}

pub fn texture_side(texture: &Texture, origin: [u64; 3]) -> BoxSide {
    BoxSide::in_array(Array::of(texture).raw, for_copy(texture.spec, origin))
}

pub fn buffer_side(buffer: &Allocation, spec: TextureSpec, region: TextureRegion) -> BoxSide {
    let rows = if spec.shape == Shape::LineArray { 1 } else { region.slice_rows };
    let pitch = region.row_pixels * spec.texel.bytes();
    BoxSide::at(buffer.address() + region.buffer_offset, pitch as usize, rows as usize)
}
