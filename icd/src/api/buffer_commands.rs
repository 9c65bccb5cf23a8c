//! Reading, writing, copying, filling, mapping and migrating buffers.

use pyroclast::commands::{Command, Transfer};
use pyroclast::engine::layout::{Extent, Layout};
use pyroclast::engine::transfer::Direction;
use pyroclast::objects::memory::Window;

use super::enqueue::{Enqueue, NewEvent, WaitList};
use super::memory::check_host_access;
use super::prelude::*;

fn transfer(
    direction: Direction,
    window: Window,
    host: HostPointer,
    layout: Layout,
    extent: Extent,
) -> Result<Command> {
    let host = host.window(layout).ok_or_else(|| error!(CL_INVALID_VALUE, "the host pointer is null"))?;
    Ok(if extent[0] == 0 {
        Command::Nothing
    } else {
        Command::Transfer(Transfer::new(direction, window, host, extent))
    })
}

fn linear_transfer(
    direction: Direction,
    buffer: &Arc<Memory>,
    offset: u64,
    size: u64,
    host: HostPointer,
) -> Result<Command> {
    let (window, extent) = (buffer.range(offset, size)?, [size, 1, 1]);
    let command = transfer(direction, window, host, Layout::packed(0, extent), extent)?;
    check_host_access(buffer, direction == Direction::ToHost, direction == Direction::ToDevice)?;
    Ok(command)
}

/// An origin, a row pitch and a slice pitch, as the application gives them.
type Placing = (Array<u64>, u64, u64);

pub fn read_extent(region: Array<u64>) -> Result<Extent> {
    let region = region.required(3, "the region")?;
    ensure!(!region.contains(&0), CL_INVALID_VALUE, "the region {region:?} is empty");
    Ok([region[0], region[1], region[2]])
}

fn rectangle((origin, row_pitch, slice_pitch): Placing, [width, height, depth]: Extent) -> Result<Layout> {
    let origin = origin.required(3, "an origin")?;
    let row_pitch = if row_pitch == 0 { width } else { row_pitch };
    ensure!(row_pitch >= width, CL_INVALID_VALUE, "the row pitch {row_pitch} is less than the width {width}");
    let rows = row_pitch.saturating_mul(height);
    let slice_pitch = if slice_pitch == 0 { rows } else { slice_pitch };
    ensure!(slice_pitch >= rows, CL_INVALID_VALUE, "the slice pitch {slice_pitch} is less than its rows' {rows} bytes");
    let reach = |axis: usize, size: u64, pitch: u64| origin[axis].saturating_add(size).saturating_mul(pitch);
    let end = reach(0, width, 1).saturating_add(reach(1, height - 1, row_pitch)).saturating_add(reach(
        2,
        depth - 1,
        slice_pitch,
    ));
    ensure!(end <= isize::MAX as u64, CL_INVALID_VALUE, "the region lies beyond all memory");
    Ok(Layout { offset: 0, row_pitch, slice_pitch }.at([origin[0], origin[1], origin[2]]))
}

fn rectangular_transfer(
    direction: Direction,
    buffer: &Arc<Memory>,
    [in_buffer, in_host]: [Placing; 2],
    region: Array<u64>,
    host: HostPointer,
) -> Result<Command> {
    let extent = read_extent(region)?;
    let window = buffer.window(rectangle(in_buffer, extent)?, extent)?;
    let command = transfer(direction, window, host, rectangle(in_host, extent)?, extent)?;
    check_host_access(buffer, direction == Direction::ToHost, direction == Direction::ToDevice)?;
    Ok(command)
}

pub fn copy(source: Window, destination: Window, extent: Extent) -> Result<Command> {
    destination.memory.check_mutable()?;
    ensure!(!source.overlaps(&destination, extent), CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
    Ok(if extent[0] == 0 { Command::Nothing } else { Command::Copy { source, destination, extent } })
}

pub extern "C" fn clEnqueueReadBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: u64,
    size: u64,
    host: HostPointer,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueReadBuffer", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        let command = linear_transfer(Direction::ToHost, &*enqueue.memory(&buffer)?, offset, size, host)?;
        enqueue.submit(CL_COMMAND_READ_BUFFER, command)
    })
}

