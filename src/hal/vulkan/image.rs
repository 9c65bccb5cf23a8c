//! Vulkan's images, here called textures, and its views of buffers as texels. Textures stay in the general layout.

use ash::vk::{self, Handle};
use pyroclast_compiler::image::Shape;

use super::gpu::VulkanGpu;
use super::image_support::format_of;
use super::memory::Part;
use crate::cl::*;
use crate::hal::{
    ALIGNMENT, Allocation, Gpu as _, Native, Placement, Texel, TexelBuffer, Texture, TextureRegion, TextureSpec, View,
    ViewKind,
};
use crate::{Result, ensure};

impl TextureSpec {
    /// The offset and extent of a box, and its layers.
    pub(super) fn locate(
        &self,
        origin: [u64; 3],
        size: [u64; 3],
    ) -> (vk::Offset3D, vk::Extent3D, vk::ImageSubresourceLayers) {
        let (mut origin, mut size) = (origin.map(|start| start as u32), size.map(|length| length as u32));
        let mut layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        if self.shape.is_array() {
            let axis = self.shape.coordinates() - 1;
            layers.base_array_layer = std::mem::replace(&mut origin[axis], 0);
            layers.layer_count = std::mem::replace(&mut size[axis], 1);
        }
        let ([x, y, z], [width, height, depth]) = (origin.map(|start| start as i32), size);
        (vk::Offset3D { x, y, z }, vk::Extent3D { width, height, depth }, layers)
    }

    fn types(&self) -> (vk::ImageType, vk::ImageViewType) {
        match self.shape {
            Shape::Buffer | Shape::Line => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D),
            Shape::LineArray => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D_ARRAY),
            Shape::Plane => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D),
            Shape::PlaneArray => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D_ARRAY),
            Shape::Volume => (vk::ImageType::TYPE_3D, vk::ImageViewType::TYPE_3D),
        }
    }

    /// Those of its views: its own, the one of its bits if that differs, and the one for sRGB.
    fn formats(&self) -> Vec<vk::Format> {
        let mut formats = vec![format_of(self.texel), format_of(self.texel.bits())];
        formats.dedup();
        formats.extend(self.srgb.then_some(SRGB));
        formats
    }

    fn shader_usage(&self) -> vk::ImageUsageFlags {
        vk::ImageUsageFlags::SAMPLED | if self.writable { vk::ImageUsageFlags::STORAGE } else { Default::default() }
    }
}

const SRGB: vk::Format = vk::Format::R8G8B8A8_SRGB;

const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

/// What stands behind a texture.
pub struct VulkanImage {
    gpu: &'static VulkanGpu,
    spec: TextureSpec,
    pub raw: vk::Image,
    first_layout: vk::ImageLayout,
    views: Vec<(vk::Format, vk::ImageView)>,
}

impl VulkanImage {
    pub fn of(texture: &Texture) -> &Self {
        texture.native.get()
    }

