//! An opened device, with its queue and the timeline that counts finished submissions.

use std::time::Duration;

use ash::{ext, vk};
use parking_lot::Mutex;
use wgpu_hal::{Device as _, vulkan};

use super::descriptors::Samplers;
use super::features::Features;
use super::memory::Pools;
use super::shared::Tools;
use super::{Adapter, Capabilities, Encoder};
use crate::Result;
use crate::settings::Fault;

/// It stays open until the process ends, so that no order of releases and exit handlers can leave it half destroyed.
pub struct Gpu {
    pub capabilities: &'static Capabilities,
    pub(super) device: vulkan::Device,
    pub(super) queue: Mutex<vulkan::Queue>,
    pub(super) layout: vk::PipelineLayout,
    pub(super) samplers: Samplers,
    pub(super) pools: Pools,
    pub(super) tools: Tools,
    timeline: vulkan::Fence,
    calibration: Option<ext::calibrated_timestamps::Device>,
}

impl Gpu {
    pub fn open(adapter: &'static Adapter) -> Result<&'static Gpu> {
        let shared = adapter.hal.shared_instance();
        let mut features = Features::offered(&adapter.hal);
        let extensions = features.extensions.clone();
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family).queue_priorities(&[1.0])];
        let mut chain = features.chain();
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .push_next(&mut chain);
        // SAFETY: only features and extensions that the device offers are asked for.
        let raw = unsafe { shared.raw_instance().create_device(adapter.hal.raw_physical_device(), &info, None) }?;
        // SAFETY: `raw` was made from this adapter with these extensions and this queue; the HAL now owns it.
        let open = unsafe {
            adapter.hal.device_from_raw(
                raw,
                None,
                &extensions,
                wgpu_types::Features::empty(),
                &wgpu_types::Limits::default(),
                &wgpu_types::MemoryHints::MemoryUsage,
                adapter.queue_family,
                0,
            )
        }?;
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(adapter.capabilities.target.push_constant_bytes)];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        // SAFETY: the device is open, and the range is within its limit.
        let (layout, timeline) =
            unsafe { (open.device.raw_device().create_pipeline_layout(&info, None)?, open.device.create_fence()?) };
        let calibration = (extensions.contains(&ext::calibrated_timestamps::NAME) && knows_host_clock(adapter))
            .then(|| ext::calibrated_timestamps::Device::new(shared.raw_instance(), open.device.raw_device()));
        Ok(Box::leak(Box::new(Gpu {
            capabilities: &adapter.capabilities,
            tools: Tools::new(&adapter.hal, &features, open.device.raw_device()),
            device: open.device,
            queue: Mutex::new(open.queue),
            layout,
            samplers: Samplers::default(),
            pools: Pools::default(),
            timeline,
            calibration,
        })))
    }

    /// Runs `destroy`, unless the process is exiting: drivers crash when called after their own exit handlers.
    pub(super) fn destroy(&self, destroy: impl FnOnce(&ash::Device)) {
        if !crate::os::exit::has_begun() {
            destroy(self.raw());
        }
    }

    pub(super) fn raw(&self) -> &ash::Device {
        self.device.raw_device()
    }

    /// Ends the recording and runs it. The timeline reaches `serial`, which must exceed all before it, once it is done.
    ///
    /// # Safety
    /// The encoder, and all that its commands use, must be left as they are until then.
    pub unsafe fn submit(&self, encoder: &mut Encoder, serial: u64) -> Result<()> {
        let buffers = encoder.end()?;
        if matches!(crate::settings().fault, Some(Fault::LoseDevice { after }) if serial > after) {
            return Err(vk::Result::ERROR_DEVICE_LOST.into());
        }
        let vulkan::Fence::TimelineSemaphore(timeline) = self.timeline else {
            return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT.into());
        };
        let (semaphores, values) = ([timeline], [serial]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default().command_buffers(buffers).signal_semaphores(&semaphores);
        let queue = self.queue.lock();
        // SAFETY: the queue is locked, and the caller keeps the commands' resources alive.
        Ok(unsafe { self.raw().queue_submit(queue.as_raw(), &[info.push_next(&mut values)], vk::Fence::null()) }?)
    }

    /// The serial of the last submission that has finished.
    pub fn completed(&self) -> Result<u64> {
        // SAFETY: the fence belongs to this device.
        match unsafe { self.device.get_fence_value(&self.timeline) }? {
            // Some drivers release the waiters of a lost device this way.
            u64::MAX => Err(vk::Result::ERROR_DEVICE_LOST.into()),
            serial => Ok(serial),
        }
    }

    /// Sleeps until `serial` has finished, or the time is up; says which.
    pub fn wait(&self, serial: u64, limit: Duration) -> Result<bool> {
        // SAFETY: the fence belongs to this device.
        Ok(unsafe { self.device.wait(&self.timeline, serial, Some(limit)) }?)
    }

    /// Returns once the device touches no memory any more, be it idle or lost.
    pub fn quiesce(&self) {
        let queue = self.queue.lock();
        // SAFETY: the queue is locked.
        if let Err(error) = unsafe { self.raw().queue_wait_idle(queue.as_raw()) } {
            log::debug!("waiting for the device to stop: {error}");
        }
    }

    /// The device's timestamp and the host's monotonic clock at one instant, where the driver can tell.
    pub fn calibrate(&self) -> Option<(u64, u64)> {
        let domains = [vk::TimeDomainEXT::DEVICE, vk::TimeDomainEXT::CLOCK_MONOTONIC]
            .map(|domain| vk::CalibratedTimestampInfoEXT::default().time_domain(domain));
        // SAFETY: the extension is enabled, and offers both domains.
        let (times, _) = unsafe { self.calibration.as_ref()?.get_calibrated_timestamps(&domains) }.ok()?;
        Some((times[0], times[1]))
    }
}

fn knows_host_clock(adapter: &Adapter) -> bool {
    let shared = adapter.hal.shared_instance();
    let functions = ext::calibrated_timestamps::Instance::new(shared.entry(), shared.raw_instance());
    // SAFETY: the caller has seen that the device offers the extension.
    let domains =
        unsafe { functions.get_physical_device_calibrateable_time_domains(adapter.hal.raw_physical_device()) };
    let domains = domains.unwrap_or_default();
    domains.contains(&vk::TimeDomainEXT::DEVICE) && domains.contains(&vk::TimeDomainEXT::CLOCK_MONOTONIC)
}
