//! Choosing the Vulkan queue of each stream.

use ash::vk::{self, QueueFlags as Flags};

use crate::settings::{Forced, settings};

/// Queues can be made only with their device, and each adds about 25 ms to that on NVIDIA's driver.
const MAX_COMPUTE_STREAMS: u32 = 4;
/// One for each direction.
const MAX_COPY_STREAMS: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueId {
    pub family: u32,
    pub index: u32,
}

/// One for each stream. They differ, unless several streams are forced on the device.
#[derive(Debug)]
pub struct Queues {
    pub compute: Vec<QueueId>,
    pub copy: Vec<QueueId>,
}

impl Queues {
    /// `None` if no family computes.
    pub fn choose(families: &[vk::QueueFamilyProperties], unified_memory: bool) -> Option<Self> {
        let first = |(family, properties): (u32, &vk::QueueFamilyProperties), most: u32| {
            (0..properties.queue_count.min(most)).map(|index| QueueId { family, index }).collect::<Vec<_>>()
        };
        // Away from graphics, NVIDIA's GPUs set more of their cache aside as local memory, and start kernels sooner.
        let main = (0..).zip(families).filter(|(_, family)| family.queue_flags.contains(Flags::COMPUTE)).min_by_key(
            |(_, family)| (family.timestamp_valid_bits == 0, family.queue_flags.contains(Flags::GRAPHICS)),
        )?;
        if settings().forces(Forced::LateStreams) {
            let only = QueueId { family: main.0, index: 0 };
            return Some(Queues { compute: vec![only; 3], copy: vec![only; 2] });
        }
        let only_copies = |flags: Flags| flags & !(Flags::SPARSE_BINDING | Flags::PROTECTED) == Flags::TRANSFER;
        let copying = (0..).zip(families).find(|(_, family)| only_copies(family.queue_flags) && !unified_memory);
        let copy = copying.map_or(Vec::new(), |family| first(family, MAX_COPY_STREAMS));
        Some(Queues { compute: first(main, MAX_COMPUTE_STREAMS), copy })
    }

    pub fn main_family(&self) -> u32 {
        self.compute[0].family
    }

    /// By the number of the stream.
    pub fn all(&self) -> impl Iterator<Item = QueueId> {
        self.compute.iter().chain(&self.copy).copied()
    }
}
