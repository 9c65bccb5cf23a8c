//! The distance between a device's addresses and the pointers that applications and kernels see.
//!
//! AMD's GPUs give memory addresses in the upper half of the address space, which no process can have. There a pointer
//! is the address less a bias, and kernels add that again where they access memory. Nothing above `memory` sees an
//! address.

use ash::vk;
use pyroclast_compiler::Target;
use pyroclast_compiler::cache::KeyBuilder;
use wgpu_hal::vulkan;

use crate::Result;
use crate::hal::cuda::NVIDIA_PCI_ID;
use crate::hal::{DeviceKind, Profile};
use crate::os::address_space;
use crate::settings::{Forced, settings};

/// Unless it asks for them, a process gets no addresses from here up.
pub const HOST_ADDRESS_LIMIT: u64 = 1 << 47;

/// The upper half of the bias. Kernels are right with any; it decides only whether the host can have their pointers.
pub fn bias(adapter: &vulkan::Adapter, kind: DeviceKind, driver_uuid: &[u8; 16]) -> u32 {
    let is_forced = settings().forces(Forced::HighAddresses);
    let end = address_space::end().min(HOST_ADDRESS_LIMIT);
    // Far above the heaps of programs, virtual machines and sanitizers, and far below the libraries and stacks.
    let quiet = end / 4;
    let bias = match kind {
        // Its addresses are the host's, among the libraries.
        DeviceKind::Cpu => 2 * quiet * u64::from(is_forced),
        _ => known_address(adapter, driver_uuid)
            .filter(|&address| is_forced || address >= end)
            .map_or(0, |address| (address - address % (quiet / 2)).wrapping_sub(quiet)),
    };
    (bias >> 32) as u32
}

/// One that the device gives out, as found when its driver was first seen.
fn known_address(adapter: &vulkan::Adapter, driver_uuid: &[u8; 16]) -> Option<u64> {
    let vk::PhysicalDeviceProperties { vendor_id, device_id, .. } = adapter.physical_device_capabilities().properties();
    let model = [vendor_id, device_id].map(u32::to_le_bytes).concat();
    // NVIDIA's are low, and its driver is slow to open a device.
    if vendor_id == NVIDIA_PCI_ID {
        return Some(0);
    }
    let (cache, key) =
        (settings().compiler.cache.as_ref(), KeyBuilder::new("address").add(driver_uuid).add(&model).finish());
    let cached = cache.and_then(|cache| Some(u64::from_le_bytes(*cache.get(&key)?.first_chunk()?)));
    cached.or_else(|| {
        let found =
            first_address(adapter).inspect_err(|error| log::info!("no address was found: {}", error.reason)).ok()?;
        cache.inspect(|cache| cache.put(&key, &found.to_le_bytes()));
        Some(found)
    })
}

/// Opens the device, only to make one buffer.
fn first_address(adapter: &vulkan::Adapter) -> Result<u64> {
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let mut features = vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true);
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
    let usage = vk::BufferCreateInfo::default().size(1 << 20).usage(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS);
    let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    let (mut buffer, mut memory) = Default::default();
    // SAFETY: the device offers addresses, the memory meets the buffer's requirements, and nothing is submitted before
    // all is destroyed.
    unsafe {
        let device =
            adapter.shared_instance().raw_instance().create_device(adapter.raw_physical_device(), &info, None)?;
        let address = device.create_buffer(&usage, None).and_then(|created| {
            buffer = created;
            let needs = device.get_buffer_memory_requirements(buffer);
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).push_next(&mut flags);
            memory = device.allocate_memory(&info.memory_type_index(needs.memory_type_bits.trailing_zeros()), None)?;
            device.bind_buffer_memory(buffer, memory, 0)?;
            Ok(device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer)))
        });
        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
        device.destroy_device(None);
        Ok(address?)
    }
}

pub fn pointer_to(profile: &Profile, address: u64) -> u64 {
    let Target::Vulkan(target) = &profile.target else { return address };
    address.wrapping_sub(u64::from(target.address_bias) << 32)
}
