//! Compute pipelines.

use std::ffi::CString;

use ash::vk;
use pyroclast_compiler::back::vulkan::{ENTRY_POINT, Specialisation, specialise};
use pyroclast_compiler::binary;
use pyroclast_compiler::cache::KeyBuilder;
use wgpu_hal::{Device as _, vulkan};

use super::descriptors::Layouts;
use super::gpu::VulkanGpu;
use crate::cl::*;
use crate::hal::{DeviceKind, Form, Native, Pipeline, PipelineSource, Report};
use crate::{Error, Result};

pub struct VulkanPipeline {
    gpu: &'static VulkanGpu,
    pub raw: vk::Pipeline,
    /// `None` if it has no descriptors, and so the device's common layout.
    pub layouts: Option<Layouts>,
}

impl VulkanPipeline {
    pub fn of(pipeline: &Pipeline) -> &Self {
        pipeline.native.get()
    }
}

impl Drop for VulkanPipeline {
    fn drop(&mut self) {
        // SAFETY: no command uses it any more.
        self.gpu.destroy(|device| unsafe { device.destroy_pipeline(self.raw, None) });
    }
}

pub fn create(gpu: &'static VulkanGpu, source: &PipelineSource) -> Result<Pipeline> {
    let Form { local_size, local_bytes, paired, tiled } = source.form;
    let spirv =
        specialise(source.kernel, &Specialisation { local_size, local_bytes, paired, tiled, modes: source.modes });
    // Software drivers put nothing in a pipeline cache.
    let on_disk = source.cache.filter(|_| gpu.profile.kind != DeviceKind::Cpu).map(|cache| {
        let mut key = KeyBuilder::new("pipeline");
        // What one version of this driver made the GPU's compile is not trusted by another.
        key.add(&binary::fingerprint(source.target));
        key.add(&gpu.details.pipeline_cache_uuid).add(gpu.profile.name.as_bytes());
        key.add(gpu.profile.driver.as_bytes()).add(&source.sub_group_size.unwrap_or(0).to_le_bytes());
        (cache, key.add(&spirv.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).finish())
    });
    let found = on_disk.map(|(cache, key)| cache.find_or_claim(&key, || cache.get(&key)));
    let cached = found.as_ref().and_then(|found| found.as_deref().ok()).unwrap_or_default();
    let info = vk::PipelineCacheCreateInfo::default().initial_data(cached);
    // SAFETY: the data is empty or came from a driver, which checks that it is its own.
    let cache = unsafe { gpu.raw().create_pipeline_cache(&info, None) }?;
    let created = create_in_cache(gpu, source, &spirv, cache);
    // SAFETY: the cache is ours alone, and pipelines do not depend on it.
    let to_cache = unsafe {
        let to_cache = gpu.raw().get_pipeline_cache_data(cache);
        gpu.raw().destroy_pipeline_cache(cache, None);
        to_cache
    };
    let report = Report { from_cache: !cached.is_empty(), ..Report::default() };
    let pipeline = Pipeline { max_group_size: gpu.profile.max_work_group_size, report, native: Native::new(created?) };
    if let Some((cache, key)) = on_disk.filter(|_| cached.is_empty()) {
        cache.put(&key, &to_cache.unwrap_or_default());
    }
    Ok(pipeline)
}

fn create_in_cache(
    gpu: &'static VulkanGpu,
    source: &PipelineSource,
    spirv: &[u32],
    cache: vk::PipelineCache,
) -> Result<VulkanPipeline> {
    let refused = |reason: String| Error::new(CL_OUT_OF_RESOURCES, format!("Vulkan refused a kernel: {reason}"));
    let name = CString::new(ENTRY_POINT).map_err(|error| refused(error.to_string()))?;
    let layouts = (!source.descriptors.is_empty()).then(|| Layouts::new(gpu, source.descriptors)).transpose()?;
    let layout = layouts.as_ref().map_or(gpu.layout, |layouts| layouts.pipeline);
    let runtime_checks = wgpu_types::ShaderRuntimeChecks::unchecked();
    let descriptor = wgpu_hal::ShaderModuleDescriptor { label: None, runtime_checks };
    // SAFETY: the compiler emits valid modules that need only what the device was opened with.
    let module = unsafe { gpu.device().create_shader_module(&descriptor, wgpu_hal::ShaderInput::SpirV(spirv)) }
        .map_err(|error| refused(error.to_string()))?;
    let vulkan::ShaderModule::Raw(raw) = module else {
        return Err(refused("the module was not passed through".into()));
    };
    let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
    let mut stage =
        vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).module(raw).name(&name);
    if let Some(size) = source.sub_group_size.filter(|_| gpu.details.can_require_sub_group_size) {
        required.required_subgroup_size = size;
        stage = stage.push_next(&mut required);
        if source.form.local_size.iter().product::<u32>().is_multiple_of(size) {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
    }
    if source.kernel.descriptor.full_sub_groups.is_some() {
        stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
    }
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
    // SAFETY: the module fits the layout, and is not needed once the pipeline exists.
    let created = unsafe {
        let created = gpu.raw().create_compute_pipelines(cache, &[info], None);
        gpu.device().destroy_shader_module(module);
        created
    };
    Ok(VulkanPipeline { gpu, layouts, raw: created.map_err(|(_, error)| refused(format!("{error:?}")))?[0] })
}
