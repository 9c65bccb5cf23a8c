//! Finding a device's profile.

use std::ffi::CStr;

use ash::{ext, khr, nv, vk};
use pyroclast_compiler::back::vulkan::VulkanTarget;
use pyroclast_compiler::{Language, Machine, Target};
use wgpu_hal::vulkan;

use super::features::{Features, all};
use super::floats::Floats;
use super::makers::{Make, properties};
use super::memory::{caches_host_memory, memory_type};
use super::queues::Queues;
use super::quirks::{self, Driver};
use super::sub_groups::SubGroups;
use super::{addresses, image_support};
use crate::hal::collisions::GRANULE;
use crate::hal::profile::ITEMS_WORTH_PAIRING;
use crate::hal::{DeviceKind, ImageSupport, PciAddress, Placement, Profile};
use crate::settings::{Fault, Forced, settings};

/// Larger payloads go through a buffer, whatever the device allows.
const MAX_PUSH_CONSTANT_BYTES: u32 = 256;
/// A driver sets this much aside for each work-item that the GPU could run, which comes to 3 GiB on a large one.
const GPU_PRIVATE_BYTES: u32 = 12 << 10;
/// The time that lavapipe takes to compile an array grows with the square of its length.
const CPU_PRIVATE_BYTES: u32 = 2 << 10;

/// What only this back end needs to know of a device.
pub struct Details {
    /// Equal on devices that can use each other's pipeline caches.
    pub pipeline_cache_uuid: [u8; 16],
    pub can_require_sub_group_size: bool,
    pub floats: Floats,
    pub push_constant_bytes: u32,
    /// The most that one Vulkan allocation holds.
    pub max_block_bytes: u64,
    /// Whether a buffer in device memory can be made of several allocations.
    pub binds_sparsely: bool,
    pub makes_sync_files: bool,
    pub miscounts_refused_imports: bool,
    /// Whether the driver has coherent memory that the host reads at full speed.
    pub caches_host_memory: bool,
    /// The bytes that must lie between a texture and anything else.
    pub texture_granularity: u64,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub queues: Queues,
}

struct Sizes {
    memory_bytes: u64,
    max_block_bytes: u64,
    max_allocation_bytes: u64,
}

#[derive(Default)]
struct Properties {
    core: vk::PhysicalDeviceProperties,
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    size_control: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    maintenance4: vk::PhysicalDeviceMaintenance4Properties<'static>,
    dot_product: vk::PhysicalDeviceShaderIntegerDotProductProperties<'static>,
    make: Make,
    pci_address: Option<PciAddress>,
    has_fast_multiplier: bool,
    address_bias: u32,
}

