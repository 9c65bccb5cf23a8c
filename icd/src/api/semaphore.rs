//! `cl_khr_semaphore`, and the semaphores that are imported and exported as file descriptors.

use std::os::fd::{IntoRawFd, RawFd};

use pyroclast::os::files::descriptor_in;
use pyroclast::schedule::queue::Request;
use pyroclast::schedule::semaphore::{HandleKind, Origin, Semaphore};

use super::device;
use super::enqueue::{Enqueue, NewEvent, WaitList};
use super::prelude::*;

const HANDLE_TYPES: [(cl_uint, HandleKind); 2] =
    [(CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, HandleKind::Opaque), (CL_SEMAPHORE_HANDLE_SYNC_FD_KHR, HandleKind::SyncFile)];

fn kind_of(handle_type: cl_ulong) -> Option<HandleKind> {
    HANDLE_TYPES.into_iter().find(|row| cl_ulong::from(row.0) == handle_type).map(|row| row.1)
}

fn handle_types(applies: impl Fn(HandleKind) -> bool) -> Answer {
    Answer::list(&HANDLE_TYPES.into_iter().filter(|row| applies(row.1)).map(|row| row.0).collect::<Vec<_>>())
}

fn imports(device: &Device, kind: HandleKind) -> bool {
    kind == HandleKind::SyncFile || device.profile().external.imports_semaphores
}

fn exports(device: &Device, kind: HandleKind) -> bool {
    kind == HandleKind::SyncFile || device.exports_opaque_semaphores()
}

/// What all of these devices have. A platform's queries are those of a device, but for their names.
pub fn query(devices: &[Device], name: cl_device_info) -> Option<Answer> {
    let all =
        |has: fn(&Device, HandleKind) -> bool| handle_types(|kind| devices.iter().all(|device| has(device, kind)));
    Some(match name {
        CL_DEVICE_SEMAPHORE_TYPES_KHR => Answer::uint(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR => all(imports),
        CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => all(exports),
        _ => return None,
    })
}

fn new_semaphore(context: &Arc<Context>, properties: Properties<cl_ulong>) -> Result<Arc<Semaphore>> {
    let (mut has_type, mut listed, mut exported, mut imported) = (false, None, None, None);
    let lists = [CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR, CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR].map(cl_ulong::from);
    let properties = properties.read_with_lists(CL_INVALID_PROPERTY, &lists, |name, values| {
        let unsupported = || error!(CL_INVALID_PROPERTY, "the property {name:#x} = {values:x?} is not supported");
        match (cl_uint::try_from(name), values) {
            (Ok(CL_SEMAPHORE_TYPE_KHR), &[kind]) if kind == cl_ulong::from(CL_SEMAPHORE_TYPE_BINARY_KHR) => {
                has_type = true
            }
            (Ok(CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR), &[only]) => listed = Some(device::named_in(context, only)?),
            (Ok(CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR), _) => {
                bail!(CL_INVALID_DEVICE, "a semaphore has exactly one device")
            }
            (Ok(CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR), []) => {}
            (Ok(CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR), &[only]) => {
                exported = Some(kind_of(only).ok_or_else(unsupported)?)
            }
            (Ok(CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR), _) => {
                bail!(CL_INVALID_VALUE, "a semaphore is exported in one way")
            }
            _ => {
                let handle = (kind_of(name).ok_or_else(unsupported)?, descriptor_in(values[0]));
                ensure!(imported.replace(handle).is_none(), CL_INVALID_PROPERTY, "there is more than one handle");
            }
        }
        Ok(())
    })?;
    ensure!(has_type, CL_INVALID_VALUE, "the properties must give the semaphore's type");
    let Some(device) = listed.or((context.devices.len() == 1).then(|| context.devices[0])) else {
        bail!(CL_INVALID_PROPERTY, "in a context of several devices, the properties must name one");
    };
    let origin = match (exported, imported) {
        (None, None) => Origin::Private,
        (Some(kind), None) => {
            ensure!(exports(device, kind), CL_INVALID_PROPERTY, "{} does not export such a handle", device.name());
            Origin::Exportable(kind)
        }
        (None, Some((kind, descriptor))) => {
            ensure!(imports(device, kind), CL_INVALID_DEVICE, "{} does not import such a handle", device.name());
            Origin::Imported(kind, descriptor)
        }
        (Some(_), Some(_)) => bail!(CL_INVALID_OPERATION, "an imported semaphore cannot be exported"),
    };
    Semaphore::new(context.clone(), device, properties, origin)
}

pub extern "C" fn clCreateSemaphoreWithPropertiesKHR(
    context: Handle<Context>,
    properties: Properties<cl_ulong>,
    status: Out<cl_int>,
) -> Handle<Semaphore> {
    create("clCreateSemaphoreWithPropertiesKHR", status, || {
        new_semaphore(&*context.get()?, properties).map(Handle::new)
    })
}

pub extern "C" fn clRetainSemaphoreKHR(semaphore: Handle<Semaphore>) -> cl_int {
    count("clRetainSemaphoreKHR", || semaphore.retain())
}

pub extern "C" fn clReleaseSemaphoreKHR(semaphore: Handle<Semaphore>) -> cl_int {
    count("clReleaseSemaphoreKHR", || semaphore.release().map(drop))
}

type Use = fn(&Arc<Queue>, &[Arc<Semaphore>], Request) -> Result<Arc<Event>>;

fn submit(enqueue: Enqueue, handles: &[Handle<Semaphore>], command_type: cl_command_type, act: Use) -> Result<()> {
    let site = &enqueue.queue.site;
    let resolve = |handle: &Handle<Semaphore>| {
        let semaphore = handle.get()?;
        let is_in_reach = semaphore.context.index_of(site.device).is_some();
        ensure!(is_in_reach, CL_INVALID_COMMAND_QUEUE, "the semaphore's context lacks the queue's device");
        handle.get_in(&site.context)?;
        ensure!(semaphore.device == site.device, CL_INVALID_COMMAND_QUEUE, "the semaphore is of another device");
        Ok(semaphore.clone())
    };
    let semaphores: Vec<_> = handles.iter().map(resolve).collect::<Result<_>>()?;
    act(&enqueue.queue, &semaphores, enqueue.request(command_type)).map(|event| enqueue.deliver(Some(event)))
}

pub extern "C" fn clEnqueueWaitSemaphoresKHR(
    queue: Handle<Queue>,
    count: cl_uint,
    semaphores: Array<Handle<Semaphore>>,
    _payloads: Array<cl_ulong>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueWaitSemaphoresKHR", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.unless_doomed()?;
        submit(
            enqueue,
            semaphores.required(count as usize, "the list")?,
            CL_COMMAND_SEMAPHORE_WAIT_KHR,
            Queue::wait_for,
        )
    })
}

