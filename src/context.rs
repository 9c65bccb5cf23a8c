//! Contexts.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::cl::*;
use crate::device::Device;
use crate::object::{Destructors, Header, Kind};
use crate::shared::SharedMemory;
use crate::{Error, Result, ensure};

/// Is told the reason of each failed call.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

#[repr(C)]
pub struct Context {
    pub header: Header,
    pub devices: Vec<&'static Device>,
    /// As the application gave them.
    pub properties: Vec<cl_context_properties>,
    listener: Option<Listener>,
    /// A command's failure that the application has not been told of. Until it has, later commands fail too, as they
    /// may have used that command's results.
    fault: Mutex<Option<Error>>,
    pub destructors: Destructors,
    pub shared: SharedMemory,
}

impl Context {
    /// A device that is listed twice counts once.
    pub fn new(
        listed: &[&'static Device],
        properties: Vec<cl_context_properties>,
        listener: Option<Listener>,
    ) -> Result<Arc<Self>> {
        let mut devices = Vec::new();
        for &device in listed {
            device.open()?;
            ensure!(device.is_available(), CL_DEVICE_NOT_AVAILABLE, "{} was lost", device.name());
            if !devices.contains(&device) {
                devices.push(device);
            }
        }
        ensure!(!devices.is_empty(), CL_INVALID_VALUE, "a context needs a device");
        ensure!(devices.len() <= 64, CL_OUT_OF_RESOURCES, "a context holds at most 64 devices");
        let (header, fault, destructors) = (Header::new(Kind::Context), Mutex::default(), Destructors::default());
        Ok(Arc::new(Context {
            header,
            devices,
            properties,
            listener,
            fault,
            destructors,
            shared: SharedMemory::default(),
        }))
    }

    pub fn index_of(&self, device: &Device) -> Option<usize> {
        self.devices.iter().position(|&own| own == device)
    }

    pub fn notify(&self, message: &str) {
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }

    /// Sees to it that all commands issued so far let go of what they hold, even if nobody waits for them.
    pub fn watch(&self) {
        self.devices.iter().for_each(|device| device.stream().watch(u64::MAX));
    }

    pub(crate) fn set_fault(&self, error: Error) {
        log::warn!("{error}");
        self.fault.lock().get_or_insert(error);
    }

    pub(crate) fn check_fault(&self) -> Result<()> {
        self.fault.lock().clone().map_or(Ok(()), Err)
    }

    /// For calls that wait, and so can tell the application.
    pub(crate) fn take_fault(&self) -> Result<()> {
        self.fault.lock().take().map_or(Ok(()), Err)
    }
}
