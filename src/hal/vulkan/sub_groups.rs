//! What a device's sub-groups can do.

use ash::vk::{self, SubgroupFeatureFlags as Operations};

use super::features::{Features, all};

pub struct SubGroups<'a> {
    pub limits: &'a vk::PhysicalDeviceLimits,
    pub v11: &'a vk::PhysicalDeviceVulkan11Properties<'static>,
    pub size_control: &'a vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pub features: &'a Features,
}

impl SubGroups<'_> {
    /// Whether a pipeline both can and must say which size it wants.
    pub fn have_a_choice_of_size(&self) -> bool {
        let (control, features) = (self.size_control, &self.features.size_control);
        all([features.subgroup_size_control, features.compute_full_subgroups])
            && control.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && control.min_subgroup_size < control.max_subgroup_size
    }

    /// OpenCL lets a work-group be one row. On Intel's GPUs, it is kept small enough for the least size of sub-group,
    /// which programs count on there.
    pub fn largest_work_group(&self) -> u32 {
        const AMPLE: u32 = 512;
        let largest = self.limits.max_compute_work_group_invocations.min(self.limits.max_compute_work_group_size[0]);
        let of_least =
            self.size_control.min_subgroup_size.saturating_mul(self.size_control.max_compute_workgroup_subgroups);
        if self.have_a_choice_of_size() && of_least >= AMPLE { largest.min(of_least) } else { largest }
    }

    /// The sizes that serve every work-group, the default first. Empty if the compiler would lack an operation.
    pub fn sizes(&self) -> Vec<u32> {
        let (default, largest_group) = (self.v11.subgroup_size, self.largest_work_group());
        if !self.can(Operations::BASIC | Operations::BALLOT | Operations::SHUFFLE) {
            return Vec::new();
        }
        if !self.have_a_choice_of_size() {
            return vec![default];
        }
        let control = self.size_control;
        let least =
            control.min_subgroup_size.max(largest_group.div_ceil(control.max_compute_workgroup_subgroups.max(1)));
        let mut sizes: Vec<u32> = (0..8).map(|shift| 1 << shift).collect();
        sizes.retain(|size| (least..=control.max_subgroup_size).contains(size));
        sizes.sort_by_key(|&size| size != default);
        sizes
    }

    pub fn have_arithmetic(&self) -> bool {
        self.can(Operations::ARITHMETIC | Operations::CLUSTERED)
            && all([self.features.v12.shader_subgroup_extended_types, self.features.core.shader_int64])
    }

    fn can(&self, operations: Operations) -> bool {
        self.v11.subgroup_supported_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && self.v11.subgroup_supported_operations.contains(operations)
    }
}
