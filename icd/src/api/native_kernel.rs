//! `clEnqueueNativeKernel`.

use super::enqueue::{Enqueue, NewEvent, WaitList};
use super::prelude::*;

pub extern "C" fn clEnqueueNativeKernel(
    queue: Handle<Queue>,
    function: Option<extern "C" fn(*mut u8)>,
    arguments: Array<u8>,
    size: usize,
    count: cl_uint,
    buffers: Array<Handle<Memory>>,
    places: Array<usize>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueNativeKernel", || {
        let (enqueue, function) = (Enqueue::new(&queue, wait_count, waits, event)?, required_callback(function)?);
        ensure!(arguments.is_null() == (size == 0), CL_INVALID_VALUE, "the arguments must be null exactly when empty");
        let given = arguments.get(size).unwrap_or_default();
        let buffers = buffers.optional(count, CL_INVALID_VALUE, "the list of buffers")?;
        let places = places.optional(count, CL_INVALID_VALUE, "the list of their places")?;
        let (mut mapped, mut offsets) = (Vec::new(), Vec::new());
        for (buffer, place) in buffers.iter().zip(places).filter(|(buffer, _)| !buffer.is_null()) {
            let offset = place.wrapping_sub(given.as_ptr().addr());
            let is_inside = offset.saturating_add(size_of::<usize>()) <= size;
            ensure!(is_inside, CL_INVALID_VALUE, "the place {place:#x} of a buffer lies outside the arguments");
            mapped.push(Arc::clone(&*enqueue.memory(buffer)?));
            offsets.push(offset);
        }
        let mut copy = given.to_vec();
        let command = enqueue.queue.native_kernel(&mapped, move |addresses| {
            for (offset, address) in offsets.into_iter().zip(addresses) {
                copy[offset..][..size_of::<usize>()].copy_from_slice(&address.to_ne_bytes());
            }
            with_largest_alignment(&copy, function);
        })?;
        enqueue.submit(CL_COMMAND_NATIVE_KERNEL, command)
    })
}

/// The arguments are a structure that may hold any of OpenCL's types.
fn with_largest_alignment(bytes: &[u8], function: extern "C" fn(*mut u8)) {
    const ALIGNMENT: usize = 128;
    let mut room = vec![0; bytes.len() + ALIGNMENT];
    let start = room.as_ptr().addr().wrapping_neg() % ALIGNMENT;
    let aligned = &mut room[start..][..bytes.len()];
    aligned.copy_from_slice(bytes);
    function(if bytes.is_empty() { std::ptr::null_mut() } else { aligned.as_mut_ptr() });
}
