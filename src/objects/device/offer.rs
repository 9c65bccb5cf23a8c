//! What a device offers. This one table drives both the info queries and what the front end defines.

use std::sync::Once;

use pyroclast_compiler::{ClockScope, Language, Target};

use crate::cl::*;
use crate::hal::{AMD_PCI_ID, INTEL_PCI_ID, MemoryHandle, Profile};
use crate::settings::Forced;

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

/// The platform's version of OpenCL, as major and minor.
pub const OPENCL_VERSION: (u32, u32) = (3, 1);

/// Of what OpenCL 3.1 makes mandatory, only sub-groups depend on the hardware.
pub fn version(target: &Target) -> (u32, u32) {
    if target.sub_group_sizes.is_empty() { (3, 0) } else { OPENCL_VERSION }
}

/// The functions of `cl_intel_subgroups` work wherever there are sub-groups, but programs take it to mean Intel's
/// hardware, and count on sub-groups of 8 and 16 without asking.
pub fn extensions(target: &Target, hardware: &Profile) -> Vec<Extension> {
    let is_amd = hardware.pci_vendor == AMD_PCI_ID || crate::settings().forces(Forced::MediaOperations);
    let has_intels_sizes = [8, 16].iter().all(|size| target.sub_group_sizes.contains(size));
    let sub_groups = !target.sub_group_sizes.is_empty();
    let (is_nvidia, external) = (hardware.nvidia().is_some(), &hardware.external);
    let table = [
        (Extension::ICD.name, V1, true),
        ("cl_ext_buffer_device_address", make_version(1, 0, 2), true),
        ("cl_ext_image_from_buffer", V1, target.images),
        ("cl_ext_image_requirements_info", make_version(0, 5, 0), target.images),
        ("cl_ext_immutable_memory_objects", V1, true),
        ("cl_intel_devicelib_assert", V1, true),
        ("cl_intel_global_variable_access", V1, true),
        ("cl_intel_unified_shared_memory", make_version(1, 2, 0), true),
        ("cl_khr_3d_image_writes", V1, target.images),
        ("cl_khr_byte_addressable_store", V1, true),
        ("cl_khr_command_buffer", make_version(0, 9, 8), true),
        ("cl_khr_command_buffer_mutable_dispatch", make_version(0, 9, 5), true),
        ("cl_khr_create_command_queue", V1, true),
        ("cl_khr_depth_images", V1, target.images),
        ("cl_khr_device_uuid", V1, true),
        ("cl_khr_extended_versioning", V1, true),
        ("cl_khr_expect_assume", V1, true),
        ("cl_khr_extended_async_copies", V1, true),
        ("cl_khr_extended_bit_ops", V1, true),
        ("cl_khr_external_memory", make_version(1, 0, 1), !external.memory.is_empty()),
        ("cl_khr_external_memory_dma_buf", V1, external.memory.contains(&MemoryHandle::DmaBuf)),
        ("cl_khr_external_memory_opaque_fd", V1, external.memory.contains(&MemoryHandle::Opaque)),
        ("cl_khr_external_semaphore", make_version(1, 0, 1), true),
        ("cl_khr_external_semaphore_opaque_fd", V1, external.imports_semaphores),
        ("cl_khr_external_semaphore_sync_fd", V1, true),
        ("cl_khr_fp16", V1, target.half.is_some()),
        ("cl_khr_fp64", V1, target.double.is_some()),
        ("cl_khr_global_int32_base_atomics", V1, true),
        ("cl_khr_global_int32_extended_atomics", V1, true),
        ("cl_khr_il_program", V1, true),
        ("cl_khr_image2d_from_buffer", V1, target.images),
        ("cl_khr_int64_base_atomics", V1, target.int64_atomics),
        ("cl_khr_int64_extended_atomics", V1, target.int64_atomics),
        ("cl_khr_integer_dot_product", make_version(2, 0, 0), true),
        ("cl_khr_kernel_clock", V1, target.clock.is_some()),
        ("cl_khr_local_int32_base_atomics", V1, true),
        ("cl_khr_local_int32_extended_atomics", V1, true),
        ("cl_khr_pci_bus_info", V1, hardware.pci_address.is_some()),
        ("cl_khr_priority_hints", V1, true),
        ("cl_khr_semaphore", make_version(1, 0, 1), true),
        ("cl_khr_spirv_linkonce_odr", V1, true),
        ("cl_khr_spirv_no_integer_wrap_decoration", V1, true),
        ("cl_khr_spirv_queries", V1, true),
        ("cl_khr_subgroup_ballot", V1, sub_groups),
        ("cl_khr_subgroup_clustered_reduce", V1, sub_groups),
        ("cl_khr_subgroup_extended_types", V1, sub_groups),
        ("cl_khr_subgroup_non_uniform_arithmetic", V1, sub_groups),
        ("cl_khr_subgroup_non_uniform_vote", V1, sub_groups),
        ("cl_khr_subgroup_rotate", V1, sub_groups),
        ("cl_khr_subgroup_shuffle", V1, sub_groups),
        ("cl_khr_subgroup_shuffle_relative", V1, sub_groups),
        // Unlike the core feature, this extension promises independent forward progress.
        ("cl_khr_subgroups", V1, sub_groups && hardware.independent_sub_groups),
        ("cl_khr_suggested_local_work_size", V1, true),
        ("cl_khr_throttle_hints", V1, true),
        ("cl_khr_unified_svm", make_version(0, 9, 0), true),
        ("cl_ext_cxx_for_opencl", V1, true),
        ("cl_ext_float_atomics", V1, true),
        ("cl_intel_required_subgroup_size", V1, sub_groups),
        ("cl_intel_subgroups", V1, hardware.pci_vendor == INTEL_PCI_ID && has_intels_sizes),
        ("cl_amd_device_attribute_query", V1, hardware.amd().is_some() && hardware.pci_address.is_some()),
        ("cl_amd_media_ops", V1, is_amd),
        ("cl_amd_media_ops2", V1, is_amd),
        ("cl_nv_compiler_options", V1, is_nvidia),
        ("cl_nv_device_attribute_query", V1, is_nvidia),
        ("cl_nv_pragma_unroll", V1, is_nvidia),
        ("cl_pyroclast_cooperative_matrix", V1, !target.matrix_units.products.is_empty()),
    ];
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        let hidden = crate::settings().overrides.hidden_extensions.iter();
        for name in hidden.filter(|&name| table.iter().all(|row| row.0 != name)) {
            log::warn!("PYROCLAST_HIDE_EXTENSIONS={name} names no extension of Pyroclast's, and is ignored");
        }
    });
    table
        .into_iter()
        .filter(|&(name, _, offered)| offered && is_shown(name))
        .map(|(name, version, _)| Extension { name, version })
        .collect()
}

