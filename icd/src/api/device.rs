//! Finding devices, and their timers.

use pyroclast::os::clock;

use super::prelude::*;

pub fn check_type(wanted: cl_device_type) -> Result<()> {
    let known = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    let is_valid = wanted == CL_DEVICE_TYPE_ALL || (wanted != 0 && wanted & !known == 0);
    ensure!(is_valid, CL_INVALID_DEVICE_TYPE, "{wanted:#x} is not a device type");
    Ok(())
}

/// The first device is the default one.
pub fn of_type(wanted: cl_device_type) -> Vec<&'static Device> {
    let devices = Platform::get().devices().iter().enumerate();
    let is_wanted = |&(index, device): &(usize, &Device)| {
        wanted & device.device_type() != 0 || (index == 0 && wanted & CL_DEVICE_TYPE_DEFAULT != 0)
    };
    devices.filter(is_wanted).map(|(_, device)| device).collect()
}

pub fn none_of_type(wanted: cl_device_type) -> Error {
    error!(CL_DEVICE_NOT_FOUND, "there is no device of the type {wanted:#x}")
}

pub fn handles(devices: &[&'static Device]) -> Vec<Handle<Device>> {
    devices.iter().map(|&device| Handle::of(device)).collect()
}

pub fn resolve(handles: &[Handle<Device>]) -> Result<Vec<&'static Device>> {
    handles.iter().map(|device| device.lasting()).collect()
}

/// The device of the context that a value from a list of properties names.
pub fn named_in(context: &Context, value: cl_ulong) -> Result<&'static Device> {
    let device = context.devices.iter().find(|&&device| std::ptr::from_ref(device).addr() as cl_ulong == value);
    device.copied().ok_or_else(|| error!(CL_INVALID_DEVICE, "{value:#x} is not a device of the context"))
}

pub extern "C" fn clGetDeviceIDs(
    platform: Handle<Platform>,
    wanted: cl_device_type,
    room: cl_uint,
    devices: OutArray<Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    call("clGetDeviceIDs", || {
        super::platform::or_default(platform)?;
        check_type(wanted)?;
        let found = of_type(wanted);
        devices.list(room, count, handles(&found))?;
        if found.is_empty() { Err(none_of_type(wanted)) } else { Ok(()) }
    })
}

/// Profiling times are converted to the host's clock, so the two timers are one.
pub extern "C" fn clGetDeviceAndHostTimer(
    device: Handle<Device>,
    on_device: Out<cl_ulong>,
    on_host: Out<cl_ulong>,
) -> cl_int {
    call("clGetDeviceAndHostTimer", || read_timer(device, &[on_device, on_host]))
}

pub extern "C" fn clGetHostTimer(device: Handle<Device>, on_host: Out<cl_ulong>) -> cl_int {
    call("clGetHostTimer", || read_timer(device, &[on_host]))
}

fn read_timer(device: Handle<Device>, places: &[Out<cl_ulong>]) -> Result<()> {
    device.lasting()?;
    ensure!(!places.iter().any(Out::is_null), CL_INVALID_VALUE, "the place for a timestamp is null");
    let now = clock::now();
    places.iter().for_each(|place| place.set(now));
    Ok(())
}
