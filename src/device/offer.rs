//! What a device offers. This one table drives both the info queries and what the front end defines.

use pyroclast_compiler::Target;
use pyroclast_compiler::target::Language;

use crate::cl::*;

/// An extension or an OpenCL C feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extension {
    pub name: &'static str,
    pub version: cl_uint,
}

impl Extension {
    pub const ICD: Extension = Extension { name: "cl_khr_icd", version: V1 };
}

const V1: cl_uint = make_version(1, 0, 0);

/// The version of OpenCL that devices report, as major and minor.
pub const OPENCL_VERSION: (u32, u32) = (3, 0);

pub fn extensions(target: &Target) -> Vec<Extension> {
    let table = [
        (Extension::ICD.name, V1, true),
        ("cl_ext_buffer_device_address", make_version(1, 0, 2), true),
        ("cl_intel_global_variable_access", V1, true),
        ("cl_intel_unified_shared_memory", make_version(1, 2, 0), true),
        ("cl_khr_byte_addressable_store", V1, true),
        ("cl_khr_create_command_queue", V1, true),
        ("cl_khr_device_uuid", V1, true),
        ("cl_khr_extended_versioning", V1, true),
        ("cl_khr_fp16", V1, target.half.is_some()),
        ("cl_khr_fp64", V1, target.double.is_some()),
        ("cl_khr_global_int32_base_atomics", V1, true),
        ("cl_khr_global_int32_extended_atomics", V1, true),
        ("cl_khr_il_program", V1, true),
        ("cl_khr_int64_base_atomics", V1, target.int64_atomics),
        ("cl_khr_int64_extended_atomics", V1, target.int64_atomics),
        ("cl_khr_local_int32_base_atomics", V1, true),
        ("cl_khr_local_int32_extended_atomics", V1, true),
        ("cl_khr_suggested_local_work_size", V1, true),
    ];
    table.into_iter().filter(|&(.., offered)| offered).map(|(name, version, _)| Extension { name, version }).collect()
}

pub fn features(target: &Target) -> Vec<Extension> {
    let table = [
        ("__opencl_c_atomic_order_acq_rel", true),
        ("__opencl_c_atomic_order_seq_cst", true),
        ("__opencl_c_atomic_scope_device", true),
        ("__opencl_c_fp64", target.double.is_some()),
        ("__opencl_c_generic_address_space", true),
        ("__opencl_c_int64", true),
        ("__opencl_c_program_scope_global_variables", true),
        ("__opencl_c_subgroups", !target.sub_group_sizes.is_empty()),
        ("__opencl_c_work_group_collective_functions", true),
    ];
    let version = make_version(3, 0, 0);
    table.into_iter().filter(|&(_, offered)| offered).map(|(name, _)| Extension { name, version }).collect()
}

/// The part of what the hardware could do that is offered to applications.
pub fn target(hardware: &Target) -> Target {
    let mut target = hardware.clone();
    target.double = target.double.filter(|double| double.keeps_denormals || crate::settings().flushing_fp64);
    target.sub_group_sizes.clear();
    let names = |list: Vec<Extension>| list.into_iter().map(|extension| extension.name.into()).collect();
    target.language = Language {
        version: OPENCL_VERSION.0 * 100 + OPENCL_VERSION.1 * 10,
        extensions: names(extensions(&target)),
        features: names(features(&target)),
    };
    target
}
