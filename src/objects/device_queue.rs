//! Queues that kernels enqueue into. Their memory belongs to the launches that use them.

use std::any::Any;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::device::Device;
use crate::cl::*;
use crate::{Result, ensure};

pub struct DeviceQueue {
    pub device: &'static Device,
    /// The most bytes of commands that may wait in it.
    pub size: u32,
    pub(crate) profiles: bool,
}

impl DeviceQueue {
    pub const PREFERRED_SIZE: u32 = 4 << 20;
    pub const MAX_SIZE: u32 = 64 << 20;
    /// What devices report. A queue takes no memory until a kernel uses it, so more are not refused.
    pub const MAX_COUNT: u32 = 16;

    pub(crate) fn new(
        device: &'static Device,
        flags: cl_command_queue_properties,
        size: Option<u64>,
    ) -> Result<Arc<Self>> {
        let (size, most) = (size.unwrap_or(Self::PREFERRED_SIZE.into()), Self::MAX_SIZE);
        ensure!((1..=most.into()).contains(&size), CL_INVALID_VALUE, "the queue size {size} is not from 1 to {most}");
        Ok(Arc::new(DeviceQueue { device, size: size as u32, profiles: flags & CL_QUEUE_PROFILING_ENABLE != 0 }))
    }
}

/// The application's object for a device queue.
pub(crate) type Owner = Arc<dyn Any + Send + Sync>;
type WeakOwner = Weak<dyn Any + Send + Sync>;

/// The default queues of a context's devices. Each is the default only as long as its owner lives.
#[derive(Default)]
pub(crate) struct DefaultQueues(Mutex<Vec<(Arc<DeviceQueue>, WeakOwner)>>);

impl DefaultQueues {
    pub fn of(&self, device: &Device) -> Option<(Arc<DeviceQueue>, Owner)> {
        let defaults = self.0.lock();
        let (queue, owner) = defaults.iter().find(|(queue, _)| queue.device == device)?;
        Some((queue.clone(), owner.upgrade()?))
    }

    /// Gives the owner of the device's default afterwards. An earlier default stays unless this one `replaces` it.
    pub fn offer(&self, queue: &Arc<DeviceQueue>, owner: &Owner, replaces: bool) -> Owner {
        let mut defaults = self.0.lock();
        let earlier = defaults.iter().find(|(other, _)| other.device == queue.device && !replaces);
        earlier.and_then(|(_, owner)| owner.upgrade()).unwrap_or_else(|| {
            defaults.retain(|(other, _)| other.device != queue.device);
            defaults.push((queue.clone(), Arc::downgrade(owner)));
            owner.clone()
        })
    }
}
