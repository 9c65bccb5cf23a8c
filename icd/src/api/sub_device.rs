//! Sub-devices: equal parts of a device's compute units.

use std::sync::atomic::Ordering::Relaxed;

use super::prelude::*;

const EQUALLY: cl_device_partition_property = CL_DEVICE_PARTITION_EQUALLY as _;

pub fn query(device: &Device, name: cl_device_info) -> Option<Answer> {
    let (can_split, compute_units) = (device.profile().can_be_partitioned, device.profile().compute_units);
    Some(match name {
        // No GPU has parts of less than two.
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => Answer::uint(if can_split { compute_units / 2 } else { 0 }),
        CL_DEVICE_PARTITION_PROPERTIES => Answer::one(if can_split { EQUALLY } else { 0 }),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => Answer::ulong(0),
        CL_DEVICE_PARENT_DEVICE => Answer::one(device.parent.map(Handle::of).unwrap_or_default()),
        CL_DEVICE_PARTITION_TYPE => {
            device.parent.map_or(Answer::empty(), |_| Answer::one([EQUALLY, compute_units as _, 0]))
        }
        CL_DEVICE_REFERENCE_COUNT => Answer::uint(device.parent.map_or(1, |_| device.header.references.load(Relaxed))),
        _ => return None,
    })
}

pub extern "C" fn clCreateSubDevices(
    device: Handle<Device>,
    properties: Properties<cl_device_partition_property>,
    room: cl_uint,
    devices: OutArray<Handle<Device>>,
    count: Out<cl_uint>,
) -> cl_int {
    call("clCreateSubDevices", || {
        let device = device.lasting()?;
        ensure!(device.profile().can_be_partitioned, CL_INVALID_VALUE, "the device cannot be partitioned");
        let properties = properties.read(CL_INVALID_VALUE, |name, _| {
            ensure!(name == EQUALLY, CL_INVALID_VALUE, "the device can only be partitioned equally");
            Ok(())
        })?;
        let &compute_units = properties.get(1).ok_or_else(|| error!(CL_INVALID_VALUE, "the properties are empty"))?;
        let parts = device.partition_equally(compute_units as u64, (!devices.is_null()).then_some(room as usize))?;
        count.set(parts.len() as cl_uint);
        devices.fill(room as usize, parts.iter().map(Handle::of));
        Ok(())
    })
}

/// Root devices are not counted.
fn change_count(device: Handle<Device>, step: i32) -> Result<()> {
    let device = device.lasting()?;
    let change = |_| device.header.references.fetch_update(Relaxed, Relaxed, |count| count.checked_add_signed(step));
    device
        .parent
        .map(change)
        .transpose()
        .map(drop)
        .map_err(|_| error!(CL_INVALID_DEVICE, "the device was released already"))
}

pub extern "C" fn clRetainDevice(device: Handle<Device>) -> cl_int {
    count("clRetainDevice", || change_count(device, 1))
}

pub extern "C" fn clReleaseDevice(device: Handle<Device>) -> cl_int {
    count("clReleaseDevice", || change_count(device, -1))
}
