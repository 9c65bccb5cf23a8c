//! An opened device, with its queues.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use ash::{ext, vk};
use parking_lot::{Mutex, MutexGuard};
use pyroclast_compiler::image::{Handle, Wrap};
use wgpu_hal::{OpenDevice, vulkan};

use super::adapter::VulkanAdapter;
use super::capabilities::Details;
use super::descriptors::Samplers;
use super::features::Features;
use super::memory::{Block, Part};
use super::queues::QueueId;
use super::shared::Tools;
use super::stream::VulkanStream;
use super::{image, memory, pipeline, shared};
use crate::Result;
use crate::hal::pool::Pools;
use crate::hal::{
    Allocation, DeviceStream, Gpu, MAX_STREAMS, Pipeline, PipelineSource, Placement, Profile, Sharing, Texel,
    TexelBuffer, Texture, TextureSpec, View,
};
use crate::os::files::FileKind;

pub struct VulkanGpu {
    pub profile: &'static Profile,
    pub details: &'static Details,
    /// The numbers of the queue families in use, the main one first.
    pub family_numbers: Vec<u32>,
    /// `wgpu-hal` knows one family to a device, so it is shown the one Vulkan device once for each of those.
    families: Vec<OpenDevice<vulkan::Api>>,
    queues: BTreeMap<QueueId, Mutex<vk::Queue>>,
    pub layout: vk::PipelineLayout,
    samplers: Samplers,
    pub pools: Pools<Block>,
    pub tools: Tools,
    /// Of the driver's opaque descriptors, once an import has needed that.
    pub exported_kind: OnceLock<FileKind>,
    calibration: Option<ext::calibrated_timestamps::Device>,
}

impl VulkanGpu {
    pub fn open(adapter: &'static VulkanAdapter) -> Result<Self> {
        let VulkanAdapter { profile, details, hal, .. } = adapter;
        let instance = hal.shared_instance().raw_instance();
        let mut features = Features::offered(hal);
        let extensions = features.extensions.clone();
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let mut family_numbers: Vec<_> = details.queues.all().map(|queue| queue.family).collect();
        family_numbers.dedup();
        let priorities = [1.0; MAX_STREAMS];
        let queues_of = |&family: &u32| {
            let last = details.queues.all().filter(|queue| queue.family == family).map(|queue| queue.index).max();
            let info = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
            info.queue_priorities(&priorities[..=last.unwrap_or(0) as usize])
        };
        let (queues, mut chain) = (family_numbers.iter().map(queues_of).collect::<Vec<_>>(), features.chain());
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .push_next(&mut chain);
        // SAFETY: only features, extensions and queues that the device offers are asked for.
        let raw = unsafe { instance.create_device(hal.raw_physical_device(), &info, None) }?;
        // SAFETY: `raw` was made from this adapter with these extensions and a queue of each family. The callback keeps
        // the HAL from destroying it.
        let show = |&family: &u32| unsafe {
            hal.device_from_raw(
                raw.clone(),
                Some(Box::new(|| {})),
                &extensions,
                wgpu_types::Features::empty(),
                &wgpu_types::Limits::default(),
                &wgpu_types::MemoryHints::MemoryUsage,
                family,
                0,
            )
        };
        // SAFETY: the device was made with this queue.
        let queue = |id: QueueId| (id, Mutex::new(unsafe { raw.get_device_queue(id.family, id.index) }));
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(details.push_constant_bytes)];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        let calibration = (extensions.contains(&ext::calibrated_timestamps::NAME) && knows_host_clock(adapter))
            .then(|| ext::calibrated_timestamps::Device::new(instance, &raw));
        Ok(VulkanGpu {
            profile,
            details,
            families: family_numbers.iter().map(show).collect::<Result<_, _>>()?,
            family_numbers,
            queues: details.queues.all().map(queue).collect(),
            // SAFETY: the device is open, and the range is within its limit.
            layout: unsafe { raw.create_pipeline_layout(&info, None) }?,
            samplers: Samplers::default(),
            pools: Pools::new(profile.memory_bytes, details.max_block_bytes),
            tools: Tools::new(hal, &features, &raw),
            exported_kind: OnceLock::new(),
            calibration,
        })
    }

    /// Runs `destroy`, unless the process is exiting: drivers crash when called after their own exit handlers.
    pub fn destroy(&self, destroy: impl FnOnce(&ash::Device)) {
        if !crate::os::exit::has_begun() {
            destroy(self.raw());
        }
    }

    pub fn device(&self) -> &vulkan::Device {
        &self.families[0].device
    }

    pub fn raw(&self) -> &ash::Device {
        self.device().raw_device()
    }

    pub fn family(&self, number: u32) -> &OpenDevice<vulkan::Api> {
        let family = self.families.iter().find(|family| family.device.queue_family_index() == number);
        family.expect("the device was opened with the family of each stream")
    }

    pub fn lock_queue(&self, id: QueueId) -> MutexGuard<'_, vk::Queue> {
        self.queues[&id].lock()
    }
}

