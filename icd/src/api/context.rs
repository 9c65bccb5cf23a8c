//! Contexts.

use std::ffi::{CString, c_char, c_void};

use pyroclast::objects::context::Listener;

use super::device;
use super::prelude::*;

type Notify = Option<extern "C" fn(*const c_char, *const c_void, usize, UserData)>;

fn read_properties(properties: Properties<cl_context_properties>) -> Result<Vec<cl_context_properties>> {
    properties.read(CL_INVALID_PROPERTY, |name, value| {
        match cl_uint::try_from(name) {
            Ok(CL_CONTEXT_PLATFORM) => {
                ensure!(Handle::is_platform(value), CL_INVALID_PLATFORM, "{value:#x} is not this platform")
            }
            Ok(CL_CONTEXT_INTEROP_USER_SYNC) => {
                ensure!(matches!(value, 0 | 1), CL_INVALID_PROPERTY, "{value} is not a boolean")
            }
            _ => bail!(CL_INVALID_PROPERTY, "the context property {name:#x} is not supported"),
        }
        Ok(())
    })
}

fn listener(notify: Notify, data: UserData) -> Result<Option<Listener>> {
    data.check_has_callback(notify.is_some())?;
    Ok(notify.map(|notify| -> Listener {
        Box::new(move |message| {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            notify(message.as_ptr(), std::ptr::null(), 0, data);
        })
    }))
}

pub extern "C" fn clCreateContext(
    properties: Properties<cl_context_properties>,
    count: cl_uint,
    devices: Array<Handle<Device>>,
    notify: Notify,
    data: UserData,
    status: Out<cl_int>,
) -> Handle<Context> {
    create("clCreateContext", status, || {
        let (properties, listener) = (read_properties(properties)?, listener(notify, data)?);
        let devices = device::resolve(devices.required(count as usize, "the device list")?)?;
        Context::new(&devices, properties, listener).map(Handle::new)
    })
}

pub extern "C" fn clCreateContextFromType(
    properties: Properties<cl_context_properties>,
    wanted: cl_device_type,
    notify: Notify,
    data: UserData,
    status: Out<cl_int>,
) -> Handle<Context> {
    create("clCreateContextFromType", status, || {
        let (properties, listener) = (read_properties(properties)?, listener(notify, data)?);
        device::check_type(wanted)?;
        let devices = Some(device::of_type(wanted)).filter(|devices| !devices.is_empty());
        Context::new(&devices.ok_or_else(|| device::none_of_type(wanted))?, properties, listener).map(Handle::new)
    })
}

pub extern "C" fn clRetainContext(context: Handle<Context>) -> cl_int {
    count("clRetainContext", || context.retain())
}

pub extern "C" fn clReleaseContext(context: Handle<Context>) -> cl_int {
    // Work in flight may hold the last references to it.
    count("clReleaseContext", || context.release().map(|last| last.iter().for_each(|context| context.watch())))
}

pub extern "C" fn clGetContextInfo(
    context: Handle<Context>,
    name: cl_context_info,
    room: usize,
    value: Answers,
    size: Out<usize>,
) -> cl_int {
    call("clGetContextInfo", || {
        let context = context.get()?;
        let answer = match name {
            CL_CONTEXT_REFERENCE_COUNT => Answer::uint(context.reference_count()),
            CL_CONTEXT_NUM_DEVICES => Answer::uint(context.devices.len() as cl_uint),
            CL_CONTEXT_DEVICES => Answer::list(&device::handles(&context.devices)),
            CL_CONTEXT_PROPERTIES => Answer::list(&context.properties),
            _ => return Err(unknown_query(name)),
        };
        value.give(room, size, answer)
    })
}

pub extern "C" fn clSetContextDestructorCallback(
    context: Handle<Context>,
    callback: Option<extern "C" fn(Handle<Context>, UserData)>,
    data: UserData,
) -> cl_int {
    call("clSetContextDestructorCallback", || {
        let (object, callback) = (context.get()?, required_callback(callback)?);
        object.destructors.push(Box::new(move || callback(context, data)));
        Ok(())
    })
}
