//! The target for compiling without a device.

use super::{Quirks, VulkanTarget};
use crate::abi::{FloatSupport, Language, Machine};

const EXTENSIONS: &str = "cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_fp64 cl_khr_3d_image_writes \
    cl_khr_depth_images cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics \
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics \
    cl_khr_int64_extended_atomics cl_khr_extended_bit_ops cl_khr_integer_dot_product cl_khr_subgroups \
    cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_ballot \
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative \
    cl_khr_subgroup_clustered_reduce cl_khr_subgroup_rotate cl_intel_required_subgroup_size \
    cl_ext_float_atomics cl_ext_cxx_for_opencl";

const FEATURES: &str = "int64 fp64 images read_write_images 3d_image_writes generic_address_space \
    program_scope_global_variables subgroups work_group_collective_functions atomic_order_acq_rel \
    atomic_order_seq_cst atomic_scope_device atomic_scope_all_devices integer_dot_product_input_4x8bit \
    integer_dot_product_input_4x8bit_packed ext_fp32_global_atomic_add ext_fp32_local_atomic_add \
    ext_fp32_global_atomic_min_max ext_fp32_local_atomic_min_max ext_fp64_global_atomic_add \
    ext_fp64_local_atomic_add ext_fp64_global_atomic_min_max ext_fp64_local_atomic_min_max";

impl VulkanTarget {
    /// A Vulkan 1.2 device with every arithmetic type and the whole language, but no Vulkan extension, and no more
    /// accuracy than Vulkan promises.
    pub fn generic() -> Self {
        let float = FloatSupport { can_preserve_specials: true, ..FloatSupport::default() };
        let with_denormals = FloatSupport { keeps_denormals: true, can_preserve_denormals: true, ..float };
        let machine = Machine {
            language: Language {
                version: 310,
                extensions: EXTENSIONS.split_whitespace().map(String::from).collect(),
                features: FEATURES.split_whitespace().map(|name| format!("__opencl_c_{name}")).collect(),
            },
            half: Some(with_denormals),
            single: float,
            double: Some(with_denormals),
            narrow_integers: true,
            int64_atomics: true,
            sub_group_sizes: vec![32],
            sub_group_arithmetic: true,
            packed_dot_product: false,
            max_work_group_size: 1024,
            images: true,
            read_write_images: true,
            local_memory_bytes: 32 << 10,
        };
        Self {
            machine,
            float_atomic_add: false,
            vulkan_memory_model: true,
            explicit_workgroup_layout: false,
            maximal_reconvergence: false,
            float_controls2: false,
            pairs_work_groups: false,
            adds_on_multiplier: false,
            push_constant_bytes: 128,
            quirks: Quirks::default(),
        }
    }
}
