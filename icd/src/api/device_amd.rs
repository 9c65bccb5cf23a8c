//! `cl_amd_device_attribute_query`. What is the same on all of AMD's GPUs is answered as AMD's own driver does.

use super::prelude::*;

const PREFERRED_WORK_GROUP_SIZE: cl_device_info = 0x4030;
const MAX_WORK_GROUP_SIZE: cl_device_info = 0x4031;
const PREFERRED_CONSTANT_BUFFER_SIZE: cl_device_info = 0x4033;
const PCIE_ID: cl_device_info = 0x4034;
const PROFILING_TIMER_OFFSET: cl_device_info = 0x4036;
const TOPOLOGY: cl_device_info = 0x4037;
const BOARD_NAME: cl_device_info = 0x4038;
const GLOBAL_FREE_MEMORY: cl_device_info = 0x4039;
const SIMD_PER_COMPUTE_UNIT: cl_device_info = 0x4040;
const SIMD_WIDTH: cl_device_info = 0x4041;
const SIMD_INSTRUCTION_WIDTH: cl_device_info = 0x4042;
const WAVEFRONT_WIDTH: cl_device_info = 0x4043;
const GLOBAL_MEM_CHANNELS: cl_device_info = 0x4044;
const GLOBAL_MEM_CHANNEL_BANKS: cl_device_info = 0x4045;
const GLOBAL_MEM_CHANNEL_BANK_WIDTH: cl_device_info = 0x4046;
const LOCAL_MEM_SIZE_PER_COMPUTE_UNIT: cl_device_info = 0x4047;
const LOCAL_MEM_BANKS: cl_device_info = 0x4048;
const THREAD_TRACE_SUPPORTED: cl_device_info = 0x4049;
const GFXIP_MAJOR: cl_device_info = 0x404A;
const GFXIP_MINOR: cl_device_info = 0x404B;
const AVAILABLE_ASYNC_QUEUES: cl_device_info = 0x404C;
const MAX_REAL_TIME_COMPUTE_QUEUES: cl_device_info = 0x404D;
const MAX_REAL_TIME_COMPUTE_UNITS: cl_device_info = 0x404E;

const LANES_PER_UNIT: u32 = 64;

pub fn query(device: &Device, name: cl_device_info) -> Option<Answer> {
    let profile = device.profile();
    let facts = profile.amd()?;
    Some(match name {
        PREFERRED_WORK_GROUP_SIZE => Answer::size(profile.max_work_group_size.min(256)),
        MAX_WORK_GROUP_SIZE => Answer::size(profile.max_work_group_size),
        PREFERRED_CONSTANT_BUFFER_SIZE => Answer::size(16_u32 << 10),
        PCIE_ID => Answer::uint(facts.pci_device),
        // Events have the host's own times.
        PROFILING_TIMER_OFFSET => Answer::ulong(0),
        TOPOLOGY => {
            // A `cl_device_topology_amd` of the PCI kind.
            let (pci, mut topology) = (profile.pci_address?, [0_u8; 24]);
            topology[..4].copy_from_slice(&1_u32.to_ne_bytes());
            topology[21..].copy_from_slice(&[pci.bus, pci.device, pci.function].map(|part| part as u8));
            Answer::one(topology)
        }
        // Without the name of the chip, which Mesa adds.
        BOARD_NAME => Answer::text(profile.name.split(" (RADV").next()?),
        GLOBAL_FREE_MEMORY => {
            let free = device.free_bytes();
            Answer::sizes([free, free.min(profile.max_allocation_bytes)].map(|bytes| bytes >> 10))
        }
        SIMD_PER_COMPUTE_UNIT => Answer::uint(facts.simds_per_unit),
        SIMD_WIDTH => Answer::uint(LANES_PER_UNIT / facts.simds_per_unit.max(1)),
        SIMD_INSTRUCTION_WIDTH => Answer::uint(1),
        WAVEFRONT_WIDTH => Answer::uint(profile.lanes),
        GLOBAL_MEM_CHANNELS => Answer::uint(facts.memory_bus_bits / 32),
        GLOBAL_MEM_CHANNEL_BANKS => Answer::uint(4),
        GLOBAL_MEM_CHANNEL_BANK_WIDTH => Answer::uint(256),
        LOCAL_MEM_SIZE_PER_COMPUTE_UNIT => Answer::uint(64 << 10),
        LOCAL_MEM_BANKS => Answer::uint(32),
        THREAD_TRACE_SUPPORTED => Answer::boolean(false),
        GFXIP_MAJOR => Answer::uint(facts.generation[0]),
        GFXIP_MINOR => Answer::uint(facts.generation[1]),
        AVAILABLE_ASYNC_QUEUES => Answer::uint(profile.compute_streams as cl_uint),
        MAX_REAL_TIME_COMPUTE_QUEUES | MAX_REAL_TIME_COMPUTE_UNITS => Answer::uint(0),
        _ => return None,
    })
}
