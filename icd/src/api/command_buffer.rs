//! Creating, enqueuing and querying command buffers.

use pyroclast::schedule::command_buffer::{CommandBuffer, MutableCommand};

use super::enqueue::{Enqueue, NewEvent, WaitList};
use super::prelude::*;

pub fn device_query(_: &Device, name: cl_device_info) -> Option<Answer> {
    Some(Answer::ulong(match name {
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => {
            CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR
        }
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => Queue::SUPPORTED_FLAGS,
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => 0,
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => MutableCommand::ALL_FIELDS,
        _ => return None,
    }))
}

/// Every property here is a bit field. `known` has the name of each, and its bits.
pub fn read_properties(properties: Properties<cl_ulong>, known: &[(cl_uint, cl_bitfield)]) -> Result<Vec<cl_ulong>> {
    properties.read(CL_INVALID_VALUE, |name, value| {
        let Some((_, bits)) = known.iter().find(|(known, _)| cl_ulong::from(*known) == name) else {
            bail!(CL_INVALID_VALUE, "there is no property {name:#x} for this call");
        };
        ensure!(value & !bits == 0, CL_INVALID_VALUE, "the property {name:#x} cannot be {value:#x}");
        Ok(())
    })
}

fn only_queue(queues: &[Handle<Queue>]) -> Result<Handle<Queue>> {
    ensure!(queues.len() == 1, CL_INVALID_VALUE, "a command buffer has one queue, not {}", queues.len());
    Ok(queues[0])
}

pub extern "C" fn clCreateCommandBufferKHR(
    count: cl_uint,
    queues: Array<Handle<Queue>>,
    properties: Properties<cl_ulong>,
    status: Out<cl_int>,
) -> Handle<CommandBuffer> {
    create("clCreateCommandBufferKHR", status, || {
        let queue = only_queue(queues.required(count as usize, "the list of queues")?)?.get()?.clone();
        ensure!(queue.on_device.is_none(), CL_INCOMPATIBLE_COMMAND_QUEUE_KHR, "only kernels can use a device queue");
        let known = [
            (CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR),
            (CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR, CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR),
        ];
        Ok(Handle::new(CommandBuffer::new(queue, read_properties(properties, &known)?)))
    })
}

pub extern "C" fn clRetainCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    count("clRetainCommandBufferKHR", || buffer.retain())
}

pub extern "C" fn clReleaseCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    count("clReleaseCommandBufferKHR", || buffer.release().map(drop))
}

pub extern "C" fn clFinalizeCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    call("clFinalizeCommandBufferKHR", || buffer.get()?.finalize())
}

pub extern "C" fn clEnqueueCommandBufferKHR(
    count: cl_uint,
    queues: Array<Handle<Queue>>,
    buffer: Handle<CommandBuffer>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueCommandBufferKHR", || {
        let buffer = buffer.get()?;
        let queue = match queues.optional(count, CL_INVALID_VALUE, "the list of queues")? {
            [] => Handle::of(&*buffer.queue),
            queues => only_queue(queues)?,
        };
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        ensure!(
            enqueue.queue.site.device == buffer.queue.site.device,
            CL_INVALID_DEVICE,
            "the queue is of another device"
        );
        queue.get_in(&buffer.queue.site.context)?;
        enqueue.submit(CL_COMMAND_COMMAND_BUFFER_KHR, buffer.command()?)?;
        // The buffer may be all that holds the queue, which the application then cannot flush.
        if enqueue.queue.header.is_released() {
            enqueue.queue.abandon();
        }
        Ok(())
    })
}

pub extern "C" fn clGetCommandBufferInfoKHR(
    buffer: Handle<CommandBuffer>,
    name: cl_uint,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetCommandBufferInfoKHR", || {
        let buffer = buffer.get()?;
        let answer = match name {
            CL_COMMAND_BUFFER_QUEUES_KHR => Answer::one(Handle::of(&*buffer.queue)),
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => Answer::uint(1),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => Answer::uint(buffer.reference_count()),
            CL_COMMAND_BUFFER_STATE_KHR => Answer::uint(buffer.status()),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => Answer::list(&buffer.properties),
            CL_COMMAND_BUFFER_CONTEXT_KHR => Answer::one(Handle::of(&*buffer.queue.site.context)),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}
