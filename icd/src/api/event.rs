//! Events.

use super::prelude::*;

pub extern "C" fn clCreateUserEvent(context: Handle<Context>, status: Out<cl_int>) -> Handle<Event> {
    create("clCreateUserEvent", status, || Ok(Handle::new(Event::user(context.get()?.clone()))))
}

pub extern "C" fn clSetUserEventStatus(event: Handle<Event>, status: cl_int) -> cl_int {
    // A callback may release the event while it is being set.
    call("clSetUserEventStatus", || Arc::clone(&*event.get()?).set_user_status(status))
}

pub extern "C" fn clRetainEvent(event: Handle<Event>) -> cl_int {
    count("clRetainEvent", || event.retain())
}

pub extern "C" fn clReleaseEvent(event: Handle<Event>) -> cl_int {
    count("clReleaseEvent", || event.release().map(drop))
}

pub extern "C" fn clWaitForEvents(count: cl_uint, events: Array<Handle<Event>>) -> cl_int {
    call("clWaitForEvents", || {
        let events = events.required(count as usize, "the event list")?;
        let first = events[0].get()?;
        let events = events.iter().map(|event| Ok(event.get_in(&first.context)?.clone()));
        Event::wait_for_all(&events.collect::<Result<Vec<_>>>()?)
    })
}

pub extern "C" fn clSetEventCallback(
    event: Handle<Event>,
    trigger: cl_int,
    callback: Option<extern "C" fn(Handle<Event>, cl_int, UserData)>,
    data: UserData,
) -> cl_int {
    call("clSetEventCallback", || {
        let (event, callback) = (Arc::clone(&*event.get()?), required_callback(callback)?);
        let is_known = matches!(trigger, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE);
        ensure!(is_known, CL_INVALID_VALUE, "a callback cannot wait for the status {trigger}");
        let kept = event.clone();
        event.add_callback(trigger, Box::new(move |status| callback(Handle::of(&kept), status, data)));
        Ok(())
    })
}

pub extern "C" fn clGetEventInfo(
    event: Handle<Event>,
    name: cl_event_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetEventInfo", || {
        let event = event.get()?;
        let answer = match name {
            CL_EVENT_COMMAND_QUEUE => Answer::one(event.queue.as_deref().map(Handle::of).unwrap_or_default()),
            CL_EVENT_CONTEXT => Answer::one(Handle::<Context>::of(&event.context)),
            CL_EVENT_COMMAND_TYPE => Answer::uint(event.command_type),
            CL_EVENT_COMMAND_EXECUTION_STATUS => Answer::int(event.status()),
            CL_EVENT_REFERENCE_COUNT => Answer::uint(event.reference_count()),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}

pub extern "C" fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: cl_profiling_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetEventProfilingInfo", || {
        let event = event.get()?;
        let Some(queued) = event.queued_at else {
            bail!(CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not of a queue with CL_QUEUE_PROFILING_ENABLE");
        };
        ensure!(event.status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE, "the command has not completed");
        let time = match name {
            CL_PROFILING_COMMAND_QUEUED => queued,
            CL_PROFILING_COMMAND_SUBMIT => event.times().submitted,
            CL_PROFILING_COMMAND_START => event.times().started,
            CL_PROFILING_COMMAND_END => event.times().ended,
            CL_PROFILING_COMMAND_COMPLETE => event.times().completed.unwrap_or(event.times().ended),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, Answer::ulong(time))
    })
}
