//! Reading, writing, copying, filling and mapping images.

use pyroclast::commands::{Command, Transfer};
use pyroclast::engine::layout::{Extent, Layout, volume};
use pyroclast::engine::transfer::Direction;
use pyroclast::objects::memory::Window;
use pyroclast::objects::memory::image::Shape;

use super::buffer_commands::{check_map_flags, copy, read_extent};
use super::enqueue::{Enqueue, NewEvent, WaitList};
use super::memory::check_host_access;
use super::prelude::*;

fn read_origin(origin: Array<u64>) -> Result<[u64; 3]> {
    origin.required(3, "an origin").map(|origin| [origin[0], origin[1], origin[2]])
}

fn pixels(queue: &Queue, image: &Arc<Memory>, origin: Array<u64>, region: Array<u64>) -> Result<(Window, Extent)> {
    image.as_image()?.check_on(queue.site.device, image.flags)?;
    image.region(read_origin(origin)?, read_extent(region)?)
}

fn transfer(
    enqueue: &Enqueue,
    direction: Direction,
    image: Handle<Memory>,
    [origin, region]: [Array<u64>; 2],
    pitches: [u64; 2],
    host: HostPointer,
) -> Result<Command> {
    let image = enqueue.memory(&image)?;
    let (window, extent) = pixels(&enqueue.queue, &image, origin, region)?;
    let layout = image.as_image()?.geometry.pitched(extent, pitches, CL_INVALID_VALUE)?;
    let host = host.window(layout).ok_or_else(|| error!(CL_INVALID_VALUE, "the host pointer is null"))?;
    check_host_access(&image, direction == Direction::ToHost, direction == Direction::ToDevice)?;
    Ok(Command::Transfer(Transfer::new(direction, window, host, extent)))
}

pub extern "C" fn clEnqueueReadImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: Array<u64>,
    region: Array<u64>,
    row_pitch: u64,
    slice_pitch: u64,
    host: HostPointer,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueReadImage", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        let command = transfer(&enqueue, Direction::ToHost, image, [origin, region], [row_pitch, slice_pitch], host)?;
        enqueue.submit(CL_COMMAND_READ_IMAGE, command)
    })
}

pub extern "C" fn clEnqueueWriteImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: Array<u64>,
    region: Array<u64>,
    row_pitch: u64,
    slice_pitch: u64,
    host: HostPointer,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueWriteImage", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        let command = transfer(&enqueue, Direction::ToDevice, image, [origin, region], [row_pitch, slice_pitch], host)?;
        enqueue.submit(CL_COMMAND_WRITE_IMAGE, command)
    })
}

pub fn copy_pixels(
    queue: &Queue,
    [source, destination]: [Handle<Memory>; 2],
    [source_origin, destination_origin]: [Array<u64>; 2],
    region: Array<u64>,
) -> Result<Command> {
    let (source, destination) = (source.get_in(&queue.site.context)?, destination.get_in(&queue.site.context)?);
    let is_alike = source.as_image()?.geometry.format == destination.as_image()?.geometry.format;
    ensure!(is_alike, CL_IMAGE_FORMAT_MISMATCH, "the images differ in format");
    let (from, extent) = pixels(queue, &source, source_origin, region)?;
    let (to, _) = pixels(queue, &destination, destination_origin, region)?;
    copy(from, to, extent)
}

pub extern "C" fn clEnqueueCopyImage(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    destination: Handle<Memory>,
    source_origin: Array<u64>,
    destination_origin: Array<u64>,
    region: Array<u64>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueCopyImage", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let command = copy_pixels(&enqueue.queue, [source, destination], [source_origin, destination_origin], region)?;
        enqueue.submit(CL_COMMAND_COPY_IMAGE, command)
    })
}

/// A box of an image, the packed box at an offset of a buffer, and their extent.
pub fn image_and_buffer(
    queue: &Queue,
    [image, buffer]: [Handle<Memory>; 2],
    [origin, region]: [Array<u64>; 2],
    offset: u64,
) -> Result<(Window, Window, Extent)> {
    let (image, buffer) = (image.get_in(&queue.site.context)?, buffer.get_in(&queue.site.context)?);
    let is_own = image.as_image()?.geometry.shape == Shape::Buffer
        && image.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(parent, &buffer));
    ensure!(!is_own, CL_INVALID_MEM_OBJECT, "the image was made from this buffer");
    let (in_image, extent) = pixels(queue, &image, origin, region)?;
    buffer.range(offset, volume(extent))?;
    Ok((in_image, buffer.window(Layout::packed(offset, extent), extent)?, extent))
}

pub extern "C" fn clEnqueueCopyImageToBuffer(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: Array<u64>,
    region: Array<u64>,
    offset: u64,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueCopyImageToBuffer", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let (image, buffer, extent) = image_and_buffer(&enqueue.queue, [image, buffer], [origin, region], offset)?;
        enqueue.submit(CL_COMMAND_COPY_IMAGE_TO_BUFFER, copy(image, buffer, extent)?)
    })
}

pub extern "C" fn clEnqueueCopyBufferToImage(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: u64,
    origin: Array<u64>,
    region: Array<u64>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueCopyBufferToImage", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        let (image, buffer, extent) = image_and_buffer(&enqueue.queue, [image, buffer], [origin, region], offset)?;
        enqueue.submit(CL_COMMAND_COPY_BUFFER_TO_IMAGE, copy(buffer, image, extent)?)
    })
}

pub fn fill(
    queue: &Queue,
    image: Handle<Memory>,
    colour: Array<u8>,
    [origin, region]: [Array<u64>; 2],
) -> Result<Command> {
    let image = image.get_in(&queue.site.context)?;
    let ((target, extent), format) = (pixels(queue, &image, origin, region)?, image.as_image()?.geometry.format);
    let pixel = format.pack(colour.required(format.colour_bytes(), "the colour")?);
    image.check_mutable()?;
    Ok(Command::FillPixels { target, extent, pixel })
}

pub extern "C" fn clEnqueueFillImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    colour: Array<u8>,
    origin: Array<u64>,
    region: Array<u64>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueFillImage", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?;
        enqueue.submit(CL_COMMAND_FILL_IMAGE, fill(&enqueue.queue, image, colour, [origin, region])?)
    })
}

pub extern "C" fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: Array<u64>,
    region: Array<u64>,
    row_pitch: Out<u64>,
    slice_pitch: Out<u64>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
    status: Out<cl_int>,
) -> HostPointer {
    create("clEnqueueMapImage", status, || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.blocking(blocking);
        let image = enqueue.memory(&image)?;
        let ((window, extent), geometry) =
            (pixels(&enqueue.queue, &image, origin, region)?, image.as_image()?.geometry);
        check_map_flags(&image, flags)?;
        let layout = image.mapped_layout()?;
        let slice = geometry.slice_pitch(layout);
        ensure!(!row_pitch.is_null(), CL_INVALID_VALUE, "the place for the row pitch is null");
        ensure!(slice == 0 || !slice_pitch.is_null(), CL_INVALID_VALUE, "the place for the slice pitch is null");
        let (origin, request) = (geometry.in_bytes(read_origin(origin)?), enqueue.request(CL_COMMAND_MAP_IMAGE));
        let (address, event) = window.map(&enqueue.queue, flags, origin, extent, request)?;
        enqueue.deliver(event);
        row_pitch.set(if image.host_pointer().is_some() { image.as_image()?.pitches[0] } else { layout.row_pitch });
        slice_pitch.set(slice);
        Ok(HostPointer::of(address))
    })
}
