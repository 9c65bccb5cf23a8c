//! The Vulkan features and extensions that a device is opened with.

use std::ffi::{CStr, c_void};

use ash::{ext, khr, vk};
use pyroclast_compiler::ClockScope;
use wgpu_hal::vulkan;

use crate::settings::{Forced, settings};

/// Enabled where offered; they have no features of their own.
const PLAIN_EXTENSIONS: [&CStr; 7] = [
    ext::calibrated_timestamps::NAME,
    ext::external_memory_host::NAME,
    khr::external_memory_fd::NAME,
    ext::external_memory_dma_buf::NAME,
    khr::external_semaphore_fd::NAME,
    khr::map_memory2::NAME,
    khr::format_feature_flags2::NAME,
];

const SHADER_FMA: &CStr = c"VK_KHR_shader_fma";
const SHADER_BFLOAT16: &CStr = c"VK_KHR_shader_bfloat16";

/// A structure of three features that is newer than `ash`, by its type.
#[repr(C)]
pub struct NewerFeatures<const TYPE: i32> {
    s_type: vk::StructureType,
    p_next: *mut c_void,
    pub offered: [vk::Bool32; 3],
}

impl<const TYPE: i32> Default for NewerFeatures<TYPE> {
    fn default() -> Self {
        Self { s_type: vk::StructureType::from_raw(TYPE), p_next: std::ptr::null_mut(), offered: [vk::FALSE; 3] }
    }
}

// SAFETY: it has the layout and the type of a structure that Vulkan allows in this chain.
unsafe impl<const TYPE: i32> vk::ExtendsPhysicalDeviceFeatures2 for NewerFeatures<TYPE> {}

/// Declares `Features`, with a field for each extension that has features. All of those that are offered get enabled.
macro_rules! features {
    ($($field:ident: $structure:ident = $extension:expr,)*) => {
        /// What is both offered by a device and of use to us.
        #[derive(Default)]
        pub struct Features {
            pub extensions: Vec<&'static CStr>,
            pub core: vk::PhysicalDeviceFeatures,
            pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
            pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
            /// For halves, floats and doubles.
            pub fma: NewerFeatures<1_000_579_000>,
            /// The type, its dot product, and its matrices.
            pub bfloat16: NewerFeatures<1_000_141_000>,
            $(pub $field: vk::$structure<'static>,)*
        }

        impl Features {
            const EXTENSIONS: &[&CStr] = &[SHADER_FMA, SHADER_BFLOAT16, $($extension),*];

            /// The features as one chain of structures, to be filled in or to create a device with.
            pub fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
                self.v11.p_next = std::ptr::null_mut();
                self.v12.p_next = std::ptr::null_mut();
                let mut chain = vk::PhysicalDeviceFeatures2::default().features(self.core);
                $(if self.extensions.contains(&$extension) {
                    self.$field.p_next = std::ptr::null_mut();
                    chain = chain.push_next(&mut self.$field);
                })*
                if self.extensions.contains(&SHADER_FMA) {
                    self.fma.p_next = std::ptr::null_mut();
                    chain = chain.push_next(&mut self.fma);
                }
                if self.extensions.contains(&SHADER_BFLOAT16) {
                    self.bfloat16.p_next = std::ptr::null_mut();
                    chain = chain.push_next(&mut self.bfloat16);
                }
                chain.push_next(&mut self.v11).push_next(&mut self.v12)
            }
        }
    };
}

