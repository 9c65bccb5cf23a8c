//! `cl_khr_external_memory`, and the other properties of memory objects.

use pyroclast::commands::{Command, External};
use pyroclast::hal::{MemoryHandle, Passage};
use pyroclast::objects::memory::Import;
use pyroclast::os::files::descriptor_in;

use super::device;
use super::enqueue::{Enqueue, NewEvent, WaitList};
use super::memory::{HOST_POINTER, check_host_pointer};
use super::prelude::*;

const HANDLE_TYPES: [(cl_uint, MemoryHandle); 2] = [
    (CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, MemoryHandle::Opaque),
    (CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR, MemoryHandle::DmaBuf),
];

/// What all of these devices have. A platform's query is that of a device, but for its name.
pub fn query(devices: &[Device], name: cl_device_info) -> Option<Answer> {
    let is_imported = |(_, kind): &(_, _)| devices.iter().all(|device| device.profile().external.memory.contains(kind));
    matches!(
        name,
        CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR
            | CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR
    )
    .then(|| Answer::list(&HANDLE_TYPES.into_iter().filter(is_imported).map(|row| row.0).collect::<Vec<_>>()))
}

/// Gives the list, and the import that it asks for. `is_known` takes the pairs that have nothing to do with that.
pub fn read_properties(
    context: &Context,
    properties: Properties<cl_ulong>,
    is_known: fn(cl_ulong, cl_ulong) -> bool,
) -> Result<(Vec<cl_ulong>, Option<Import>)> {
    let (mut handle, mut devices, list) = (None, None, CL_MEM_DEVICE_HANDLE_LIST_KHR.into());
    let properties = properties.read_with_lists(CL_INVALID_PROPERTY, &[list], |name, values| {
        if name == list {
            ensure!(!values.is_empty(), CL_INVALID_DEVICE, "the list of devices is empty");
            devices = Some(values.iter().map(|&value| device::named_in(context, value)).collect::<Result<_>>()?);
        } else if let Some((_, kind)) = HANDLE_TYPES.into_iter().find(|row| cl_ulong::from(row.0) == name) {
            let is_first = handle.replace((kind, descriptor_in(values[0]))).is_none();
            ensure!(is_first, CL_INVALID_PROPERTY, "there is more than one handle");
        } else {
            let value = values[0];
            ensure!(is_known(name, value), CL_INVALID_PROPERTY, "the property {name:#x} = {value:#x} is not supported");
        }
        Ok(())
    })?;
    ensure!(handle.is_some() || devices.is_none(), CL_INVALID_PROPERTY, "a list of devices needs a handle to import");
    let devices = || devices.unwrap_or_else(|| context.devices.clone());
    Ok((properties, handle.map(|(kind, descriptor)| Import { kind, descriptor, devices: devices() })))
}

pub fn check_no_host_memory(flags: cl_mem_flags, host: HostPointer) -> Result<()> {
    ensure!(flags & HOST_POINTER == 0, CL_INVALID_VALUE, "imported memory takes no host pointer flags");
    check_host_pointer(flags, host)
}

fn pass(enqueue: Enqueue, count: cl_uint, objects: Array<Handle<Memory>>, passage: Passage) -> Result<()> {
    let whole = |memory| {
        let memory = enqueue.memory(memory)?;
        memory.check_imported_for(enqueue.queue.site.device).and_then(|()| memory.whole())
    };
    let windows =
        objects.optional(count, CL_INVALID_VALUE, "the object list")?.iter().map(whole).collect::<Result<_>>()?;
    let command_type = match passage {
        Passage::In => CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR,
        Passage::Out => CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR,
    };
    enqueue.submit(command_type, Command::External(External { passage, windows, semaphores: Vec::new() }))
}

pub extern "C" fn clEnqueueAcquireExternalMemObjectsKHR(
    queue: Handle<Queue>,
    count: cl_uint,
    objects: Array<Handle<Memory>>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueAcquireExternalMemObjectsKHR", || {
        pass(Enqueue::new(&queue, wait_count, waits, event)?.unless_doomed()?, count, objects, Passage::In)
    })
}

pub extern "C" fn clEnqueueReleaseExternalMemObjectsKHR(
    queue: Handle<Queue>,
    count: cl_uint,
    objects: Array<Handle<Memory>>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueReleaseExternalMemObjectsKHR", || {
        pass(Enqueue::new(&queue, wait_count, waits, event)?.unless_doomed()?, count, objects, Passage::Out)
    })
}
