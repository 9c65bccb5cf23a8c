//! Who made a device, and how much hardware it has. Each maker has its own way to tell.

use ash::{amd, arm, ext, nv, vk};
use wgpu_hal::vulkan;

use crate::hal::{AMD_PCI_ID, AmdFacts, DeviceKind, Facts, INTEL_PCI_ID, Watchdog};
use crate::os::drm::{self, Hardware};

const APPLE_PCI_ID: u32 = 0x106b;
const QUALCOMM_PCI_ID: u32 = 0x5143;
/// Mesa's driver for Apple's GPUs, which gives Mesa as their vendor.
const HONEYKRISP: vk::DriverId = vk::DriverId::from_raw(26);

/// As their own OpenCL drivers spell them. NVIDIA is left out, as programs would send PTX.
const NAMES: [(u32, &str); 7] = [
    (AMD_PCI_ID, "Advanced Micro Devices, Inc."),
    (INTEL_PCI_ID, "Intel(R) Corporation"),
    (APPLE_PCI_ID, "Apple"),
    (QUALCOMM_PCI_ID, "QUALCOMM"),
    (0x13b5, "ARM"),
    (0x1010, "Imagination Technologies"),
    (0x14e4, "Broadcom"),
];

/// The models of Adreno that have more than one shader processor, which no interface tells.
const ADRENO_UNITS: [(u32, &[&str]); 5] = [
    (2, &["621", "623", "630", "640", "643", "7c+", "8c"]),
    (3, &["644", "650", "660", "663", "735", "X1-45"]),
    (4, &["680", "725", "730", "829"]),
    (6, &["740", "750", "830", "840", "A32", "X1-85"]),
    (8, &["690", "X2-85"]),
];

/// The most work-items that a compute unit runs at once: Intel's execution unit, and any other's.
const ITEMS_IN_EXECUTION_UNIT: u64 = 256;
const ITEMS_IN_UNIT: u64 = 2560;
/// A GPU that does not tell is paced as if it had this many.
const LIKELY_UNITS: u32 = 64;

#[derive(Default)]
pub struct Make {
    pub pci_vendor: u32,
    pub facts: Option<Facts>,
    compute_units: Option<u32>,
}

impl Make {
    pub fn query(adapter: &vulkan::Adapter, name: &str, driver: vk::DriverId, kind: DeviceKind) -> Self {
        let core = adapter.physical_device_capabilities().properties();
        let pci_vendor = if driver == HONEYKRISP { APPLE_PCI_ID } else { core.vendor_id };
        if kind == DeviceKind::Cpu {
            let cores = std::thread::available_parallelism().ok().map(|cores| cores.get() as u32);
            return Make { pci_vendor, facts: None, compute_units: cores };
        }
        let vendor = NAMES.into_iter().find_map(|(id, vendor)| (id == pci_vendor).then_some(vendor));
        let node: vk::PhysicalDeviceDrmPropertiesEXT = properties(adapter, ext::physical_device_drm::NAME);
        let hardware = vendor.filter(|_| node.has_render == vk::TRUE).and_then(|_| drm::hardware(node.render_minor));
        let Hardware { compute_units, clock_megahertz, cache_bytes, radeon } = hardware.unwrap_or_default();
        let counts = [
            properties::<vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV>(adapter, nv::shader_sm_builtins::NAME)
                .shader_sm_count,
            properties::<vk::PhysicalDeviceShaderCoreProperties2AMD>(adapter, amd::shader_core_properties2::NAME)
                .active_compute_unit_count,
            properties::<vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM>(adapter, arm::shader_core_builtins::NAME)
                .shader_core_count,
            compute_units.unwrap_or(0),
            if pci_vendor == QUALCOMM_PCI_ID { adreno_units(name) } else { 0 },
        ];
        let cores: vk::PhysicalDeviceShaderCorePropertiesAMD = properties(adapter, amd::shader_core_properties::NAME);
        let amd = radeon.map(|radeon| AmdFacts {
            generation: radeon.generation,
            memory_bus_bits: radeon.memory_bus_bits,
            simds_per_unit: cores.simd_per_compute_unit,
            pci_device: core.device_id,
        });
        let facts = vendor.map(|vendor| Facts {
            vendor,
            clock_megahertz: clock_megahertz.filter(|&clock| clock > 0),
            cache_bytes,
            corrects_errors: false,
            nvidia: None,
            amd,
        });
        Make { pci_vendor, facts, compute_units: counts.into_iter().find(|&count| count > 0) }
    }

    /// 1 where nothing tells.
    pub fn compute_units(&self) -> u32 {
        self.compute_units.unwrap_or(1)
    }

    /// Vulkan does not tell whether there is one, so every device is paced.
    pub fn watchdog(&self, kind: DeviceKind) -> Watchdog {
        if kind == DeviceKind::Cpu {
            return Watchdog { resident_items: 0, resident_groups: self.compute_units().into(), first_slices: 64 };
        }
        let items = if self.pci_vendor == INTEL_PCI_ID { ITEMS_IN_EXECUTION_UNIT } else { ITEMS_IN_UNIT };
        Watchdog::of_gpu(u64::from(self.compute_units.unwrap_or(LIKELY_UNITS)) * items)
    }
}

/// Those of an extension, or zeros where the device lacks it.
pub fn properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(
    adapter: &vulkan::Adapter,
    extension: &std::ffi::CStr,
) -> T {
    let mut properties = T::default();
    if adapter.physical_device_capabilities().supports_extension(extension) {
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        // SAFETY: the structure is of an extension that the device offers.
        unsafe {
            adapter
                .shared_instance()
                .raw_instance()
                .get_physical_device_properties2(adapter.raw_physical_device(), &mut chain)
        };
    }
    properties
}

fn adreno_units(name: &str) -> u32 {
    let is_named = |models: &[&str]| name.split(' ').any(|word| models.iter().any(|model| word.starts_with(model)));
    ADRENO_UNITS.into_iter().find(|(_, models)| is_named(models)).map_or(0, |(units, _)| units)
}

/// Of the device's own memory, where the driver tells.
pub fn free_bytes(adapter: &vulkan::Adapter) -> Option<u64> {
    if !adapter.physical_device_capabilities().supports_extension(ext::memory_budget::NAME) {
        return None;
    }
    let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
    let mut chain = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
    // SAFETY: the structure is of an extension that the device offers.
    unsafe {
        adapter
            .shared_instance()
            .raw_instance()
            .get_physical_device_memory_properties2(adapter.raw_physical_device(), &mut chain)
    };
    let heaps = chain.memory_properties.memory_heaps;
    let own = heaps.iter().position(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL))?;
    Some(budget.heap_budget[own].saturating_sub(budget.heap_usage[own]))
}