features! {
    workgroup_layout: PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR = khr::workgroup_memory_explicit_layout::NAME,
    reconvergence: PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR = khr::shader_maximal_reconvergence::NAME,
    atomic_float: PhysicalDeviceShaderAtomicFloatFeaturesEXT = ext::shader_atomic_float::NAME,
    float_controls2: PhysicalDeviceShaderFloatControls2FeaturesKHR = khr::shader_float_controls2::NAME,
    size_control: PhysicalDeviceSubgroupSizeControlFeatures = ext::subgroup_size_control::NAME,
    maintenance4: PhysicalDeviceMaintenance4Features = khr::maintenance4::NAME,
    dot_product: PhysicalDeviceShaderIntegerDotProductFeatures = khr::shader_integer_dot_product::NAME,
    clock: PhysicalDeviceShaderClockFeaturesKHR = khr::shader_clock::NAME,
    matrices: PhysicalDeviceCooperativeMatrixFeaturesKHR = khr::cooperative_matrix::NAME,
    placed_maps: PhysicalDeviceMapMemoryPlacedFeaturesEXT = ext::map_memory_placed::NAME,
}

impl Features {
    pub fn offered(adapter: &vulkan::Adapter) -> Self {
        let offered = |name: &&CStr| adapter.physical_device_capabilities().supports_extension(name);
        let extensions = PLAIN_EXTENSIONS.iter().chain(Self::EXTENSIONS).copied().filter(offered).collect();
        let mut features = Features { extensions, ..Features::default() };
        let mut chain = features.chain();
        let instance = adapter.shared_instance().raw_instance();
        // SAFETY: the chain holds only structures of Vulkan 1.2 and of extensions that the device offers.
        unsafe { instance.get_physical_device_features2(adapter.raw_physical_device(), &mut chain) };
        features.core = chain.features;
        features.drop_unused();
        features.drop_for_tests();
        features
    }

    /// Some features, robust buffer access above all, cost speed merely by being enabled.
    fn drop_unused(&mut self) {
        macro_rules! keep {
            ($group:ident: $structure:ident { $($feature:ident),* }) => {
                self.$group = vk::$structure { $($feature: self.$group.$feature,)* ..Default::default() };
            };
        }
        keep!(core: PhysicalDeviceFeatures {
            shader_int16, shader_int64, shader_float64, sparse_binding, shader_storage_image_extended_formats,
            shader_storage_image_read_without_format, shader_storage_image_write_without_format
        });
        keep!(matrices: PhysicalDeviceCooperativeMatrixFeaturesKHR { cooperative_matrix });
        keep!(v11: PhysicalDeviceVulkan11Features { storage_buffer16_bit_access, storage_push_constant16 });
        keep!(v12: PhysicalDeviceVulkan12Features {
            buffer_device_address, timeline_semaphore, scalar_block_layout, shader_int8, shader_float16,
            storage_buffer8_bit_access, storage_push_constant8, shader_buffer_int64_atomics,
            shader_shared_int64_atomics, vulkan_memory_model, vulkan_memory_model_device_scope,
            vulkan_memory_model_availability_visibility_chains, shader_subgroup_extended_types,
            subgroup_broadcast_dynamic_id, uniform_buffer_standard_layout
        });
    }

    pub fn widest_clock(&self) -> Option<ClockScope> {
        let widest = if all([self.clock.shader_device_clock]) { ClockScope::Device } else { ClockScope::SubGroup };
        all([self.clock.shader_subgroup_clock]).then_some(widest)
    }

    fn drop_for_tests(&mut self) {
        if settings().forces(Forced::NoInt64) {
            (self.core.shader_int64, self.v12.shader_buffer_int64_atomics) = (vk::FALSE, vk::FALSE);
        }
        if settings().forces(Forced::NoInt64) || settings().forces(Forced::NoLocalInt64Atomics) {
            self.v12.shader_shared_int64_atomics = vk::FALSE;
        }
    }

    /// The first thing that we cannot do without, and that the device lacks.
    pub fn missing(&self) -> Option<&'static str> {
        let needed = [
            (self.v12.buffer_device_address, "buffer device addresses"),
            (self.v12.timeline_semaphore, "timeline semaphores"),
        ];
        needed.into_iter().find(|&(offered, _)| offered == vk::FALSE).map(|(_, name)| name)
    }
}

/// Whether every one of these features is there.
pub fn all<const N: usize>(features: [vk::Bool32; N]) -> bool {
    !features.contains(&vk::FALSE)
}
