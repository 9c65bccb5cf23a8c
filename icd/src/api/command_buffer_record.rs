//! Recording commands into a command buffer. Their own arguments are checked as those of the enqueuing calls are.

use pyroclast::commands::Command;
use pyroclast::schedule::command_buffer::{CommandBuffer, MutableCommand, PointerCommand, SyncPoint};

use super::command_buffer::read_properties;
use super::prelude::*;
use super::{buffer_commands, image_commands, kernel, svm};

type NewHandle = Out<Handle<MutableCommand>>;

/// The arguments that every recording call has first.
type Target = (Handle<CommandBuffer>, Handle<Queue>, Properties<cl_ulong>);

/// Those that it has last: the count and the list of what the command waits for, and the places for its results.
type Links = (cl_uint, Array<SyncPoint>, Out<SyncPoint>, NewHandle);

fn open(
    buffer: &Handle<CommandBuffer>,
    queue: Handle<Queue>,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
) -> Result<Held<'_, CommandBuffer>> {
    let buffer = buffer.get()?;
    ensure!(queue.is_null(), CL_INVALID_COMMAND_QUEUE, "the queue must be null, as a command buffer has only one");
    buffer.check_next(waits.optional(wait_count, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "the wait list")?)?;
    Ok(buffer)
}

/// For the commands that have neither properties nor a handle.
fn record(
    name: &str,
    (buffer, queue, properties): Target,
    (wait_count, waits, point, handle): Links,
    add: impl FnOnce(&CommandBuffer) -> Result<SyncPoint>,
) -> cl_int {
    call(name, || {
        let buffer = open(&buffer, queue, wait_count, waits)?;
        read_properties(properties, &[])?;
        ensure!(handle.is_null(), CL_INVALID_VALUE, "only a launch has a mutable handle");
        add(&buffer).map(|added| point.set(added))
    })
}

pub extern "C" fn clCommandBarrierWithWaitListKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    record(
        "clCommandBarrierWithWaitListKHR",
        (buffer, queue, properties),
        (wait_count, waits, point, handle),
        |buffer| buffer.add(Command::Nothing),
    )
}

pub extern "C" fn clCommandCopyBufferKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    source_offset: u64,
    destination_offset: u64,
    size: u64,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    record("clCommandCopyBufferKHR", (buffer, queue, properties), (wait_count, waits, point, handle), |buffer| {
        let offsets = [source_offset, destination_offset];
        buffer.add(buffer_commands::linear_copy(&buffer.queue, [source, destination], offsets, size)?)
    })
}

pub extern "C" fn clCommandCopyBufferRectKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    source_origin: Array<u64>,
    destination_origin: Array<u64>,
    region: Array<u64>,
    source_row: u64,
    source_slice: u64,
    destination_row: u64,
    destination_slice: u64,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    record("clCommandCopyBufferRectKHR", (buffer, queue, properties), (wait_count, waits, point, handle), |buffer| {
        let placings =
            [(source_origin, source_row, source_slice), (destination_origin, destination_row, destination_slice)];
        buffer.add(buffer_commands::rectangular_copy(&buffer.queue, [source, destination], placings, region)?)
    })
}

pub extern "C" fn clCommandCopyBufferToImageKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    source: Handle<Memory>,
    image: Handle<Memory>,
    offset: u64,
    origin: Array<u64>,
    region: Array<u64>,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    record("clCommandCopyBufferToImageKHR", (buffer, queue, properties), (wait_count, waits, point, handle), |buffer| {
        let (image, source, extent) =
            image_commands::image_and_buffer(&buffer.queue, [image, source], [origin, region], offset)?;
        buffer.add(buffer_commands::copy(source, image, extent)?)
    })
}

pub extern "C" fn clCommandCopyImageKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    source_origin: Array<u64>,
    destination_origin: Array<u64>,
    region: Array<u64>,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    record("clCommandCopyImageKHR", (buffer, queue, properties), (wait_count, waits, point, handle), |buffer| {
        let origins = [source_origin, destination_origin];
        buffer.add(image_commands::copy_pixels(&buffer.queue, [source, destination], origins, region)?)
    })
}

