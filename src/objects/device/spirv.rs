//! What a device takes in SPIR-V modules, as `cl_khr_spirv_queries` reports it.

use std::ffi::CStr;

use spirv::Capability::{self, *};

use super::Device;

pub const INSTRUCTION_SETS: [&CStr; 2] = [c"OpenCL.std", c"OpenCL.DebugInfo.100"];

/// An OpenCL extension or feature, and the SPIR-V extensions and capabilities that come with it.
type Row = (&'static str, &'static [&'static CStr], &'static [Capability]);

const TABLE: &[Row] = &[
    (
        "cl_khr_il_program",
        &[c"SPV_KHR_non_semantic_info", c"SPV_KHR_untyped_pointers"],
        &[
            Addresses,
            Float16Buffer,
            Int8,
            Int16,
            Int64,
            Kernel,
            Linkage,
            UniformDecoration,
            UntypedPointersKHR,
            Vector16,
        ],
    ),
    ("cl_khr_fp16", &[], &[Float16]),
    ("cl_khr_fp64", &[], &[Float64]),
    ("cl_khr_int64_base_atomics", &[], &[Int64Atomics]),
    ("cl_khr_expect_assume", &[c"SPV_KHR_expect_assume"], &[ExpectAssumeKHR]),
    ("cl_khr_extended_bit_ops", &[c"SPV_KHR_bit_instructions"], &[BitInstructions]),
    (
        "cl_khr_integer_dot_product",
        &[c"SPV_KHR_integer_dot_product"],
        &[DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked, DotProductInputAll],
    ),
    ("cl_khr_kernel_clock", &[c"SPV_KHR_shader_clock"], &[ShaderClockKHR]),
    ("cl_khr_spirv_linkonce_odr", &[c"SPV_KHR_linkonce_odr"], &[]),
    ("cl_khr_spirv_no_integer_wrap_decoration", &[c"SPV_KHR_no_integer_wrap_decoration"], &[]),
    ("cl_khr_subgroup_ballot", &[], &[GroupNonUniformBallot]),
    ("cl_khr_subgroup_clustered_reduce", &[], &[GroupNonUniformClustered]),
    ("cl_khr_subgroup_non_uniform_arithmetic", &[], &[GroupNonUniformArithmetic]),
    ("cl_khr_subgroup_non_uniform_vote", &[], &[GroupNonUniform, GroupNonUniformVote]),
    ("cl_khr_subgroup_rotate", &[c"SPV_KHR_subgroup_rotate"], &[GroupNonUniformRotateKHR]),
    ("cl_khr_subgroup_shuffle", &[], &[GroupNonUniformShuffle]),
    ("cl_khr_subgroup_shuffle_relative", &[], &[GroupNonUniformShuffleRelative]),
    (
        "cl_khr_il_program",
        &[c"SPV_INTEL_fp_fast_math_mode", c"SPV_INTEL_memory_access_aliasing", c"SPV_INTEL_unstructured_loop_controls"],
        &[FPFastMathModeINTEL, MemoryAccessAliasingINTEL, UnstructuredLoopControlsINTEL],
    ),
    ("cl_khr_il_program", &[c"SPV_INTEL_function_pointers"], &[FunctionPointersINTEL, IndirectReferencesINTEL]),
    ("cl_intel_global_variable_access", &[c"SPV_INTEL_global_variable_host_access"], &[GlobalVariableHostAccessINTEL]),
    (
        "__opencl_c_subgroups",
        &[c"SPV_INTEL_subgroups"],
        &[SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL],
    ),
    ("__opencl_c_ext_fp32_global_atomic_add", &[c"SPV_EXT_shader_atomic_float_add"], &[AtomicFloat32AddEXT]),
    ("__opencl_c_ext_fp32_global_atomic_min_max", &[c"SPV_EXT_shader_atomic_float_min_max"], &[AtomicFloat32MinMaxEXT]),
    ("__opencl_c_ext_fp64_global_atomic_add", &[], &[AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT]),
    ("cl_pyroclast_cooperative_matrix", &[c"SPV_KHR_cooperative_matrix"], &[CooperativeMatrixKHR]),
    (
        "__opencl_c_coop_mat_bfloat16_bfloat16_float_16x16x16",
        &[c"SPV_KHR_bfloat16"],
        &[BFloat16TypeKHR, BFloat16CooperativeMatrixKHR],
    ),
    ("__opencl_c_device_enqueue", &[], &[DeviceEnqueue]),
    ("__opencl_c_pipes", &[], &[Pipes]),
    ("__opencl_c_generic_address_space", &[], &[GenericPointer]),
    ("__opencl_c_images", &[], &[Image1D, ImageBasic, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer]),
    ("__opencl_c_read_write_images", &[], &[ImageReadWrite]),
    ("__opencl_c_subgroups", &[], &[SubgroupDispatch]),
    (
        "__opencl_c_work_group_collective_functions",
        &[c"SPV_KHR_uniform_group_instructions"],
        &[Groups, GroupUniformArithmeticKHR],
    ),
];

fn offered(device: &Device) -> impl Iterator<Item = &'static Row> {
    TABLE.iter().filter(|(name, ..)| device.offers(name))
}

pub fn extensions(device: &Device) -> Vec<&'static CStr> {
    offered(device).flat_map(|(_, extensions, _)| extensions.iter().copied()).collect()
}

pub fn capabilities(device: &Device) -> Vec<u32> {
    offered(device).flat_map(|(.., capabilities)| capabilities.iter().map(|&capability| capability as u32)).collect()
}