    /// One without memory, and what memory it needs.
    fn new(
        gpu: &'static VulkanGpu,
        spec: TextureSpec,
        tiling: vk::ImageTiling,
        flags: vk::ImageCreateFlags,
    ) -> Result<(Self, vk::MemoryRequirements)> {
        let (_, extent, layers) = spec.locate([0; 3], spec.size);
        let (usage, first_layout) = match tiling {
            vk::ImageTiling::LINEAR => (spec.shader_usage(), vk::ImageLayout::PREINITIALIZED),
            _ => {
                let transfers = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
                (spec.shader_usage() | transfers, vk::ImageLayout::UNDEFINED)
            }
        };
        let formats = spec.formats();
        let flags = if formats.len() > 1 { flags | vk::ImageCreateFlags::MUTABLE_FORMAT } else { flags };
        let (format, kind) = (format_of(spec.texel), spec.types().0);
        let (instance, physical) = (gpu.device().shared_instance().raw_instance(), gpu.device().raw_physical_device());
        // SAFETY: the physical device came from this instance.
        let limits = unsafe {
            instance.get_physical_device_image_format_properties(physical, format, kind, tiling, usage, flags)
        };
        let name = &gpu.profile.name;
        ensure!(limits.is_ok(), CL_IMAGE_FORMAT_NOT_SUPPORTED, "{name} has no images of this format and shape");
        let vk::ImageFormatProperties { max_extent: most, max_array_layers, max_resource_size, .. } = limits?;
        let fits = extent.width <= most.width && extent.height <= most.height && extent.depth <= most.depth;
        ensure!(
            fits && layers.layer_count <= max_array_layers,
            CL_INVALID_IMAGE_SIZE,
            "the image is too large for {name}"
        );
        let bytes = spec.size.iter().product::<u64>() * spec.texel.bytes();
        ensure!(bytes <= max_resource_size, CL_OUT_OF_RESOURCES, "images hold at most {max_resource_size} bytes");
        // Knowing them all, a driver can still compress the texture.
        let mut formats = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        let info = vk::ImageCreateInfo::default()
            .push_next(&mut formats)
            .flags(flags)
            .image_type(kind)
            .format(format)
            .extent(extent)
            .mip_levels(1)
            .array_layers(layers.layer_count)
            .samples(vk::SampleCountFlags::TYPE_1)
            .tiling(tiling)
            .usage(usage)
            .initial_layout(first_layout);
        // SAFETY: the device has just said that it supports such an image.
        let raw = unsafe { gpu.raw().create_image(&info, None) }?;
        // SAFETY: the image is this device's.
        let needs = unsafe { gpu.raw().get_image_memory_requirements(raw) };
        Ok((VulkanImage { gpu, spec, raw, first_layout, views: Vec::new() }, needs))
    }

    /// `offset` is within the allocation. `None` if the memory there does not meet the needs.
    fn bind(self, needs: vk::MemoryRequirements, allocation: &Allocation, offset: u64) -> Result<Option<Texture>> {
        let part = Part::of(allocation);
        let (device, start) = (self.gpu.raw(), part.buffer_offset + offset);
        let fits = start.is_multiple_of(needs.alignment) && offset + needs.size <= allocation.size();
        let Some((memory, _)) = part.memory.filter(|(_, kind)| fits && needs.memory_type_bits >> kind & 1 == 1) else {
            return Ok(None);
        };
        // SAFETY: the memory meets the image's needs, and a block's buffer starts where its memory does.
        unsafe { device.bind_image_memory(self.raw, memory, start) }?;
        self.with_views().map(Some)
    }

    /// Only once it has its memory.
    fn with_views(mut self) -> Result<Texture> {
        let device = self.gpu.raw();
        for format in self.spec.formats() {
            let usage = if format == SRGB { vk::ImageUsageFlags::SAMPLED } else { self.spec.shader_usage() };
            let mut usage = vk::ImageViewUsageCreateInfo::default().usage(usage);
            let info = vk::ImageViewCreateInfo::default().image(self.raw).view_type(self.spec.types().1).format(format);
            // SAFETY: the image has memory, and every device can sample this sRGB format.
            let view = unsafe { device.create_image_view(&info.subresource_range(WHOLE).push_next(&mut usage), None) }?;
            self.views.push((format, view));
        }
        let view_as = |format| {
            let (_, view) = self.views.iter().find(|view| view.0 == format)?;
            Some(View { kind: ViewKind::Texture, handle: view.as_raw() })
        };
        let texels = [self.spec.texel, self.spec.texel.bits()];
        let views = texels.map(|texel| view_as(format_of(texel)).expect("a texture has a view of each of its formats"));
        Ok(Texture { spec: self.spec, views, srgb_view: view_as(SRGB), native: Native::new(self) })
    }

    /// Brings a new one into the general layout.
    pub fn first_barrier(&self) -> vk::ImageMemoryBarrier<'static> {
        vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .old_layout(self.first_layout)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(self.raw)
            .subresource_range(WHOLE)
    }
}

impl Drop for VulkanImage {
    fn drop(&mut self) {
        // SAFETY: no command uses them any more.
        self.gpu.destroy(|device| unsafe {
            self.views.iter().for_each(|&(_, view)| device.destroy_image_view(view, None));
            device.destroy_image(self.raw, None);
        });
    }
}

struct BufferView {
    gpu: &'static VulkanGpu,
    raw: vk::BufferView,
}

