//! Command queues.

use pyroclast::objects::device_queue::DeviceQueue;
use pyroclast_compiler::enqueue::MAX_EVENTS;

use super::prelude::*;

pub fn device_query(_: &Device, name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            Answer::ulong(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => Answer::ulong(Queue::SUPPORTED_FLAGS),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => Answer::uint(DeviceQueue::PREFERRED_SIZE),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => Answer::uint(DeviceQueue::MAX_SIZE),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => Answer::uint(DeviceQueue::MAX_COUNT),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => Answer::uint(MAX_EVENTS),
        _ => return None,
    })
}

pub extern "C" fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
    status: Out<cl_int>,
) -> Handle<Queue> {
    create("clCreateCommandQueue", status, || {
        let (context, device) = (context.get()?, device.lasting()?);
        check_flags(flags, Queue::SUPPORTED_FLAGS)?;
        Queue::new(context.clone(), device, flags, Vec::new()).map(Handle::new)
    })
}

pub extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: Properties<cl_queue_properties>,
    status: Out<cl_int>,
) -> Handle<Queue> {
    create("clCreateCommandQueueWithProperties", status, || {
        let (context, device) = (context.get()?, device.lasting()?);
        let (mut flags, mut has_size) = (0, false);
        let properties = properties.read(CL_INVALID_VALUE, |name, value| {
            match cl_uint::try_from(name) {
                Ok(CL_QUEUE_PROPERTIES) => flags = value,
                Ok(CL_QUEUE_PRIORITY_KHR | CL_QUEUE_THROTTLE_KHR) => {}
                Ok(CL_QUEUE_SIZE) => has_size = true,
                _ => bail!(CL_INVALID_VALUE, "the queue property {name:#x} is not supported"),
            }
            Ok(())
        })?;
        check_flags(flags, Queue::SUPPORTED_FLAGS | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT)?;
        let is_consistent = match flags & CL_QUEUE_ON_DEVICE {
            0 => !has_size && flags & CL_QUEUE_ON_DEVICE_DEFAULT == 0,
            _ => flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        };
        ensure!(is_consistent, CL_INVALID_VALUE, "the properties of a device queue are incomplete");
        let queue = Queue::new(context.clone(), device, flags, properties)?;
        if flags & CL_QUEUE_ON_DEVICE_DEFAULT == 0 {
            return Ok(Handle::new(queue));
        }
        // Where there is a default already, the application gets another reference to that.
        let default = queue.offer_as_default(false)?;
        let handle = Handle::of(&*default);
        handle.retain().map(|()| handle)
    })
}

pub extern "C" fn clSetDefaultDeviceCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    queue: Handle<Queue>,
) -> cl_int {
    call("clSetDefaultDeviceCommandQueue", || {
        let (context, device) = (context.get()?, device.lasting()?);
        context.require(device)?;
        let queue = queue.get()?;
        let is_theirs = Arc::ptr_eq(&queue.site.context, &context) && queue.site.device == device;
        ensure!(is_theirs, CL_INVALID_COMMAND_QUEUE, "the queue is of another context or device");
        queue.offer_as_default(true).map(drop)
    })
}

fn check_flags(flags: cl_command_queue_properties, known: cl_command_queue_properties) -> Result<()> {
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "the queue flags {:#x} are unknown", flags & !known);
    Ok(())
}

pub extern "C" fn clRetainCommandQueue(queue: Handle<Queue>) -> cl_int {
    count("clRetainCommandQueue", || queue.retain())
}

pub extern "C" fn clReleaseCommandQueue(queue: Handle<Queue>) -> cl_int {
    count("clReleaseCommandQueue", || {
        // Every release flushes. A lost device is no reason to keep the queue.
        let _ = queue.get()?.flush();
        queue.release().map(|last| last.iter().for_each(|queue| queue.abandon()))
    })
}

pub extern "C" fn clGetCommandQueueInfo(
    queue: Handle<Queue>,
    name: cl_command_queue_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetCommandQueueInfo", || {
        let queue = queue.get()?;
        let answer = match name {
            CL_QUEUE_CONTEXT => Answer::one(Handle::<Context>::of(&queue.site.context)),
            CL_QUEUE_DEVICE => Answer::one(Handle::of(queue.site.device)),
            CL_QUEUE_REFERENCE_COUNT => Answer::uint(queue.reference_count()),
            CL_QUEUE_PROPERTIES => Answer::ulong(queue.flags()),
            CL_QUEUE_PROPERTIES_ARRAY => Answer::list(&queue.properties),
            CL_QUEUE_DEVICE_DEFAULT => {
                Answer::one(queue.device_default().as_deref().map(Handle::of).unwrap_or_default())
            }
            CL_QUEUE_SIZE => match &queue.on_device {
                Some(queue) => Answer::uint(queue.size),
                None => bail!(CL_INVALID_COMMAND_QUEUE, "only device queues have a size"),
            },
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}

pub extern "C" fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    flags: cl_command_queue_properties,
    enable: cl_bool,
    old: Out<cl_command_queue_properties>,
) -> cl_int {
    call("clSetCommandQueueProperty", || {
        let queue = queue.get()?;
        queue.check_on_host()?;
        check_flags(flags, Queue::SUPPORTED_FLAGS)?;
        old.set(queue.flags());
        queue.set_flags(if enable == CL_FALSE { queue.flags() & !flags } else { queue.flags() | flags })
    })
}

pub extern "C" fn clFlush(queue: Handle<Queue>) -> cl_int {
    call("clFlush", || queue.get()?.check_on_host().and_then(|()| queue.get()?.flush()))
}

pub extern "C" fn clFinish(queue: Handle<Queue>) -> cl_int {
    call("clFinish", || queue.get()?.check_on_host().and_then(|()| queue.get()?.finish()))
}
