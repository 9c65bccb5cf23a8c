//! What all enqueuing calls share, and the commands that only order others.

use pyroclast::commands::Command;
use pyroclast::schedule::queue::Request;
use smallvec::SmallVec;

use super::prelude::*;

pub type WaitList = Array<Handle<Event>>;
pub type NewEvent = Out<Handle<Event>>;

/// The queue, wait list and event of an enqueuing call, once checked.
pub struct Enqueue<'a> {
    pub queue: Held<'a, Queue>,
    waits: SmallVec<[Arc<Event>; 4]>,
    event: NewEvent,
    blocking: bool,
}

impl<'a> Enqueue<'a> {
    pub fn new(queue: &'a Handle<Queue>, wait_count: cl_uint, waits: WaitList, event: NewEvent) -> Result<Self> {
        let queue = queue.get()?;
        queue.check_on_host()?;
        let resolve = |event: &Handle<Event>| match event.get_in(&queue.site.context) {
            Ok(event) => Ok(event.clone()),
            Err(error) if error.code == CL_INVALID_EVENT => Err(Error { code: CL_INVALID_EVENT_WAIT_LIST, ..error }),
            Err(error) => Err(error),
        };
        let waits = waits.optional(wait_count, CL_INVALID_EVENT_WAIT_LIST, "the wait list")?;
        let waits = waits.iter().map(resolve).collect::<Result<_>>()?;
        Ok(Enqueue { queue, waits, event, blocking: false })
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Enqueue { blocking: blocking != CL_FALSE, ..self }
    }

    /// For the calls that report at once an event that has failed already.
    pub fn unless_doomed(self) -> Result<Self> {
        let is_doomed = self.waits.iter().any(|event| event.has_failed());
        ensure!(!is_doomed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event in the wait list failed");
        Ok(self)
    }

    /// A memory object of the queue's context.
    pub fn memory<'m>(&self, memory: &'m Handle<Memory>) -> Result<Held<'m, Memory>> {
        memory.get_in(&self.queue.site.context)
    }

    pub fn request(&self, command_type: cl_command_type) -> Request<'_> {
        Request { command_type, waits: &self.waits, wants_event: !self.event.is_null(), blocking: self.blocking }
    }

    /// Hands the application the event that it asked for.
    pub fn deliver(&self, event: Option<Arc<Event>>) {
        if let Some(event) = event.filter(|_| !self.event.is_null()) {
            self.event.set(Handle::new(event));
        }
    }

    pub fn submit(&self, command_type: cl_command_type, command: Command) -> Result<()> {
        self.queue.enqueue(self.queue.site.route(command)?, self.request(command_type)).map(|event| self.deliver(event))
    }
}

pub extern "C" fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueMarkerWithWaitList", || {
        Enqueue::new(&queue, wait_count, waits, event)?.submit(CL_COMMAND_MARKER, Command::Nothing)
    })
}

pub extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueBarrierWithWaitList", || {
        Enqueue::new(&queue, wait_count, waits, event)?.submit(CL_COMMAND_BARRIER, Command::Nothing)
    })
}

pub extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: NewEvent) -> cl_int {
    call("clEnqueueMarker", || {
        let enqueue = Enqueue::new(&queue, 0, Array::NONE, event)?;
        ensure!(!event.is_null(), CL_INVALID_VALUE, "the place for the event is null");
        enqueue.submit(CL_COMMAND_MARKER, Command::Nothing)
    })
}

pub extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    call("clEnqueueBarrier", || {
        Enqueue::new(&queue, 0, Array::NONE, Out::NONE)?.submit(CL_COMMAND_BARRIER, Command::Nothing)
    })
}

pub extern "C" fn clEnqueueWaitForEvents(queue: Handle<Queue>, count: cl_uint, events: WaitList) -> cl_int {
    call("clEnqueueWaitForEvents", || {
        queue.get()?;
        events.required(count as usize, "the event list")?.iter().try_for_each(|event| event.get().map(drop))?;
        Enqueue::new(&queue, count, events, Out::NONE)?.submit(CL_COMMAND_BARRIER, Command::Nothing)
    })
}
