//! Events.

use crate::handle::{query, shared_handle};
use crate::sys::*;
use crate::{Context, Info, Result, check, create};

shared_handle!(Event, clGetEventInfo, clReleaseEvent);

impl Context {
    #[track_caller]
    pub fn user_event(&self) -> Result<Event> {
        // SAFETY: the context is live.
        create(|status| unsafe { clCreateUserEvent(self.raw(), status) }).map(Event)
    }
}

impl Event {
    #[track_caller]
    pub fn wait(&self) -> Result {
        // SAFETY: the list is this one live event.
        check(unsafe { clWaitForEvents(1, &self.0) })
    }

    #[track_caller]
    pub fn status(&self) -> Result<cl_int> {
        self.info(CL_EVENT_COMMAND_EXECUTION_STATUS)
    }

    /// Ends a user event.
    #[track_caller]
    pub fn set_status(&self, status: cl_int) -> Result {
        // SAFETY: the event is live.
        check(unsafe { clSetUserEventStatus(self.0, status) })
    }

    /// One of the `CL_PROFILING_COMMAND_*` times, in nanoseconds.
    #[track_caller]
    pub fn time(&self, name: cl_profiling_info) -> Result<u64> {
        // SAFETY: the event is live, and `query` passes room for `size` bytes.
        let bytes = query(|size, to, needed| unsafe { clGetEventProfilingInfo(self.0, name, size, to, needed) })?;
        Ok(bytemuck::pod_read_unaligned(&bytes))
    }
}
