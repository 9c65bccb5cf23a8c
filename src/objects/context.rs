//! Contexts.

use std::sync::Arc;

use crate::cl::*;
use crate::engine::Engine;
use crate::objects::device::Device;
use crate::objects::device_queue::DefaultQueues;
use crate::objects::header::{Destructors, Header, ObjectKind};
use crate::objects::memory::LentBuffers;
use crate::objects::shared::SharedMemory;
use crate::{Result, ensure, error};

/// Is told the reason of each failed call.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

#[repr(C)]
pub struct Context {
    pub header: Header,
    pub devices: Vec<&'static Device>,
    /// One for each device. If that is lost, only a later context gets another.
    pub(crate) engines: Vec<&'static Engine>,
    /// As the application gave them.
    pub properties: Vec<cl_context_properties>,
    listener: Option<Listener>,
    pub destructors: Destructors,
    pub shared: SharedMemory,
    pub(crate) lent: LentBuffers,
    pub(crate) default_queues: DefaultQueues,
}

impl Context {
    /// A device that is listed twice counts once.
    pub fn new(
        listed: &[&'static Device],
        properties: Vec<cl_context_properties>,
        listener: Option<Listener>,
    ) -> Result<Arc<Self>> {
        let (mut devices, mut engines) = (Vec::new(), Vec::new());
        for &device in listed {
            let engine = device.open()?;
            engine.check().map_err(|cause| error!(CL_DEVICE_NOT_AVAILABLE, "{}: {}", device.name(), cause.reason))?;
            if !devices.contains(&device) {
                devices.push(device);
                engines.push(engine);
            }
        }
        ensure!(!devices.is_empty(), CL_INVALID_VALUE, "a context needs a device");
        ensure!(devices.len() <= 64, CL_OUT_OF_RESOURCES, "a context holds at most 64 devices");
        let (header, (destructors, shared, lent, default_queues)) =
            (Header::new(ObjectKind::Context), Default::default());
        Ok(Arc::new(Context {
            header,
            devices,
            engines,
            properties,
            listener,
            destructors,
            shared,
            lent,
            default_queues,
        }))
    }

    pub fn index_of(&self, device: &Device) -> Option<usize> {
        self.devices.iter().position(|&own| own == device)
    }

    /// The same, for a device that the application has named.
    pub fn require(&self, device: &Device) -> Result<usize> {
        self.index_of(device).ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not in the context"))
    }

    pub fn notify(&self, message: &str) {
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }

    /// Sees to it that all commands issued so far let go of what they hold, even if nobody waits for them.
    pub fn watch(&self) {
        self.engines.iter().for_each(|engine| engine.watch());
    }
}