impl Gpu for VulkanGpu {
    fn open_stream(&'static self, number: usize) -> Result<&'static dyn DeviceStream> {
        Ok(Box::leak(Box::new(VulkanStream::new(self, number)?)))
    }

    fn quiesce(&self) {
        for queue in self.queues.values() {
            // SAFETY: the queue is locked.
            if let Err(error) = unsafe { self.raw().queue_wait_idle(*queue.lock()) } {
                log::debug!("waiting for the device to stop: {error}");
            }
        }
    }

    fn calibrate(&self) -> Option<(u64, u64)> {
        let domains = [vk::TimeDomainEXT::DEVICE, vk::TimeDomainEXT::CLOCK_MONOTONIC]
            .map(|domain| vk::CalibratedTimestampInfoEXT::default().time_domain(domain));
        // SAFETY: the extension is enabled, and offers both domains.
        let (times, _) = unsafe { self.calibration.as_ref()?.get_calibrated_timestamps(&domains) }.ok()?;
        Some((times[0], times[1]))
    }

    fn sharing(&'static self) -> Sharing {
        shared::sharing(self)
    }

    fn allocate(&'static self, placement: Placement, size: u64) -> Result<Allocation> {
        self.pools.allocate(placement, size, |size| Block::new(self, placement, size)).map(memory::allocation)
    }

    unsafe fn borrow_pages(&'static self, start: u64, size: u64) -> Result<Allocation> {
        // SAFETY: the caller's promise.
        let block = unsafe { self.block_over(start, size) }?;
        Ok(memory::allocation(self.pools.adopt(block)))
    }

    unsafe fn return_pages(&self, borrowed: &Allocation) {
        Part::of(borrowed).piece.drop_borrowed_block();
    }

    fn allocate_texture(&'static self, spec: TextureSpec) -> Result<Allocation> {
        image::allocate(self, spec)
    }

    fn texture_over(&'static self, spec: TextureSpec, rows: &Allocation, offset: u64, pitch: u64) -> Option<Texture> {
        image::over_rows(self, spec, rows, offset, pitch)
    }

    fn texel_buffer(&'static self, texel: Texel, within: &Allocation, offset: u64, bytes: u64) -> Result<TexelBuffer> {
        image::texel_buffer(self, texel, within, offset, bytes)
    }

    fn sampler(&self, wrap: Wrap) -> Result<View> {
        self.samplers.get(self.raw(), wrap)
    }

    fn texture_handle(&self, _: &Texture, _: Handle, _: bool) -> Result<u64> {
        unreachable!("kernels for Vulkan have bindings in place of handles")
    }

    fn create_pipeline(&'static self, source: &PipelineSource) -> Result<Pipeline> {
        pipeline::create(self, source)
    }
}

fn knows_host_clock(adapter: &VulkanAdapter) -> bool {
    let shared = adapter.hal.shared_instance();
    let functions = ext::calibrated_timestamps::Instance::new(shared.entry(), shared.raw_instance());
    // SAFETY: the caller has seen that the device offers the extension.
    let domains =
        unsafe { functions.get_physical_device_calibrateable_time_domains(adapter.hal.raw_physical_device()) };
    let domains = domains.unwrap_or_default();
    domains.contains(&vk::TimeDomainEXT::DEVICE) && domains.contains(&vk::TimeDomainEXT::CLOCK_MONOTONIC)
}