pub fn features(target: &Target) -> Vec<Extension> {
    let double_atomics = target.double.is_some() && target.int64_atomics;
    let table = [
        ("__opencl_c_3d_image_writes", target.images),
        ("__opencl_c_atomic_order_acq_rel", true),
        ("__opencl_c_atomic_order_seq_cst", true),
        ("__opencl_c_atomic_scope_all_devices", true),
        ("__opencl_c_atomic_scope_device", true),
        ("__opencl_c_device_enqueue", true),
        ("__opencl_c_ext_fp32_global_atomic_add", true),
        ("__opencl_c_ext_fp32_global_atomic_min_max", true),
        ("__opencl_c_ext_fp32_local_atomic_add", true),
        ("__opencl_c_ext_fp32_local_atomic_min_max", true),
        ("__opencl_c_ext_fp64_global_atomic_add", double_atomics),
        ("__opencl_c_ext_fp64_global_atomic_min_max", double_atomics),
        ("__opencl_c_ext_fp64_local_atomic_add", double_atomics),
        ("__opencl_c_ext_fp64_local_atomic_min_max", double_atomics),
        ("__opencl_c_fp64", target.double.is_some()),
        ("__opencl_c_generic_address_space", true),
        ("__opencl_c_images", target.images),
        ("__opencl_c_int64", true),
        ("__opencl_c_integer_dot_product_input_4x8bit", true),
        ("__opencl_c_integer_dot_product_input_4x8bit_packed", true),
        ("__opencl_c_kernel_clock_scope_device", target.clock >= Some(ClockScope::Device)),
        ("__opencl_c_kernel_clock_scope_sub_group", target.clock >= Some(ClockScope::SubGroup)),
        ("__opencl_c_kernel_clock_scope_work_group", target.clock >= Some(ClockScope::WorkGroup)),
        ("__opencl_c_pipes", true),
        ("__opencl_c_program_scope_global_variables", true),
        ("__opencl_c_read_write_images", target.read_write_images),
        ("__opencl_c_subgroups", !target.sub_group_sizes.is_empty()),
        ("__opencl_c_work_group_collective_functions", true),
    ];
    let version = make_version(3, 0, 0);
    table
        .into_iter()
        // Devices last as long as the process.
        .chain(target.matrix_units.products.iter().map(|product| (&*product.feature().leak(), true)))
        .filter(|&(name, offered)| offered && is_shown(name))
        .map(|(name, _)| Extension { name, version })
        .collect()
}

/// The part of what the hardware could do that is offered to applications.
pub fn target(hardware: &Profile) -> Target {
    let mut target = hardware.target.clone();
    target.double = target.double.filter(|double| double.keeps_denormals || crate::settings().flushing_fp64);
    target.double = target.double.filter(|_| is_shown("cl_khr_fp64"));
    target.half = target.half.filter(|_| is_shown("cl_khr_fp16"));
    target.checks = crate::settings().check;
    let (major, minor) = version(&target);
    let names = |list: Vec<Extension>| list.into_iter().map(|extension| extension.name.into()).collect();
    target.language = Language {
        version: major * 100 + minor * 10,
        extensions: names(extensions(&target, hardware)),
        features: names(features(&target)),
    };
    target
}

fn is_shown(name: &str) -> bool {
    !crate::settings().overrides.hides(name)
}
