//! Finding the Vulkan devices that can serve OpenCL.

use std::sync::OnceLock;

use ash::{khr, vk};
use parking_lot::Mutex;
use wgpu_hal::vulkan;

use super::capabilities::{self, Details};
use super::features::Features;
use super::gpu::VulkanGpu;
use super::measure;
use crate::cl::*;
use crate::hal::{Adapter, Gpu, Profile};
use crate::{Error, Result};

pub struct VulkanAdapter {
    pub profile: Profile,
    pub details: Details,
    pub hal: vulkan::Adapter,
    /// `profile`, with its arithmetic measured.
    measured: OnceLock<Profile>,
    /// Opened for the measurement, and not yet handed out.
    spare: Mutex<Option<&'static dyn Gpu>>,
}

impl Adapter for VulkanAdapter {
    fn profile(&self) -> &Profile {
        self.measured.get().unwrap_or(&self.profile)
    }

    fn complete_profile(&'static self) {
        let mut opened = None;
        let open = || self.open().inspect(|&gpu| opened = Some(gpu));
        match measure::measured(&self.profile, self.details.floats.can_round_correctly, open) {
            Ok(profile) => _ = self.measured.set(profile),
            Err(error) => log::info!("the arithmetic of {} is not measured: {}", self.profile.name, error.reason),
        }
        // After a failure it may be lost.
        *self.spare.lock() = opened.filter(|_| self.measured.get().is_some());
    }

    fn free_bytes(&self) -> Option<u64> {
        super::makers::free_bytes(&self.hal)
    }

    fn open(&'static self) -> Result<&'static dyn Gpu> {
        if let Some(gpu) = self.spare.lock().take() {
            return Ok(gpu);
        }
        Ok(Box::leak(Box::new(VulkanGpu::open(self)?)))
    }
}

/// Every device in the loader's order, or why it cannot serve.
pub fn adapters() -> Vec<Result<Box<dyn Adapter>, String>> {
    let list = |instance: vulkan::Instance| {
        // SAFETY: the instance is alive.
        let devices = unsafe { instance.shared_instance().raw_instance().enumerate_physical_devices() }?;
        Ok(devices.into_iter().map(|device| examine(&instance, device)).collect())
    };
    create_instance().and_then(list).unwrap_or_else(|error| vec![Err(error.reason.into())])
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
            // Drivers that have not been certified, such as Dozen and PanVK on most Malis, are judged by their features.
            wgpu_types::InstanceFlags::DISCARD_HAL_LABELS
                | wgpu_types::InstanceFlags::ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER,
            wgpu_types::MemoryBudgetThresholds::default(),
            false,
            wgpu_types::VulkanSwapchainKind::Native,
            None,
            None,
        )
    }
    .map_err(|error| unavailable(error.to_string()))
}

fn examine(instance: &vulkan::Instance, device: vk::PhysicalDevice) -> Result<Box<dyn Adapter>, String> {
    let raw = instance.shared_instance().raw_instance();
    // SAFETY: `device` came from this instance.
    let properties = unsafe { raw.get_physical_device_properties(device) };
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
    let (profile, details) = capabilities::query(&hal, &features).ok_or_else(|| lacks("a compute queue"))?;
    Ok(Box::new(VulkanAdapter { profile, details, hal, measured: OnceLock::new(), spare: Mutex::default() }))
}
