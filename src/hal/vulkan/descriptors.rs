//! The descriptor set through which a kernel reaches its images. Kernels without images have none.

use std::sync::OnceLock;

use ash::vk::{self, Handle};
use pyroclast_compiler::image::Wrap;
use smallvec::SmallVec;

use super::gpu::VulkanGpu;
use crate::Result;
use crate::hal::{Descriptor, View, ViewKind};

impl Descriptor {
    const TYPES: [vk::DescriptorType; 5] = [
        vk::DescriptorType::SAMPLED_IMAGE,
        vk::DescriptorType::STORAGE_IMAGE,
        vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        vk::DescriptorType::SAMPLER,
    ];

    fn ty(&self) -> vk::DescriptorType {
        Self::TYPES[match self.view.kind {
            ViewKind::Texture => usize::from(self.is_storage),
            ViewKind::Buffer => 2 + usize::from(self.is_storage),
            ViewKind::Sampler => 4,
        }]
    }
}

/// The layouts of a pipeline that has descriptors.
pub struct Layouts {
    gpu: &'static VulkanGpu,
    set: vk::DescriptorSetLayout,
    pub pipeline: vk::PipelineLayout,
}

impl Layouts {
    /// For descriptors of the same bindings and kinds as these.
    pub fn new(gpu: &'static VulkanGpu, descriptors: &[Descriptor]) -> Result<Self> {
        let stage = vk::ShaderStageFlags::COMPUTE;
        let binding = |descriptor: &Descriptor| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(descriptor.binding);
            binding.descriptor_type(descriptor.ty()).descriptor_count(1).stage_flags(stage)
        };
        let bindings: Vec<_> = descriptors.iter().map(binding).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the bindings have distinct numbers.
        let sets = [unsafe { gpu.raw().create_descriptor_set_layout(&info, None) }?];
        let mut layouts = Layouts { gpu, set: sets[0], pipeline: vk::PipelineLayout::null() };
        let ranges = [vk::PushConstantRange::default().stage_flags(stage).size(gpu.details.push_constant_bytes)];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
        // SAFETY: the range is within the device's limit, and launches check the number of their images.
        layouts.pipeline = unsafe { gpu.raw().create_pipeline_layout(&info, None) }?;
        Ok(layouts)
    }
}

impl Drop for Layouts {
    fn drop(&mut self) {
        // SAFETY: they go with their pipeline, which no command uses any more.
        self.gpu.destroy(|device| unsafe {
            device.destroy_pipeline_layout(self.pipeline, None);
            device.destroy_descriptor_set_layout(self.set, None);
        });
    }
}

/// A device's linear filters, each made on first use.
#[derive(Default)]
pub(super) struct Samplers([OnceLock<Result<vk::Sampler>>; 6]);

impl Samplers {
    pub fn get(&self, device: &ash::Device, wrap: Wrap) -> Result<View> {
        let create = || {
            let mode = match wrap {
                Wrap::Edge | Wrap::EdgeInPixels => vk::SamplerAddressMode::CLAMP_TO_EDGE,
                Wrap::Border | Wrap::BorderInPixels => vk::SamplerAddressMode::CLAMP_TO_BORDER,
                Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
                Wrap::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            };
            let info = vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR).min_filter(vk::Filter::LINEAR);
            let info = info
                .address_mode_u(mode)
                .address_mode_v(mode)
                .address_mode_w(mode)
                .unnormalized_coordinates(wrap.is_in_pixels());
            // SAFETY: every device has such samplers.
            Ok(unsafe { device.create_sampler(&info.border_color(vk::BorderColor::FLOAT_TRANSPARENT_BLACK), None) }?)
        };
        let sampler = self.0[wrap as usize].get_or_init(create).clone()?;
        Ok(View { kind: ViewKind::Sampler, handle: sampler.as_raw() })
    }
}

/// Where the sets of one recording come from.
#[derive(Default)]
pub struct SetPools {
    pools: Vec<vk::DescriptorPool>,
    /// How many of the pools the recording has drawn on.
    used: usize,
    /// The descriptors that the last of those can still give.
    room: u32,
}

impl SetPools {
    /// More than any kernel has.
    const DESCRIPTORS: u32 = 256;

    /// # Safety
    /// No command may still use a set of theirs.
    pub unsafe fn reset(&mut self, gpu: &VulkanGpu) -> Result<()> {
        self.room = 0;
        for &pool in &self.pools[..std::mem::take(&mut self.used)] {
            // SAFETY: the caller's promise.
            unsafe { gpu.raw().reset_descriptor_pool(pool, vk::DescriptorPoolResetFlags::empty()) }?;
        }
        Ok(())
    }

    /// # Safety
    /// No command may still use a set of theirs.
    pub unsafe fn destroy(&mut self, gpu: &VulkanGpu) {
        for pool in std::mem::take(self).pools {
            // SAFETY: the caller's promise.
            unsafe { gpu.raw().destroy_descriptor_pool(pool, None) };
        }
    }

    fn allocate(
        &mut self,
        gpu: &VulkanGpu,
        layout: vk::DescriptorSetLayout,
        descriptors: u32,
    ) -> Result<vk::DescriptorSet> {
        if descriptors > self.room {
            if self.used == self.pools.len() {
                let sizes =
                    Descriptor::TYPES.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: Self::DESCRIPTORS });
                let info = vk::DescriptorPoolCreateInfo::default().max_sets(Self::DESCRIPTORS).pool_sizes(&sizes);
                // SAFETY: no size is 0.
                self.pools.push(unsafe { gpu.raw().create_descriptor_pool(&info, None) }?);
            }
            (self.used, self.room) = (self.used + 1, Self::DESCRIPTORS);
        }
        self.room -= descriptors;
        let (pool, layouts) = (self.pools[self.used - 1], [layout]);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        // SAFETY: the pool is this encoder's alone, and has room.
        Ok(unsafe { gpu.raw().allocate_descriptor_sets(&info) }?[0])
    }

    /// A new set that holds these descriptors, for which the layouts were made.
    pub fn write(&mut self, layouts: &Layouts, descriptors: &[Descriptor]) -> Result<vk::DescriptorSet> {
        let set = self.allocate(layouts.gpu, layouts.set, descriptors.len() as u32)?;
        let info = |&Descriptor { view: View { kind, handle }, .. }: &Descriptor| {
            let image = vk::DescriptorImageInfo::default();
            let image = match kind {
                ViewKind::Texture => image.image_view(Handle::from_raw(handle)).image_layout(vk::ImageLayout::GENERAL),
                ViewKind::Sampler => image.sampler(Handle::from_raw(handle)),
                ViewKind::Buffer => image,
            };
            (image, vk::BufferView::from_raw(handle))
        };
        let infos: SmallVec<[_; 8]> = descriptors.iter().map(info).collect();
        let writes: SmallVec<[_; 8]> = (descriptors.iter().zip(&infos))
            .map(|(descriptor, (image, buffer))| {
                let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(descriptor.binding);
                match descriptor.view.kind {
                    ViewKind::Buffer => write.texel_buffer_view(std::slice::from_ref(buffer)),
                    _ => write.image_info(std::slice::from_ref(image)),
                }
                .descriptor_type(descriptor.ty())
            })
            .collect();
        // SAFETY: the set is new, and the descriptors are those of its layout.
        unsafe { layouts.gpu.raw().update_descriptor_sets(&writes, &[]) };
        Ok(set)
    }
}
