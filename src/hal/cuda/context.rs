//! A device's primary context, which is shared with an application that uses CUDA itself.

use std::ffi::{c_int, c_uint};
use std::marker::PhantomData;
use std::ops::Deref;

use super::api::{Api, CAPTURE_RELAXED, ContextHandle, EventHandle, STREAM_NON_BLOCKING, Status, StreamHandle, given};
use super::partition::Part;
use crate::os::exit;

#[derive(Clone, Copy)]
pub struct Context {
    api: &'static Api,
    handle: ContextHandle,
}

/// While this lasts, the context is the thread's current one. Afterwards the thread is as the application left it.
pub struct Entered {
    api: &'static Api,
    capture_mode: c_int,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl Context {
    /// Of the whole device or of a part, which rests on that. It is never released.
    pub fn retain(api: &'static Api, device: c_int, part: Option<Part>) -> Result<Self, Status> {
        // SAFETY: the driver is initialised, and listed this device.
        let primary = given(|out| unsafe { (api.retain_primary_context)(out, device) })?;
        part.map_or(Ok(primary), |part| part.context(device)).map(|handle| Context { api, handle })
    }

    pub fn enter(self) -> Result<Entered, Status> {
        let mut capture_mode = CAPTURE_RELAXED;
        // SAFETY: the context is retained. In any other mode, our calls would spoil a graph that the application is
        // capturing on any thread.
        unsafe {
            (self.api.push_context)(self.handle).result()?;
            let _ = (self.api.exchange_capture_mode)(&mut capture_mode);
        }
        Ok(Entered { api: self.api, capture_mode, _stays_on_its_thread: PhantomData })
    }

    /// Runs `destroy`, unless the process is exiting and the driver may be gone. It fails only on a lost device.
    pub fn destroy(self, destroy: impl FnOnce(&Api) -> Status) {
        if !exit::has_begun() {
            let _ = self.enter().map(|cuda| destroy(&cuda));
        }
    }
}

impl Entered {
    /// One that does not wait for the application's default stream.
    pub fn new_stream(&self) -> Result<StreamHandle, Status> {
        // SAFETY: the context is current.
        given(|out| unsafe { (self.create_stream)(out, STREAM_NON_BLOCKING) })
    }

    pub fn new_event(&self, flags: c_uint) -> Result<EventHandle, Status> {
        // SAFETY: the context is current.
        given(|out| unsafe { (self.create_event)(out, flags) })
    }

    /// # Safety
    /// The event must be one of this context.
    pub unsafe fn has_happened(&self, event: EventHandle) -> Result<bool, Status> {
        // SAFETY: the caller's promise.
        match unsafe { (self.query_event)(event) } {
            Status::NOT_READY => Ok(false),
            status => status.result().map(|()| true),
        }
    }
}

impl Deref for Entered {
    type Target = Api;

    fn deref(&self) -> &Api {
        self.api
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: this undoes what `enter` did on this thread.
        unsafe {
            let _ = (self.api.exchange_capture_mode)(&mut self.capture_mode);
            let _ = (self.api.pop_context)(&mut ContextHandle::default());
        }
    }
}
