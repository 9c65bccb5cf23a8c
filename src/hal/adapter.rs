//! Finding the Vulkan devices that can serve OpenCL.

use ash::{khr, vk};
use wgpu_hal::vulkan;

use super::Capabilities;
use super::features::Features;
use crate::cl::*;
use crate::{Error, Result};

/// A physical device, not yet opened.
pub struct Adapter {
    pub capabilities: Capabilities,
    pub(super) hal: vulkan::Adapter,
    /// The queue family that runs every command.
    pub(super) queue_family: u32,
}

/// Every device in the loader's order, or why it cannot serve. Fails where there is no Vulkan loader or driver.
pub fn adapters() -> Result<Vec<Result<Adapter, String>>> {
    let instance = create_instance()?;
    // SAFETY: the instance is alive.
    let devices = unsafe { instance.shared_instance().raw_instance().enumerate_physical_devices() }?;
    Ok(devices.into_iter().map(|device| examine(&instance, device)).collect())
}

/// Whether the user has told the Vulkan loader which drivers to load.
pub fn drivers_are_chosen() -> bool {
    ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"].into_iter().any(|name| std::env::var_os(name).is_some())
}

fn create_instance() -> Result<vulkan::Instance> {
    let unavailable = |reason: String| Error::new(CL_DEVICE_NOT_FOUND, format!("Vulkan is not available: {reason}"));
    // SAFETY: the system's Vulkan loader is trusted to initialise soundly, and stays loaded with the instance.
    let entry = unsafe { ash::Entry::load() }.map_err(|error| unavailable(error.to_string()))?;
    let application = vk::ApplicationInfo::default().engine_name(c"Pyroclast").api_version(vk::API_VERSION_1_3);
    let extension = khr::get_physical_device_properties2::NAME;
    let names = [extension.as_ptr()];
    let info = vk::InstanceCreateInfo::default().application_info(&application).enabled_extension_names(&names);
    // SAFETY: `info` and what it points to outlive the call.
    let raw = unsafe { entry.create_instance(&info, None) }.map_err(|error| unavailable(error.to_string()))?;
    // SAFETY: `raw` was made from `entry` with this version and extension, and the HAL becomes its only owner.
    unsafe {
        vulkan::Instance::from_raw(
            entry,
            raw,
            vk::API_VERSION_1_3,
            0,
            None,
            vec![extension],
            wgpu_types::InstanceFlags::DISCARD_HAL_LABELS,
            wgpu_types::MemoryBudgetThresholds::default(),
            false,
            wgpu_types::VulkanSwapchainKind::Native,
            None,
            None,
        )
    }
    .map_err(|error| unavailable(error.to_string()))
}

fn examine(instance: &vulkan::Instance, device: vk::PhysicalDevice) -> Result<Adapter, String> {
    let raw = instance.shared_instance().raw_instance();
    // SAFETY: `device` came from this instance.
    let (properties, families) = unsafe {
        (raw.get_physical_device_properties(device), raw.get_physical_device_queue_family_properties(device))
    };
    let name = properties.device_name_as_c_str().unwrap_or_default().to_string_lossy();
    let lacks = |what: &str| format!("{name} is left out, as it lacks {what}");
    if properties.api_version < vk::API_VERSION_1_2 {
        return Err(lacks("Vulkan 1.2"));
    }
    let hal = instance.expose_adapter(device).ok_or_else(|| lacks("what wgpu-hal needs"))?.adapter;
    let features = Features::offered(&hal);
    if let Some(missing) = features.missing() {
        return Err(lacks(missing));
    }
    let computes = |family: &vk::QueueFamilyProperties| {
        family.queue_flags.contains(vk::QueueFlags::COMPUTE) && family.timestamp_valid_bits > 0
    };
    // Away from graphics, NVIDIA's GPUs set more of their cache aside as local memory, and start kernels sooner.
    let family = (0..families.len())
        .filter(|&index| computes(&families[index]))
        .min_by_key(|&index| families[index].queue_flags.contains(vk::QueueFlags::GRAPHICS))
        .ok_or_else(|| lacks("a compute queue with timestamps"))?;
    let capabilities = Capabilities::query(&hal, &features, &families[family]);
    Ok(Adapter { capabilities, hal, queue_family: family as u32 })
}
