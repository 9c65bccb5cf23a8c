//! `clGetDeviceInfo`.

use pyroclast::commands::PRINTF_BUFFER_BYTES;
use pyroclast::hal::BASE_ALIGNMENT;
use pyroclast::hal::DeviceKind;
use pyroclast_compiler::FloatSupport;

use super::platform::{self, DRIVER_VERSION, NAME, PROFILE};
use super::prelude::*;
use super::{command_buffer, device_language};

/// For a device whose maker is not named. It is no PCI id, and lies far from those that Khronos has given out.
const VENDOR_ID: cl_uint = 0x5059_524f;
/// The versions of SPIR-V that programs may have are 1.0 up to this.
const LAST_SPIRV_MINOR: u32 = 6;

pub extern "C" fn clGetDeviceInfo(
    device: Handle<Device>,
    name: cl_device_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetDeviceInfo", || {
        let device = device.lasting()?;
        let groups = [
            overridden,
            identity,
            language,
            device_language::query,
            arithmetic,
            execution,
            memory,
            images,
            nvidia,
            super::device_amd::query,
            command_buffer::device_query,
            sharing,
            super::sub_device::query,
            super::pipe::device_query,
            super::queue::device_query,
            absent,
        ];
        let answer = groups
            .iter()
            .find_map(|group| group(device, name))
            .or_else(|| super::usm::device_info(device, name))
            .ok_or_else(|| unknown_query(name))?;
        value.give(room, size, answer)
    })
}

fn overridden(_: &Device, name: cl_device_info) -> Option<Answer> {
    let overrides = &pyroclast::settings().overrides;
    match name {
        CL_DEVICE_NAME => Some(Answer::text(overrides.device_name.as_ref()?)),
        CL_DEVICE_VENDOR => Some(Answer::text(&overrides.vendor.as_ref()?.name)),
        CL_DEVICE_VENDOR_ID => Some(Answer::uint(overrides.vendor.as_ref()?.id.unwrap_or(VENDOR_ID))),
        _ => None,
    }
}

fn sharing(device: &Device, name: cl_device_info) -> Option<Answer> {
    let only = std::slice::from_ref(device);
    super::semaphore::query(only, name).or_else(|| super::external_memory::query(only, name))
}

fn identity(device: &Device, name: cl_device_info) -> Option<Answer> {
    let capabilities = device.profile();
    Some(match name {
        CL_DEVICE_TYPE => Answer::ulong(device.device_type()),
        CL_DEVICE_NAME => Answer::text(device.name()),
        CL_DEVICE_VENDOR => Answer::text(capabilities.facts.map_or(NAME, |facts| facts.vendor)),
        CL_DEVICE_VENDOR_ID => Answer::uint(capabilities.facts.map_or(VENDOR_ID, |_| capabilities.pci_vendor)),
        CL_DEVICE_PCI_BUS_INFO_KHR => Answer::one(capabilities.pci_address?),
        CL_DEVICE_PLATFORM => Answer::one(Handle::of(Platform::get())),
        CL_DEVICE_PROFILE => Answer::text(PROFILE),
        CL_DEVICE_VERSION => Answer::text(platform::version(device.version())),
        CL_DEVICE_NUMERIC_VERSION => Answer::uint(make_version(device.version().0, device.version().1, 0)),
        CL_DRIVER_VERSION => {
            // Applications that keep binaries by this version then build from source, which gives the faults their lines.
            let checked = if device.target.checks { ", checked" } else { "" };
            Answer::text(format!("{DRIVER_VERSION} (on {}{checked})", capabilities.driver))
        }
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Answer::text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => Answer::names(&device.extensions),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => Answer::name_versions(&device.extensions),
        CL_DEVICE_AVAILABLE => Answer::boolean(device.is_available()),
        CL_DEVICE_UUID_KHR => Answer::one(capabilities.device_uuid),
        CL_DRIVER_UUID_KHR => Answer::one(capabilities.driver_uuid),
        // These two exist only on Windows.
        CL_DEVICE_LUID_VALID_KHR | CL_DEVICE_NODE_MASK_KHR => Answer::uint(0),
        CL_DEVICE_LUID_KHR => Answer::one([0u8; 8]),
        _ => return None,
    })
}