impl Properties {
    fn query(adapter: &vulkan::Adapter) -> Self {
        let offers = |name| adapter.physical_device_capabilities().supports_extension(name);
        let mut this = Properties::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut this.v11).push_next(&mut this.v12);
        let instance = adapter.shared_instance().raw_instance();
        // SAFETY: the chain holds only structures of Vulkan 1.2.
        unsafe { instance.get_physical_device_properties2(adapter.raw_physical_device(), &mut chain) };
        this.core = chain.properties;
        this.size_control = properties(adapter, ext::subgroup_size_control::NAME);
        this.maintenance4 = properties(adapter, khr::maintenance4::NAME);
        this.dot_product = properties(adapter, khr::shader_integer_dot_product::NAME);
        let pci: vk::PhysicalDevicePCIBusInfoPropertiesEXT = properties(adapter, ext::pci_bus_info::NAME);
        this.pci_address = offers(ext::pci_bus_info::NAME).then_some(PciAddress {
            domain: pci.pci_domain,
            bus: pci.pci_bus,
            device: pci.pci_device,
            function: pci.pci_function,
        });
        // NVIDIA's multiplier became as fast as its adder in the generation that brought the matrix units.
        this.has_fast_multiplier = offers(nv::shader_sm_builtins::NAME) && offers(nv::cooperative_matrix::NAME);
        this.make = Make::query(adapter, &text(this.core.device_name_as_c_str().ok()), this.v12.driver_id, this.kind());
        this.address_bias = addresses::bias(adapter, this.kind(), &this.v11.driver_uuid);
        this
    }

    fn kind(&self) -> DeviceKind {
        match self.core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::DiscreteGpu,
            vk::PhysicalDeviceType::CPU => DeviceKind::Cpu,
            _ => DeviceKind::OtherGpu,
        }
    }

    fn sub_groups<'a>(&'a self, features: &'a Features) -> SubGroups<'a> {
        SubGroups { limits: &self.core.limits, v11: &self.v11, size_control: &self.size_control, features }
    }

    fn driver(&self) -> Driver {
        quirks::of_driver(self.v12.driver_id, &text(self.v12.driver_info_as_c_str().ok()))
    }

    fn sizes(&self, memory: &vk::PhysicalDeviceMemoryProperties, unified_memory: bool, binds_sparsely: bool) -> Sizes {
        let heap_bytes = |placement| {
            let heap =
                memory_type(memory, placement, u32::MAX).map_or(0, |index| memory.memory_types[index].heap_index);
            memory.memory_heaps[heap as usize].size
        };
        let memory_bytes = heap_bytes(Placement::Device);
        let buffer_heap_bytes = if unified_memory { heap_bytes(Placement::Unified) } else { memory_bytes };
        let max_buffer_bytes = Some(self.maintenance4.max_buffer_size).filter(|&limit| limit > 0);
        let max_block_bytes = match settings().fault {
            Some(Fault::LimitBlock { bytes }) => bytes,
            _ => buffer_heap_bytes.min(self.v11.max_memory_allocation_size).min(max_buffer_bytes.unwrap_or(u64::MAX)),
        };
        // OpenCL's drivers customarily stop at a quarter of the memory, and applications size their work by that.
        let customary = (memory_bytes / 4 + GRANULE).min(self.core.limits.sparse_address_space_size);
        let sparse = max_buffer_bytes.filter(|_| binds_sparsely).map_or(0, |limit| limit.min(customary));
        // A block is padded and rounded up, which must not take it past the limit.
        let max_allocation_bytes = (max_block_bytes.max(sparse) / GRANULE).saturating_sub(1) * GRANULE;
        Sizes { memory_bytes, max_block_bytes, max_allocation_bytes }
    }

    fn fast_dot_products(&self) -> [bool; 3] {
        [
            self.dot_product.integer_dot_product4x8_bit_packed_signed_accelerated,
            self.dot_product.integer_dot_product4x8_bit_packed_unsigned_accelerated,
            self.dot_product.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated,
        ]
        .map(|accelerated| all([accelerated]))
    }

    fn machine(&self, features: &Features, floats: &Floats, images: Option<&ImageSupport>) -> Machine {
        let (Features { core, v11, v12, .. }, sub_groups) = (features, self.sub_groups(features));
        let narrow_integers =
            all([v12.shader_int8, core.shader_int16, v12.storage_buffer8_bit_access, v11.storage_buffer16_bit_access]);
        let [half, single, double] = floats.support;
        Machine {
            language: Language::default(),
            half: half.filter(|_| narrow_integers),
            single: single.unwrap_or_default(),
            double: double.filter(|_| all([core.shader_int64])),
            narrow_integers,
            int64_atomics: all([v12.shader_buffer_int64_atomics]),
            double_atomic_add: false,
            sub_group_sizes: sub_groups.sizes(),
            sub_group_arithmetic: sub_groups.have_arithmetic(),
            packed_dot_product: all([features.dot_product.shader_integer_dot_product]),
            inline_assembly: false,
            clock: features.widest_clock(),
            matrix_units: Default::default(),
            max_work_group_size: sub_groups.largest_work_group(),
            images: images.is_some(),
            read_write_images: images.is_some_and(|images| images.read_write),
            local_memory_bytes: self.core.limits.max_compute_shared_memory_size,
            checks: false,
        }
    }

    fn target(&self, features: &Features, floats: &Floats, images: Option<&ImageSupport>) -> VulkanTarget {
        let (Features { core, v12, workgroup_layout: layout, atomic_float, .. }, driver) = (features, self.driver());
        VulkanTarget {
            machine: self.machine(features, floats, images),
            float_atomic_add: all([
                atomic_float.shader_buffer_float32_atomic_add,
                atomic_float.shader_shared_float32_atomic_add,
            ]),
            int64: all([core.shader_int64]),
            locks_local_atomics: !all([v12.shader_shared_int64_atomics]),
            address_bias: self.address_bias,
            vulkan_memory_model: all([v12.vulkan_memory_model, v12.vulkan_memory_model_device_scope]),
            explicit_workgroup_layout: all([
                layout.workgroup_memory_explicit_layout,
                layout.workgroup_memory_explicit_layout8_bit_access,
                layout.workgroup_memory_explicit_layout16_bit_access,
            ]),
            maximal_reconvergence: all([features.reconvergence.shader_maximal_reconvergence]),
            float_controls2: all([features.float_controls2.shader_float_controls2]),
            denormal_ties: floats.denormal_ties,
            rounding_ties: floats.rounding_ties,
            divides_by_reciprocal: settings().forces(Forced::InexactDivision),
            pairs_work_groups: (self.kind() != DeviceKind::Cpu || settings().forces(Forced::GpuTuning))
                && !driver.quirks.loop_budget,
            adds_on_multiplier: self.has_fast_multiplier || settings().forces(Forced::GpuTuning),
            keeps_calls: driver.keeps_calls || (settings().forces(Forced::GpuTuning) && !driver.quirks.loop_budget),
            push_constant_bytes: self.core.limits.max_push_constants_size.min(MAX_PUSH_CONSTANT_BYTES),
            private_bytes: match self.kind() {
                _ if settings().forces(Forced::SpilledPrivate) => 0,
                DeviceKind::Cpu => CPU_PRIVATE_BYTES,
                _ => GPU_PRIVATE_BYTES,
            },
            quirks: if settings().forces(Forced::NvidiaDefects) {
                quirks::with_nvidia_defects(driver.quirks)
            } else {
                driver.quirks
            },
        }
    }
}

