//! What a device can do with images.

use ash::{khr, vk};
use wgpu_hal::vulkan;

use super::features::{Features, all};
use crate::cl::*;
use crate::hal::{Abilities, BASE_ALIGNMENT, ImageSupport, Texel};

macro_rules! formats {
    ($($channel_type:ident: $one:ident $two:ident $four:ident;)*) => {
        [$(($channel_type, [vk::Format::$one, vk::Format::$two, vk::Format::$four])),*]
    };
}

/// Each channel type with its formats of 1, 2 and 4 channels. Kernels extend the signs of integers.
const FORMATS: [(cl_channel_type, [vk::Format; 3]); 12] = formats! {
    CL_UNORM_INT8: R8_UNORM R8G8_UNORM R8G8B8A8_UNORM;
    CL_UNORM_INT16: R16_UNORM R16G16_UNORM R16G16B16A16_UNORM;
    CL_SNORM_INT8: R8_SNORM R8G8_SNORM R8G8B8A8_SNORM;
    CL_SNORM_INT16: R16_SNORM R16G16_SNORM R16G16B16A16_SNORM;
    CL_HALF_FLOAT: R16_SFLOAT R16G16_SFLOAT R16G16B16A16_SFLOAT;
    CL_FLOAT: R32_SFLOAT R32G32_SFLOAT R32G32B32A32_SFLOAT;
    CL_SIGNED_INT8: R8_UINT R8G8_UINT R8G8B8A8_UINT;
    CL_SIGNED_INT16: R16_UINT R16G16_UINT R16G16B16A16_UINT;
    CL_SIGNED_INT32: R32_UINT R32G32_UINT R32G32B32A32_UINT;
    CL_UNSIGNED_INT8: R8_UINT R8G8_UINT R8G8B8A8_UINT;
    CL_UNSIGNED_INT16: R16_UINT R16G16_UINT R16G16B16A16_UINT;
    CL_UNSIGNED_INT32: R32_UINT R32G32_UINT R32G32B32A32_UINT;
};

pub fn format_of(texel: Texel) -> vk::Format {
    let row = FORMATS.into_iter().find(|row| row.0 == texel.channel_type);
    row.expect("texels have the listed channel types").1[texel.channels.ilog2() as usize]
}

/// From the properties of a texel's own format, and of that of its bits.
fn abilities(own: vk::FormatProperties, bits: vk::FormatProperties) -> [Abilities; 3] {
    use vk::FormatFeatureFlags as Flags;
    let tiled = |own: Flags, bits: Flags| Abilities {
        reads: (own & bits).contains(Flags::SAMPLED_IMAGE),
        filters: own.contains(Flags::SAMPLED_IMAGE_FILTER_LINEAR),
        writes: (own & bits).contains(Flags::STORAGE_IMAGE),
    };
    let in_buffer = own.buffer_features & bits.buffer_features;
    [
        tiled(own.optimal_tiling_features, bits.optimal_tiling_features),
        tiled(own.linear_tiling_features, bits.linear_tiling_features),
        Abilities {
            reads: in_buffer.contains(Flags::UNIFORM_TEXEL_BUFFER),
            filters: false,
            writes: in_buffer.contains(Flags::STORAGE_TEXEL_BUFFER),
        },
    ]
}

/// Intel's drivers before Arc promise reads of storage images format by format. They must offer the query's extension.
fn is_read_wherever_written(adapter: &vulkan::Adapter, texel: Texel) -> bool {
    use vk::FormatFeatureFlags2 as Flags;
    let mut all = vk::FormatProperties3::default();
    let mut chain = vk::FormatProperties2::default().push_next(&mut all);
    // SAFETY: the physical device came from this instance, and knows the structure.
    unsafe {
        adapter.shared_instance().raw_instance().get_physical_device_format_properties2(
            adapter.raw_physical_device(),
            format_of(texel),
            &mut chain,
        )
    };
    [all.optimal_tiling_features, all.linear_tiling_features, all.buffer_features].into_iter().all(|flags| {
        flags.contains(Flags::STORAGE_READ_WITHOUT_FORMAT)
            || !flags.intersects(Flags::STORAGE_IMAGE | Flags::STORAGE_TEXEL_BUFFER)
    })
}

/// `None` where images cannot be offered.
pub fn query(
    adapter: &vulkan::Adapter,
    features: &Features,
    limits: &vk::PhysicalDeviceLimits,
) -> Option<ImageSupport> {
    let (instance, device) = (adapter.shared_instance().raw_instance(), adapter.raw_physical_device());
    // SAFETY: the physical device came from this instance.
    let properties = |texel| unsafe { instance.get_physical_device_format_properties(device, format_of(texel)) };
    let of_texel = |texel: Texel| (texel, abilities(properties(texel), properties(texel.bits())));
    // Sub-buffers are aligned to no more than this.
    let views_any_buffer = limits.min_texel_buffer_offset_alignment <= BASE_ALIGNMENT;
    (all([features.core.shader_storage_image_write_without_format]) && views_any_buffer).then(|| ImageSupport {
        max_side: limits.max_image_dimension1_d.min(limits.max_image_dimension2_d),
        max_volume_side: limits.max_image_dimension3_d,
        max_layers: limits.max_image_array_layers,
        max_buffer_pixels: limits.max_texel_buffer_elements.min(1 << 30),
        // What OpenCL asks for. Vulkan's limits run to a million.
        max_sampled: limits.max_per_stage_descriptor_sampled_images.min(128),
        max_storage: limits.max_per_stage_descriptor_storage_images.min(64),
        fetches_anywhere: false,
        read_write: all([features.core.shader_storage_image_read_without_format])
            || (features.extensions.contains(&khr::format_feature_flags2::NAME)
                && Texel::all().all(|texel| is_read_wherever_written(adapter, texel))),
        abilities: Texel::all().map(of_texel).collect(),
    })
}
