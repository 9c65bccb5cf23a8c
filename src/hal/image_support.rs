//! What a device can do with images.

use ash::vk;
use pyroclast_compiler::image::Shape;
use rustc_hash::FxHashMap;
use wgpu_hal::vulkan;

use super::features::{Features, all};
use crate::cl::*;

/// How a pixel is stored. What its channels stand for is the kernels' business.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Texel {
    /// 1, 2 or 4.
    pub channels: u8,
    pub channel_type: cl_channel_type,
}

macro_rules! formats {
    ($($channel_type:ident: $bytes:literal, $one:ident $two:ident $four:ident;)*) => {
        [$(($channel_type, $bytes, [vk::Format::$one, vk::Format::$two, vk::Format::$four])),*]
    };
}

/// Each channel type with its size, and its formats of 1, 2 and 4 channels. Kernels extend the signs of integers.
const FORMATS: [(cl_channel_type, u64, [vk::Format; 3]); 12] = formats! {
    CL_UNORM_INT8: 1, R8_UNORM R8G8_UNORM R8G8B8A8_UNORM;
    CL_UNORM_INT16: 2, R16_UNORM R16G16_UNORM R16G16B16A16_UNORM;
    CL_SNORM_INT8: 1, R8_SNORM R8G8_SNORM R8G8B8A8_SNORM;
    CL_SNORM_INT16: 2, R16_SNORM R16G16_SNORM R16G16B16A16_SNORM;
    CL_HALF_FLOAT: 2, R16_SFLOAT R16G16_SFLOAT R16G16B16A16_SFLOAT;
    CL_FLOAT: 4, R32_SFLOAT R32G32_SFLOAT R32G32B32A32_SFLOAT;
    CL_SIGNED_INT8: 1, R8_UINT R8G8_UINT R8G8B8A8_UINT;
    CL_SIGNED_INT16: 2, R16_UINT R16G16_UINT R16G16B16A16_UINT;
    CL_SIGNED_INT32: 4, R32_UINT R32G32_UINT R32G32B32A32_UINT;
    CL_UNSIGNED_INT8: 1, R8_UINT R8G8_UINT R8G8B8A8_UINT;
    CL_UNSIGNED_INT16: 2, R16_UINT R16G16_UINT R16G16B16A16_UINT;
    CL_UNSIGNED_INT32: 4, R32_UINT R32G32_UINT R32G32B32A32_UINT;
};

impl Texel {
    pub fn channel_types() -> [cl_channel_type; 12] {
        FORMATS.map(|(channel_type, ..)| channel_type)
    }

    fn row(self) -> (cl_channel_type, u64, [vk::Format; 3]) {
        FORMATS.into_iter().find(|row| row.0 == self.channel_type).expect("texels have the listed channel types")
    }

    pub fn bytes(self) -> u64 {
        self.row().1 * u64::from(self.channels)
    }

    /// The texel that shows the same channels as they are stored.
    pub fn bits(self) -> Self {
        let types = [CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32];
        Texel { channel_type: types[self.row().1.ilog2() as usize], ..self }
    }

    pub(super) fn format(self) -> vk::Format {
        self.row().2[self.channels.ilog2() as usize]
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
    /// The bytes that must lie between a texture and anything else.
    pub(super) granularity: u64,
    formats: FxHashMap<Texel, vk::FormatProperties>,
}

impl ImageSupport {
    /// `None` where images cannot be offered.
    pub(super) fn query(
        adapter: &vulkan::Adapter,
        features: &Features,
        limits: &vk::PhysicalDeviceLimits,
    ) -> Option<Self> {
        let instance = adapter.shared_instance().raw_instance();
        let properties = |texel: Texel| {
            // SAFETY: the physical device came from this instance.
            (texel, unsafe {
                instance.get_physical_device_format_properties(adapter.raw_physical_device(), texel.format())
            })
        };
        let texels =
            Texel::channel_types().map(|channel_type| [1, 2, 4].map(|channels| Texel { channels, channel_type }));
        // Sub-buffers are aligned to no more than this.
        let views_any_buffer = limits.min_texel_buffer_offset_alignment <= crate::memory::BASE_ALIGNMENT;
        (all([features.core.shader_storage_image_write_without_format]) && views_any_buffer).then(|| ImageSupport {
            max_side: limits.max_image_dimension1_d.min(limits.max_image_dimension2_d),
            max_volume_side: limits.max_image_dimension3_d,
            max_layers: limits.max_image_array_layers,
            max_buffer_pixels: limits.max_texel_buffer_elements.min(1 << 30),
            // What OpenCL asks for. Vulkan's limits run to a million.
            max_sampled: limits.max_per_stage_descriptor_sampled_images.min(128),
            max_storage: limits.max_per_stage_descriptor_storage_images.min(64),
            read_write: all([features.core.shader_storage_image_read_without_format]),
            granularity: limits.buffer_image_granularity,
            formats: texels.into_iter().flatten().map(properties).collect(),
        })
    }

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
        self.tiled(texel, |format| format.optimal_tiling_features)
    }

    /// As a texture laid over a buffer's rows.
    pub fn in_rows(&self, texel: Texel) -> Abilities {
        self.tiled(texel, |format| format.linear_tiling_features)
    }

    pub fn in_buffer(&self, texel: Texel) -> Abilities {
        let features = self.formats[&texel].buffer_features & self.formats[&texel.bits()].buffer_features;
        Abilities {
            reads: features.contains(vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER),
            filters: false,
            writes: features.contains(vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER),
        }
    }

    fn tiled(&self, texel: Texel, features_of: fn(&vk::FormatProperties) -> vk::FormatFeatureFlags) -> Abilities {
        let own = features_of(&self.formats[&texel]);
        let features = own & features_of(&self.formats[&texel.bits()]);
        Abilities {
            reads: features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE),
            filters: own.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR),
            writes: features.contains(vk::FormatFeatureFlags::STORAGE_IMAGE),
        }
    }
}