pub extern "C" fn clEnqueueWriteBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    offset: u64,
    size: u64,
    host: HostPointer,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueWriteBuffer", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        let command = linear_transfer(Direction::ToDevice, &*enqueue.memory(&buffer)?, offset, size, host)?;
        enqueue.submit(CL_COMMAND_WRITE_BUFFER, command)
    })
}

pub extern "C" fn clEnqueueReadBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    buffer_origin: Array<u64>,
    host_origin: Array<u64>,
    region: Array<u64>,
    buffer_row: u64,
    buffer_slice: u64,
    host_row: u64,
    host_slice: u64,
    host: HostPointer,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueReadBufferRect", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        let placings = [(buffer_origin, buffer_row, buffer_slice), (host_origin, host_row, host_slice)];
        let command = rectangular_transfer(Direction::ToHost, &*enqueue.memory(&buffer)?, placings, region, host)?;
        enqueue.submit(CL_COMMAND_READ_BUFFER_RECT, command)
    })
}

pub extern "C" fn clEnqueueWriteBufferRect(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    buffer_origin: Array<u64>,
    host_origin: Array<u64>,
    region: Array<u64>,
    buffer_row: u64,
    buffer_slice: u64,
    host_row: u64,
    host_slice: u64,
    host: HostPointer,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueWriteBufferRect", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        let placings = [(buffer_origin, buffer_row, buffer_slice), (host_origin, host_row, host_slice)];
        let command = rectangular_transfer(Direction::ToDevice, &*enqueue.memory(&buffer)?, placings, region, host)?;
        enqueue.submit(CL_COMMAND_WRITE_BUFFER_RECT, command)
    })
}

pub fn linear_copy(
    queue: &Queue,
    [source, destination]: [Handle<Memory>; 2],
    [from, to]: [u64; 2],
    size: u64,
) -> Result<Command> {
    let (source, destination) = (source.get_in(&queue.site.context)?, destination.get_in(&queue.site.context)?);
    copy(source.range(from, size)?, destination.range(to, size)?, [size, 1, 1])
}

pub extern "C" fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    source_offset: u64,
    destination_offset: u64,
    size: u64,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueCopyBuffer", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let command = linear_copy(&enqueue.queue, [source, destination], [source_offset, destination_offset], size)?;
        enqueue.submit(CL_COMMAND_COPY_BUFFER, command)
    })
}

pub fn rectangular_copy(
    queue: &Queue,
    [source, destination]: [Handle<Memory>; 2],
    [from, to]: [Placing; 2],
    region: Array<u64>,
) -> Result<Command> {
    let (source, destination) = (source.get_in(&queue.site.context)?, destination.get_in(&queue.site.context)?);
    let extent = read_extent(region)?;
    let from = rectangle(from, extent)?;
    let to = rectangle(to, extent)?;
    let pitches_differ = from.row_pitch != to.row_pitch && from.slice_pitch != to.slice_pitch;
    ensure!(
        !(Arc::ptr_eq(&source, &destination) && pitches_differ),
        CL_INVALID_VALUE,
        "one buffer has two sets of pitches"
    );
    copy(source.window(from, extent)?, destination.window(to, extent)?, extent)
}

pub extern "C" fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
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
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueCopyBufferRect", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let placings =
            [(source_origin, source_row, source_slice), (destination_origin, destination_row, destination_slice)];
        let command = rectangular_copy(&enqueue.queue, [source, destination], placings, region)?;
        enqueue.submit(CL_COMMAND_COPY_BUFFER_RECT, command)
    })
}