fn language(device: &Device, name: cl_device_info) -> Option<Answer> {
    let offers = |name| Answer::boolean(device.offers(name));
    let bits = |table: &[(&str, cl_bitfield)]| {
        table.iter().filter(|(feature, _)| device.offers(feature)).fold(0, |bits, (_, bit)| bits | bit)
    };
    let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | bits(&[
            ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
            ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
            ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
            ("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
        ]);
    let whole = if device.takes_opencl_c_2() { (2, 0) } else { (1, 2) };
    let spirv_minors = 0..=LAST_SPIRV_MINOR;
    Some(match name {
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => Answer::boolean(true),
        // The last version with which all later ones that we take are fully compatible.
        CL_DEVICE_OPENCL_C_VERSION => Answer::text(format!("OpenCL C {}.{} {NAME}", whole.0, whole.1)),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => Answer::uint(make_version(whole.0, whole.1, 0)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let versions = [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)].into_iter();
            let versions = versions.filter(|&it| it <= whole || ((3, 0)..=device.version()).contains(&it));
            let named = versions.map(|(major, minor)| NameVersion::new("OpenCL C", make_version(major, minor, 0)));
            Answer::list(&named.collect::<Vec<_>>())
        }
        CL_DEVICE_OPENCL_C_FEATURES => Answer::name_versions(&device.features),
        CL_DEVICE_IL_VERSION => {
            Answer::text(spirv_minors.map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => Answer::list(
            &spirv_minors.map(|minor| NameVersion::new("SPIR-V", make_version(1, minor, 0))).collect::<Vec<_>>(),
        ),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => Answer::ulong(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => {
            Answer::ulong(atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM)
        }
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => offers("__opencl_c_generic_address_space"),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => offers("__opencl_c_work_group_collective_functions"),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => Answer::boolean(true),
        CL_DEVICE_PRINTF_BUFFER_SIZE => Answer::size(PRINTF_BUFFER_BYTES),
        _ => return None,
    })
}

fn arithmetic(device: &Device, name: cl_device_info) -> Option<Answer> {
    let target = &device.target;
    // The compiler supplies whatever of these the hardware lacks, but for denormals.
    let config = |support: FloatSupport| {
        let denormals = if support.keeps_denormals { CL_FP_DENORM } else { 0 };
        CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA | denormals
    };
    Some(match name {
        CL_DEVICE_SINGLE_FP_CONFIG => Answer::ulong(config(target.single) | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG => Answer::ulong(target.double.map_or(0, config)),
        CL_DEVICE_HALF_FP_CONFIG => Answer::ulong(target.half.map_or(0, config)),
        // Every device runs work-items side by side in its lanes, so vectors gain nothing.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => Answer::uint(1),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            Answer::uint(target.double.is_some().into())
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            Answer::uint(target.half.is_some().into())
        }
        CL_DEVICE_ADDRESS_BITS => Answer::uint(64),
        CL_DEVICE_ENDIAN_LITTLE => Answer::boolean(true),
        _ => return None,
    })
}

fn execution(device: &Device, name: cl_device_info) -> Option<Answer> {
    let capabilities = device.profile();
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => Answer::uint(capabilities.compute_units),
        // Where the clock is unknown: applications rank devices by a product with this, which 0 would spoil.
        CL_DEVICE_MAX_CLOCK_FREQUENCY => {
            Answer::uint(capabilities.facts.and_then(|facts| facts.clock_megahertz).unwrap_or(1000))
        }
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Answer::uint(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => Answer::sizes(capabilities.max_local_size),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => Answer::size(capabilities.max_work_group_size),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Answer::size(capabilities.lanes),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            let smallest = device.target.requirable_sub_group_sizes().first().copied();
            Answer::uint(smallest.map_or(0, |size| capabilities.max_work_group_size.div_ceil(size)))
        }
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Answer::boolean(device.offers("cl_khr_subgroups")),
        CL_DEVICE_MAX_PARAMETER_SIZE => Answer::size(1024u32),
        CL_DEVICE_EXECUTION_CAPABILITIES => Answer::ulong(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Answer::ulong(Queue::SUPPORTED_FLAGS),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => Answer::size((capabilities.timestamp_period.ceil() as u64).max(1)),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Answer::boolean(true),
        _ => return None,
    })
}

fn memory(device: &Device, name: cl_device_info) -> Option<Answer> {
    let capabilities = device.profile();
    let on_host = capabilities.kind == DeviceKind::Cpu;
    Some(match name {
        CL_DEVICE_GLOBAL_MEM_SIZE => Answer::ulong(capabilities.memory_bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => Answer::ulong(capabilities.max_allocation_bytes),
        CL_DEVICE_HOST_UNIFIED_MEMORY => Answer::boolean(capabilities.uses_host_pointers),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => Answer::uint(BASE_ALIGNMENT as cl_uint * 8),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Answer::uint(BASE_ALIGNMENT as cl_uint),
        // Where the profile tells nothing of caches or of error correction, these are cautious figures.
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Answer::uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Answer::uint(if on_host { 64 } else { 128 }),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => {
            let cautious = u64::from(capabilities.compute_units) * (32 << 10);
            Answer::ulong(capabilities.facts.and_then(|facts| facts.cache_bytes).unwrap_or(cautious))
        }
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => {
            Answer::boolean(capabilities.facts.is_some_and(|facts| facts.corrects_errors))
        }
        CL_DEVICE_LOCAL_MEM_TYPE => Answer::uint(if on_host { CL_GLOBAL } else { CL_LOCAL }),
        CL_DEVICE_LOCAL_MEM_SIZE => Answer::ulong(device.target.local_memory_bytes.into()),
        // Constant memory and program-scope variables are global memory, so these limits are only advice.
        CL_DEVICE_MAX_CONSTANT_ARGS => Answer::uint(64),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => Answer::ulong(64 << 20),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            Answer::size(16u32 << 20)
        }
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => Answer::uint(0),
        _ => return None,
    })
}

fn images(device: &Device, name: cl_device_info) -> Option<Answer> {
    /// Samplers are only values, so this is no real limit.
    const MAX_SAMPLERS: u32 = 32;
    let support = device.profile().images.as_ref();
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => Answer::boolean(support.is_some()),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => Answer::uint(support.map_or(0, |images| images.max_sampled)),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => Answer::uint(support.map_or(0, |images| images.max_storage)),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            Answer::uint(support.filter(|images| images.read_write).map_or(0, |images| images.max_storage))
        }
        CL_DEVICE_MAX_SAMPLERS => Answer::uint(support.map_or(0, |_| MAX_SAMPLERS)),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            Answer::uint(support.map_or(0, |_| 1))
        }
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            Answer::size(support.map_or(0, |images| images.max_side))
        }
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            Answer::size(support.map_or(0, |images| images.max_volume_side))
        }
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => Answer::size(support.map_or(0, |images| images.max_buffer_pixels)),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => Answer::size(support.map_or(0, |images| images.max_layers)),
        _ => return None,
    })
}