pub extern "C" fn clCommandCopyImageToBufferKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    image: Handle<Memory>,
    destination: Handle<Memory>,
    origin: Array<u64>,
    region: Array<u64>,
    offset: u64,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    record("clCommandCopyImageToBufferKHR", (buffer, queue, properties), (wait_count, waits, point, handle), |buffer| {
        let (image, destination, extent) =
            image_commands::image_and_buffer(&buffer.queue, [image, destination], [origin, region], offset)?;
        buffer.add(buffer_commands::copy(image, destination, extent)?)
    })
}

pub extern "C" fn clCommandFillBufferKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    target: Handle<Memory>,
    pattern: Array<u8>,
    pattern_size: usize,
    offset: u64,
    size: u64,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    record("clCommandFillBufferKHR", (buffer, queue, properties), (wait_count, waits, point, handle), |buffer| {
        buffer.add(buffer_commands::fill(&buffer.queue, target, (pattern, pattern_size), offset, size)?)
    })
}

pub extern "C" fn clCommandFillImageKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    image: Handle<Memory>,
    colour: Array<u8>,
    origin: Array<u64>,
    region: Array<u64>,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    record("clCommandFillImageKHR", (buffer, queue, properties), (wait_count, waits, point, handle), |buffer| {
        buffer.add(image_commands::fill(&buffer.queue, image, colour, [origin, region])?)
    })
}

pub extern "C" fn clCommandSVMMemcpyKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    destination: HostPointer,
    source: HostPointer,
    size: u64,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    record("clCommandSVMMemcpyKHR", (buffer, queue, properties), (wait_count, waits, point, handle), |buffer| {
        let (source, destination) = (svm::bytes_at(source, size)?, svm::bytes_at(destination, size)?);
        buffer.add_on_pointers(PointerCommand::Copy { source, destination, size })
    })
}

pub extern "C" fn clCommandSVMMemFillKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    target: HostPointer,
    pattern: Array<u8>,
    pattern_size: usize,
    size: u64,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    record("clCommandSVMMemFillKHR", (buffer, queue, properties), (wait_count, waits, point, handle), |buffer| {
        let pattern = buffer_commands::read_pattern(pattern, pattern_size, target.address().addr() as u64, size)?;
        buffer.add_on_pointers(PointerCommand::Fill { target: svm::bytes_at(target, size)?, pattern, size })
    })
}

pub extern "C" fn clCommandNDRangeKernelKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    properties: Properties<cl_ulong>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: Array<u64>,
    global: Array<u64>,
    local: Array<u64>,
    wait_count: cl_uint,
    waits: Array<SyncPoint>,
    point: Out<SyncPoint>,
    handle: NewHandle,
) -> cl_int {
    call("clCommandNDRangeKernelKHR", || {
        let buffer = open(&buffer, queue, wait_count, waits)?;
        let known = [
            (CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, MutableCommand::ALL_FIELDS),
            (CL_MUTABLE_DISPATCH_ASSERTS_KHR, CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR),
        ];
        let properties = read_properties(properties, &known)?;
        let asserts = property(&properties, CL_MUTABLE_DISPATCH_ASSERTS_KHR).unwrap_or(0)
            | property(&buffer.properties, CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR).unwrap_or(0);
        ensure!(asserts == 0 || !local.is_null(), CL_INVALID_VALUE, "a bound on the work-groups needs a local size");
        let kernel = kernel.get_in(&buffer.queue.site.context)?;
        let range = kernel::read_range(dimensions, offset, global, local)?;
        let added = buffer.add_launch(&kernel, &range, &properties)?;
        point.set(added);
        if !handle.is_null() {
            handle.set(Handle::of(&*buffer.expose(added, &kernel, range, properties)));
        }
        Ok(())
    })
}