/// The pattern of a fill of `size` bytes that starts at `offset`.
pub fn read_pattern(pattern: Array<u8>, length: usize, offset: u64, size: u64) -> Result<Vec<u8>> {
    let is_type_size = length.is_power_of_two() && length <= 128;
    ensure!(is_type_size, CL_INVALID_VALUE, "the pattern's size {length} is not a power of two up to 128");
    let is_aligned = (offset | size).is_multiple_of(length as u64);
    ensure!(is_aligned, CL_INVALID_VALUE, "the offset or the size is not a multiple of the pattern's size {length}");
    Ok(pattern.required(length, "the pattern")?.to_vec())
}

pub fn fill(
    queue: &Queue,
    buffer: Handle<Memory>,
    (pattern, length): (Array<u8>, usize),
    offset: u64,
    size: u64,
) -> Result<Command> {
    let target = buffer.get_in(&queue.site.context)?.range(offset, size)?;
    let pattern = read_pattern(pattern, length, offset, size)?;
    target.memory.check_mutable()?;
    Ok(if size == 0 { Command::Nothing } else { Command::Fill { target, pattern } })
}

pub extern "C" fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: Array<u8>,
    pattern_size: usize,
    offset: u64,
    size: u64,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueFillBuffer", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        enqueue.submit(CL_COMMAND_FILL_BUFFER, fill(&enqueue.queue, buffer, (pattern, pattern_size), offset, size)?)
    })
}

/// Flags of 0 allow everything.
pub fn check_map_flag_values(flags: cl_map_flags) -> Result<()> {
    let is_valid = flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION;
    ensure!(is_valid, CL_INVALID_VALUE, "the map flags {flags:#x} are unknown or exclude each other");
    Ok(())
}

pub fn check_map_flags(memory: &Memory, flags: cl_map_flags) -> Result<()> {
    check_map_flag_values(flags)?;
    check_host_access(memory, flags & CL_MAP_READ != 0, flags & !CL_MAP_READ != 0)
}

pub extern "C" fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: u64,
    size: u64,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
    status: Out<cl_int>,
) -> HostPointer {
    create("clEnqueueMapBuffer", status, || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        let buffer = enqueue.memory(&buffer)?;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is 0");
        buffer.as_buffer()?;
        check_map_flags(&buffer, flags)?;
        let (address, event) = buffer.range(offset, size)?.map(
            &enqueue.queue,
            flags,
            [offset, 0, 0],
            [size, 1, 1],
            enqueue.request(CL_COMMAND_MAP_BUFFER),
        )?;
        enqueue.deliver(event);
        Ok(HostPointer::of(address))
    })
}

pub extern "C" fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    memory: Handle<Memory>,
    mapped: HostPointer,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueUnmapMemObject", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let request = enqueue.request(CL_COMMAND_UNMAP_MEM_OBJECT);
        enqueue.memory(&memory)?.unmap(&enqueue.queue, mapped.address(), request).map(|event| enqueue.deliver(event))
    })
}

pub fn migration_direction(flags: cl_mem_migration_flags) -> Result<Direction> {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "the migration flags {flags:#x} are unknown");
    Ok(if flags & CL_MIGRATE_MEM_OBJECT_HOST == 0 { Direction::ToDevice } else { Direction::ToHost })
}

pub extern "C" fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    count: cl_uint,
    objects: Array<Handle<Memory>>,
    flags: cl_mem_migration_flags,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueMigrateMemObjects", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let whole = |memory| enqueue.memory(memory).and_then(|memory| memory.whole());
        let windows = objects.required(count as usize, "the object list")?.iter().map(whole).collect::<Result<_>>()?;
        // The host reads from whichever device has the contents, so nothing need move for it.
        let command = match migration_direction(flags)? {
            Direction::ToDevice => Command::Migrate { windows, discard: flags != 0 },
            Direction::ToHost => Command::Nothing,
        };
        enqueue.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, command)
    })
}