/// `cl_nv_device_attribute_query`, with the four queries that NVIDIA's driver has added to it.
fn nvidia(device: &Device, name: cl_device_info) -> Option<Answer> {
    let (facts, pci) = (device.profile().nvidia()?, device.profile().pci_address?);
    Some(Answer::uint(match name {
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV => facts.capability[0],
        CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV => facts.capability[1],
        CL_DEVICE_REGISTERS_PER_BLOCK_NV => facts.registers_per_group,
        CL_DEVICE_WARP_SIZE_NV => device.profile().lanes,
        CL_DEVICE_GPU_OVERLAP_NV => (facts.copy_engines > 0).into(),
        CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV => facts.has_watchdog.into(),
        CL_DEVICE_INTEGRATED_MEMORY_NV => facts.is_integrated.into(),
        CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV => facts.copy_engines,
        CL_DEVICE_PCI_BUS_ID_NV => pci.bus,
        CL_DEVICE_PCI_SLOT_ID_NV => pci.device << 3 | pci.function,
        CL_DEVICE_PCI_DOMAIN_ID_NV => pci.domain,
        _ => return None,
    }))
}

/// Built-in kernels, as OpenCL 3.0 has a device without them answer.
fn absent(_: &Device, name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Answer::empty(),
        CL_DEVICE_BUILT_IN_KERNELS => Answer::text(""),
        _ => return None,
    })
}
