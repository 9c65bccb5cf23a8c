//! The device queries that extensions of the kernel language bring.

use std::ffi::CStr;

use pyroclast::objects::device::spirv;

use super::prelude::*;

pub fn query(device: &Device, name: cl_device_info) -> Option<Answer> {
    let strings = |names: &[&CStr]| Answer::list(&names.iter().map(|name| name.as_ptr()).collect::<Vec<_>>());
    Some(match name {
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR => strings(&spirv::INSTRUCTION_SETS),
        CL_DEVICE_SPIRV_EXTENSIONS_KHR => strings(&spirv::extensions(device)),
        CL_DEVICE_SPIRV_CAPABILITIES_KHR => Answer::list(&spirv::capabilities(device)),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => Answer::ulong(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4X8BIT_KHR | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4X8BIT_PACKED_KHR,
        ),
        // Vectors of bytes are packed first, and the saturating forms add in a step of their own.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4X8BIT_PACKED_KHR => {
            Answer::one([device.profile().fast_dot_products, [false; 3]].map(|forms| forms.map(cl_bool::from)))
        }
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(device, "fp32"),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(device, "fp64"),
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => float_atomics(device, "fp16"),
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => {
            let scopes = [
                ("device", CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR),
                ("work_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR),
                ("sub_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR),
            ];
            feature_bits(device, "__opencl_c_kernel_clock_scope", &scopes)
        }
        // That of `-cl-std=CLC++`.
        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => Answer::uint(make_version(1, 0, 0)),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if device.offers("cl_intel_required_subgroup_size") => {
            Answer::sizes(device.target.requirable_sub_group_sizes())
        }
        _ => return None,
    })
}

fn float_atomics(device: &Device, width: &str) -> Answer {
    let table = [
        ("global_atomic_add", CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT),
        ("global_atomic_min_max", CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT),
        ("local_atomic_add", CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT),
        ("local_atomic_min_max", CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT),
    ];
    feature_bits(device, &format!("__opencl_c_ext_{width}"), &table)
}

/// The bits of those features that the device has. The table gives the end of each one's name.
fn feature_bits(device: &Device, family: &str, table: &[(&str, cl_bitfield)]) -> Answer {
    let offered = table.iter().filter(|(name, _)| device.offers(&format!("{family}_{name}")));
    Answer::ulong(offered.map(|(_, bit)| bit).sum())
}