impl Drop for BufferView {
    fn drop(&mut self) {
        // SAFETY: no command uses it any more.
        self.gpu.destroy(|device| unsafe { device.destroy_buffer_view(self.raw, None) });
    }
}

pub fn allocate(gpu: &'static VulkanGpu, spec: TextureSpec) -> Result<Allocation> {
    let (texture, needs) = VulkanImage::new(gpu, spec, vk::ImageTiling::OPTIMAL, Default::default())?;
    let granularity = gpu.details.texture_granularity;
    let alignment = needs.alignment.max(granularity).max(ALIGNMENT);
    let size = needs.size.next_multiple_of(alignment) + alignment;
    if size + ALIGNMENT > gpu.details.max_block_bytes && gpu.details.binds_sparsely {
        return allocate_sparsely(gpu, spec);
    }
    let mut allocation = gpu.allocate(Placement::Device, size)?;
    let start = Part::of(&allocation).buffer_offset;
    let offset = start.next_multiple_of(alignment) - start;
    let texture = texture.bind(needs, &allocation, offset)?.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
    allocation.texture = Some(Box::new(texture));
    Ok(allocation)
}

fn allocate_sparsely(gpu: &'static VulkanGpu, spec: TextureSpec) -> Result<Allocation> {
    let (texture, needs) = VulkanImage::new(gpu, spec, vk::ImageTiling::OPTIMAL, vk::ImageCreateFlags::SPARSE_BINDING)?;
    let mut allocation = gpu.allocate(Placement::Device, needs.size.max(gpu.details.max_block_bytes))?;
    gpu.bind_image_pieces(texture.raw, needs, &allocation)?;
    allocation.texture = Some(Box::new(texture.with_views()?));
    Ok(allocation)
}

pub fn over_rows(
    gpu: &'static VulkanGpu,
    spec: TextureSpec,
    rows: &Allocation,
    offset: u64,
    pitch: u64,
) -> Option<Texture> {
    let (texture, needs) = VulkanImage::new(gpu, spec, vk::ImageTiling::LINEAR, Default::default()).ok()?;
    let colour = vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR);
    // SAFETY: the image is linear, and has this subresource.
    let layout = unsafe { gpu.raw().get_image_subresource_layout(texture.raw, colour) };
    (layout.offset == 0 && layout.row_pitch == pitch).then(|| texture.bind(needs, rows, offset).ok()?)?
}

pub fn texel_buffer(
    gpu: &'static VulkanGpu,
    texel: Texel,
    within: &Allocation,
    offset: u64,
    bytes: u64,
) -> Result<TexelBuffer> {
    assert!(offset + bytes <= within.size());
    let info = vk::BufferViewCreateInfo::default().buffer(Part::of(within).buffer).format(format_of(texel));
    // SAFETY: the range lies within the buffer, at an offset whose alignment was checked with the device's limits.
    let raw = unsafe {
        gpu.raw().create_buffer_view(&info.offset(Part::of(within).buffer_offset + offset).range(bytes), None)
    }?;
    let view = View { kind: ViewKind::Buffer, handle: raw.as_raw() };
    Ok(TexelBuffer { view, _native: Native::new(BufferView { gpu, raw }) })
}

impl TextureRegion {
    pub(super) fn to_vulkan(self, texture: &Texture, buffer: &Allocation) -> vk::BufferImageCopy {
        let [width, height, depth] = self.size;
        let pixels = ((depth - 1) * self.slice_rows + height - 1) * self.row_pixels + width;
        assert!(self.buffer_offset + pixels * texture.spec.texel.bytes() <= buffer.size());
        assert!((0..3).all(|axis| self.origin[axis] + self.size[axis] <= texture.spec.size[axis]));
        let (image_offset, image_extent, image_subresource) = texture.spec.locate(self.origin, self.size);
        vk::BufferImageCopy {
            buffer_offset: Part::of(buffer).buffer_offset + self.buffer_offset,
            buffer_row_length: self.row_pixels as u32,
            buffer_image_height: if texture.spec.shape == Shape::LineArray { 1 } else { self.slice_rows as u32 },
            image_subresource,
            image_offset,
            image_extent,
        }
    }
}
