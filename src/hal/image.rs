//! Images as a device holds them, here called textures, and the views through which kernels reach them.

use pyroclast_compiler::image::Shape;
use rustc_hash::FxHashMap;

use super::Native;
use crate::cl::*;

/// How a pixel is stored. What its channels stand for is the kernels' business.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Texel {
    /// 1, 2 or 4.
    pub channels: u8,
    pub channel_type: cl_channel_type,
}

impl Texel {
    pub const CHANNEL_TYPES: [cl_channel_type; 12] = [
        CL_UNORM_INT8,
        CL_UNORM_INT16,
        CL_SNORM_INT8,
        CL_SNORM_INT16,
        CL_HALF_FLOAT,
        CL_FLOAT,
        CL_SIGNED_INT8,
        CL_SIGNED_INT16,
        CL_SIGNED_INT32,
        CL_UNSIGNED_INT8,
        CL_UNSIGNED_INT16,
        CL_UNSIGNED_INT32,
    ];

    pub(super) fn all() -> impl Iterator<Item = Texel> {
        let of_type = |channel_type| [1, 2, 4].map(|channels| Texel { channels, channel_type });
        Self::CHANNEL_TYPES.into_iter().flat_map(of_type)
    }

    pub(super) fn holds_integers(self) -> bool {
        (CL_SIGNED_INT8..=CL_UNSIGNED_INT32).contains(&self.channel_type)
    }

    pub(super) fn channel_bytes(self) -> u64 {
        match self.channel_type {
            CL_UNORM_INT8 | CL_SNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8 => 1,
            CL_FLOAT | CL_SIGNED_INT32 | CL_UNSIGNED_INT32 => 4,
            _ => 2,
        }
    }

    pub fn bytes(self) -> u64 {
        self.channel_bytes() * u64::from(self.channels)
    }

    /// The texel that shows the same channels as they are stored.
    pub fn bits(self) -> Self {
        let types = [CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32];
        Texel { channel_type: types[self.channel_bytes().ilog2() as usize], ..self }
    }
}

/// What kernels can do with a texel in one kind of memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Abilities {
    pub reads: bool,
    pub filters: bool,
    pub writes: bool,
}

#[derive(Clone, Debug)]
pub struct ImageSupport {
    /// Of 1D and 2D images and their arrays.
    pub max_side: u32,
    pub max_volume_side: u32,
    pub max_layers: u32,
    pub max_buffer_pixels: u32,
    /// Of one kernel.
    pub max_sampled: u32,
    pub max_storage: u32,
    /// Whether a kernel can both read and write one image.
    pub read_write: bool,
    /// Whether a kernel may fetch a pixel beyond a texture, if it has no use for the result.
    pub fetches_anywhere: bool,
    /// In a texture, in rows, and in a buffer.
    pub(super) abilities: FxHashMap<Texel, [Abilities; 3]>,
}

impl ImageSupport {
    /// The most pixels or layers along each coordinate.
    pub fn max_size(&self, shape: Shape) -> [u64; 3] {
        let size = match shape {
            Shape::Buffer => [self.max_buffer_pixels, 1, 1],
            Shape::Line => [self.max_side, 1, 1],
            Shape::LineArray => [self.max_side, self.max_layers, 1],
            Shape::Plane => [self.max_side, self.max_side, 1],
            Shape::PlaneArray => [self.max_side, self.max_side, self.max_layers],
            Shape::Volume => [self.max_volume_side; 3],
        };
        size.map(u64::from)
    }

    pub fn in_texture(&self, texel: Texel) -> Abilities {
        self.abilities[&texel][0]
    }

    /// As a texture laid over a buffer's rows.
    pub fn in_rows(&self, texel: Texel) -> Abilities {
        self.abilities[&texel][1]
    }

    pub fn in_buffer(&self, texel: Texel) -> Abilities {
        self.abilities[&texel][2]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureSpec {
    /// Not [`Shape::Buffer`].
    pub shape: Shape,
    /// Pixels or layers along each coordinate.
    pub size: [u64; 3],
    pub texel: Texel,
    /// Whether kernels may write it.
    pub writable: bool,
    /// Whether it also gets a view that converts from sRGB.
    pub srgb: bool,
}

/// The first command that uses it must be [`Encoder::prepare_texture`](super::Encoder::prepare_texture).
pub struct Texture {
    pub spec: TextureSpec,
    /// Of its channels as floats, and as bits. The two are one for a texture of integers.
    pub views: [View; 2],
    pub srgb_view: Option<View>,
    pub(super) native: Native,
}

/// A range of a buffer as a row of texels.
pub struct TexelBuffer {
    pub view: View,
    pub(super) _native: Native,
}

/// A box of a texture, and the same box in a buffer.
#[derive(Clone, Copy, Debug)]
pub struct TextureRegion {
    pub origin: [u64; 3],
    pub size: [u64; 3],
    /// From the allocation's start, and a multiple of the texel's size.
    pub buffer_offset: u64,
    pub row_pixels: u64,
    pub slice_rows: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewKind {
    Texture,
    Buffer,
    Sampler,
}

/// It is valid as long as what it shows.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub kind: ViewKind,
    pub(super) handle: u64,
}

/// One of a kernel's bindings, for one launch.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub binding: u32,
    pub view: View,
    pub is_storage: bool,
}