pub extern "C" fn clEnqueueSignalSemaphoresKHR(
    queue: Handle<Queue>,
    count: cl_uint,
    semaphores: Array<Handle<Semaphore>>,
    _payloads: Array<cl_ulong>,
    wait_count: cl_uint,
    waits: WaitList,
    event: NewEvent,
) -> cl_int {
    call("clEnqueueSignalSemaphoresKHR", || {
        let enqueue = Enqueue::new(&queue, wait_count, waits, event)?.unless_doomed()?;
        submit(
            enqueue,
            semaphores.required(count as usize, "the list")?,
            CL_COMMAND_SEMAPHORE_SIGNAL_KHR,
            Queue::signal,
        )
    })
}

pub extern "C" fn clGetSemaphoreInfoKHR(
    semaphore: Handle<Semaphore>,
    name: cl_uint,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetSemaphoreInfoKHR", || {
        let semaphore = semaphore.get()?;
        let answer = match name {
            CL_SEMAPHORE_CONTEXT_KHR => Answer::one(Handle::<Context>::of(&semaphore.context)),
            CL_SEMAPHORE_REFERENCE_COUNT_KHR => Answer::uint(semaphore.reference_count()),
            CL_SEMAPHORE_PROPERTIES_KHR => Answer::list(&semaphore.properties),
            CL_SEMAPHORE_TYPE_KHR => Answer::uint(CL_SEMAPHORE_TYPE_BINARY_KHR),
            CL_SEMAPHORE_PAYLOAD_KHR => Answer::ulong(semaphore.is_signalled().into()),
            CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => Answer::one(Handle::of(semaphore.device)),
            CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => handle_types(|kind| semaphore.origin == Origin::Exportable(kind)),
            CL_SEMAPHORE_EXPORTABLE_KHR => Answer::boolean(matches!(semaphore.origin, Origin::Exportable(_))),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}

pub extern "C" fn clGetSemaphoreHandleForTypeKHR(
    semaphore: Handle<Semaphore>,
    device: Handle<Device>,
    handle_type: cl_uint,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetSemaphoreHandleForTypeKHR", || {
        let semaphore = semaphore.get()?;
        ensure!(device.lasting()? == semaphore.device, CL_INVALID_DEVICE, "the semaphore is of another device");
        let is_exportable =
            kind_of(handle_type.into()).is_some_and(|kind| semaphore.origin == Origin::Exportable(kind));
        ensure!(is_exportable, CL_INVALID_VALUE, "the semaphore was not made to be exported as {handle_type:#x}");
        value.announce(room, size, size_of::<RawFd>())?;
        if !value.is_null() {
            value.fill(room, semaphore.export()?.map_or(-1, IntoRawFd::into_raw_fd).to_ne_bytes());
        }
        Ok(())
    })
}

pub extern "C" fn clReImportSemaphoreSyncFdKHR(
    semaphore: Handle<Semaphore>,
    properties: Properties<cl_ulong>,
    descriptor: RawFd,
) -> cl_int {
    call("clReImportSemaphoreSyncFdKHR", || {
        let semaphore = semaphore.get()?;
        properties.read_none().and_then(|()| semaphore.reimport(descriptor))
    })
}
