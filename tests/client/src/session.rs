//! Contexts, and a context with one queue.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Deref;
use std::ptr::{from_ref, null};
use std::sync::Mutex;

use crate::handle::shared_handle;
use crate::sys::*;
use crate::{Device, Queue, Result, create};

shared_handle!(Context, clGetContextInfo, clReleaseContext);

type Messages = Mutex<Vec<String>>;
type Callback = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);

unsafe extern "C" fn keep_message(message: *const c_char, _: *const c_void, _: usize, messages: *mut c_void) {
    // SAFETY: the driver passes a C string, and the user data that `Session::on` leaked.
    let (message, messages) = unsafe { (CStr::from_ptr(message), &*messages.cast::<Messages>()) };
    messages.lock().expect("no holder panics").push(message.to_string_lossy().into_owned());
}

impl Context {
    #[track_caller]
    pub fn new(devices: &[Device]) -> Result<Self> {
        Self::with_messages(devices, None)
    }

    #[track_caller]
    fn with_messages(devices: &[Device], messages: Option<&'static Messages>) -> Result<Self> {
        let callback = messages.map(|_| keep_message as Callback);
        let data = messages.map_or(null(), from_ref) as *mut c_void;
        let (count, devices) = (devices.len() as cl_uint, devices.as_ptr().cast());
        // SAFETY: `Device` is a transparent wrapper of its handle, and the callback's data lives for ever.
        create(|status| unsafe { clCreateContext(null(), count, devices, callback, data, status) }).map(Self)
    }
}

/// A device with a context, whose methods it has, and an in-order queue.
pub struct Session {
    pub queue: Queue,
    pub context: Context,
    pub device: Device,
    messages: &'static Messages,
}

impl Session {
    /// A session on the first device.
    #[track_caller]
    pub fn open() -> Result<Self> {
        Self::on(Device::first()?)
    }

    #[track_caller]
    pub fn on(device: Device) -> Result<Self> {
        Self::on_all(&[device])
    }

    /// The context has all of these devices, and the queue is on the first.
    #[track_caller]
    pub fn on_all(devices: &[Device]) -> Result<Self> {
        // Leaked, as the driver may keep the context, and so call back, after the session is gone.
        let messages = &*Box::leak(Box::default());
        let (context, device) = (Context::with_messages(devices, Some(messages))?, devices[0]);
        Ok(Self { queue: context.queue(device, 0)?, context, device, messages })
    }

    /// What the driver has told the context's callback so far, a message a line.
    pub fn messages(&self) -> String {
        self.messages.lock().expect("no holder panics").join("\n")
    }
}

impl Deref for Session {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
