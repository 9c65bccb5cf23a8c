//! The properties of `cl_khr_priority_hints` and `cl_khr_throttle_hints`.

use crate::cl::*;
use crate::engine::{Hints, Priority};
use crate::{Result, bail, ensure};

pub fn read(properties: &[cl_queue_properties], flags: cl_command_queue_properties) -> Result<Hints> {
    let mut hints = Hints::default();
    for &[name, value] in properties.as_chunks().0 {
        match (name as cl_uint, value) {
            (CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_HIGH_KHR) => hints.priority = Priority::High,
            (CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_MED_KHR) => hints.priority = Priority::Medium,
            (CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_LOW_KHR) => hints.priority = Priority::Low,
            (CL_QUEUE_THROTTLE_KHR, CL_QUEUE_THROTTLE_HIGH_KHR | CL_QUEUE_THROTTLE_MED_KHR) => {}
            (CL_QUEUE_THROTTLE_KHR, CL_QUEUE_THROTTLE_LOW_KHR) => hints.saves_energy = true,
            (CL_QUEUE_PRIORITY_KHR | CL_QUEUE_THROTTLE_KHR, _) => {
                bail!(CL_INVALID_VALUE, "{value:#x} is no queue hint")
            }
            _ => continue,
        }
        ensure!(flags & CL_QUEUE_ON_DEVICE == 0, CL_INVALID_QUEUE_PROPERTIES, "a device queue takes no hints");
    }
    Ok(hints)
}
