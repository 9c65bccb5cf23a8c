//! Compute pipelines.

use std::ffi::CString;

use ash::vk;
use pyroclast_compiler::executable::ENTRY_POINT;
use wgpu_hal::{Device as _, vulkan};

use super::descriptors::Layouts;
use super::{Descriptor, Gpu};
use crate::cl::*;
use crate::{Error, Result};

pub struct PipelineSource<'a> {
    /// A module from our compiler, already specialised.
    pub spirv: &'a [u32],
    pub local_size: [u32; 3],
    /// For a kernel that uses sub-groups, whose work-groups are one row to Vulkan.
    pub sub_group_size: Option<u32>,
    /// An example of those that it will be used with.
    pub descriptors: &'a [Descriptor],
    /// What an earlier creation of the same pipeline gave; empty if there was none.
    pub cached: &'a [u8],
}

/// It must outlive the commands that use it.
pub struct Pipeline {
    gpu: &'static Gpu,
    pub(super) raw: vk::Pipeline,
    /// `None` if it has no descriptors, and so the device's common layout.
    pub(super) layouts: Option<Layouts>,
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: no command uses it any more.
        self.gpu.destroy(|device| unsafe { device.destroy_pipeline(self.raw, None) });
    }
}

impl Gpu {
    /// Also gives the bytes that make the next creation quick. Drivers need a large stack for this.
    pub fn create_pipeline(&'static self, source: &PipelineSource) -> Result<(Pipeline, Vec<u8>)> {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(source.cached);
        // SAFETY: the data is empty or came from a driver, which checks that it is its own.
        let cache = unsafe { self.raw().create_pipeline_cache(&info, None) }?;
        let created = self.create_in_cache(source, cache);
        // SAFETY: the cache is ours alone, and pipelines do not depend on it.
        let cached = unsafe {
            let cached = self.raw().get_pipeline_cache_data(cache);
            self.raw().destroy_pipeline_cache(cache, None);
            cached
        };
        Ok((created?, cached.unwrap_or_default()))
    }

    fn create_in_cache(&'static self, source: &PipelineSource, cache: vk::PipelineCache) -> Result<Pipeline> {
        let refused = |reason: String| Error::new(CL_OUT_OF_RESOURCES, format!("Vulkan refused a kernel: {reason}"));
        let name = CString::new(ENTRY_POINT).map_err(|error| refused(error.to_string()))?;
        let layouts = (!source.descriptors.is_empty()).then(|| Layouts::new(self, source.descriptors)).transpose()?;
        let layout = layouts.as_ref().map_or(self.layout, |layouts| layouts.pipeline);
        let runtime_checks = wgpu_types::ShaderRuntimeChecks::unchecked();
        let descriptor = wgpu_hal::ShaderModuleDescriptor { label: None, runtime_checks };
        // SAFETY: the compiler emits valid modules that need only what the device was opened with.
        let module =
            unsafe { self.device.create_shader_module(&descriptor, wgpu_hal::ShaderInput::SpirV(source.spirv)) }
                .map_err(|error| refused(error.to_string()))?;
        let vulkan::ShaderModule::Raw(raw) = module else {
            return Err(refused("the module was not passed through".into()));
        };
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        let mut stage =
            vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE).module(raw).name(&name);
        if let Some(size) = source.sub_group_size.filter(|_| self.capabilities.can_require_sub_group_size) {
            required.required_subgroup_size = size;
            stage = stage.push_next(&mut required);
            if source.local_size.iter().product::<u32>().is_multiple_of(size) {
                stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
            }
        }
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        // SAFETY: the module fits the layout, and is not needed once the pipeline exists.
        let created = unsafe {
            let created = self.raw().create_compute_pipelines(cache, &[info], None);
            self.device.destroy_shader_module(module);
            created
        };
        Ok(Pipeline { gpu: self, layouts, raw: created.map_err(|(_, error)| refused(format!("{error:?}")))?[0] })
    }
}