fn text(name: Option<&CStr>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// `None` if the device has no queue that can serve.
pub fn query(adapter: &vulkan::Adapter, features: &Features) -> Option<(Profile, Details)> {
    let properties = Properties::query(adapter);
    let Properties { core, v11, v12, .. } = &properties;
    let instance = adapter.shared_instance().raw_instance();
    // SAFETY: the physical device came from this instance.
    let memory = unsafe { instance.get_physical_device_memory_properties(adapter.raw_physical_device()) };
    let unified_memory = properties.kind() != DeviceKind::DiscreteGpu && !settings().forces(Forced::Discrete);
    // SAFETY: as above.
    let families = unsafe { instance.get_physical_device_queue_family_properties(adapter.raw_physical_device()) };
    let queues = Queues::choose(&families, unified_memory)?;
    let family = &families[queues.main_family() as usize];
    let binds_sparsely = !unified_memory
        && all([features.core.sparse_binding])
        && family.queue_flags.contains(vk::QueueFlags::SPARSE_BINDING);
    let Sizes { memory_bytes, max_block_bytes, max_allocation_bytes } =
        properties.sizes(&memory, unified_memory, binds_sparsely);
    let images = image_support::query(adapter, features, &core.limits);
    let is_gpu = properties.kind() != DeviceKind::Cpu;
    let floats = Floats::query(adapter, core, v12, features);
    let mut target = properties.target(features, &floats, images.as_ref());
    target.machine.matrix_units = super::matrices::units(adapter, features, v12.driver_id, &target);
    let push_constant_bytes = target.push_constant_bytes;
    let profile = Profile {
        back_end: "Vulkan",
        is_driver_chosen: ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"]
            .into_iter()
            .any(|name| std::env::var_os(name).is_some()),
        name: text(core.device_name_as_c_str().ok()),
        driver: [v12.driver_name_as_c_str().ok(), v12.driver_info_as_c_str().ok()].map(text).join(" "),
        kind: properties.kind(),
        pci_vendor: properties.make.pci_vendor,
        pci_address: properties.pci_address,
        facts: properties.make.facts,
        device_uuid: v11.device_uuid,
        driver_uuid: v11.driver_uuid,
        compute_units: properties.make.compute_units(),
        can_be_partitioned: false,
        memory_bytes,
        max_allocation_bytes,
        unified_memory,
        uses_host_pointers: unified_memory && features.extensions.contains(&ext::external_memory_host::NAME),
        shares_atomics_with_host: properties.kind() == DeviceKind::Cpu && unified_memory,
        max_work_group_size: target.max_work_group_size,
        max_local_size: core.limits.max_compute_work_group_size.map(|size| size.min(target.max_work_group_size)),
        max_group_count: core.limits.max_compute_work_group_count,
        lanes: v11.subgroup_size.max(1),
        independent_sub_groups: properties.driver().independent_sub_groups,
        fast_dot_products: properties.fast_dot_products(),
        watchdog: Some(properties.make.watchdog(properties.kind())),
        reopens: true,
        timestamp_period: core.limits.timestamp_period.into(),
        timestamp_bits: if settings().forces(Forced::NoTimestamps) { 0 } else { family.timestamp_valid_bits },
        target: Target::Vulkan(target),
        images,
        external: super::external::support(adapter, features),
        compute_streams: queues.compute.len(),
        copy_streams: queues.copy.len(),
        // A software device's transfer commands are the C library's, which no kernel beats.
        copies_with_kernels: is_gpu,
        filters_with_samplers: is_gpu,
        items_worth_pairing: ITEMS_WORTH_PAIRING * u64::from(properties.make.compute_units()),
        compiles_ahead: is_gpu,
        refines_at_once: false,
        sizes_at_launch: false,
    };
    let details = Details {
        pipeline_cache_uuid: core.pipeline_cache_uuid,
        can_require_sub_group_size: properties.sub_groups(features).have_a_choice_of_size(),
        floats,
        push_constant_bytes,
        max_block_bytes,
        binds_sparsely,
        caches_host_memory: caches_host_memory(&memory) && !settings().forces(Forced::UncachedMemory),
        makes_sync_files: super::external::makes_sync_files(adapter, features),
        miscounts_refused_imports: properties.driver().miscounts_refused_imports
            || settings().forces(Forced::NvidiaDefects),
        texture_granularity: core.limits.buffer_image_granularity,
        memory,
        queues,
    };
    Some((profile.with_forced_traits(), details))
}
