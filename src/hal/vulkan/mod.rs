//! The back end for Vulkan.
//!
//! `wgpu-hal` provides the adapters, devices, encoders and shader modules. Raw Vulkan serves what it lacks:
//! chosen features and memory types, device addresses, required sub-group sizes, global barriers, several queues, and
//! submissions that do not wait for each other.

mod adapter;
mod addresses;
mod capabilities;
mod capture;
mod descriptors;
mod encoder;
mod external;
mod features;
mod floats;
mod gpu;
mod image;
mod image_support;
mod makers;
mod matrices;
mod measure;
mod memory;
mod pipeline;
mod queues;
mod quirks;
mod samples;
mod shared;
mod sparse;
mod stream;
mod sub_groups;

use ash::vk;

pub use adapter::adapters;

use super::device_lost;
use crate::Error;
use crate::cl::*;

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY => Error::new(CL_OUT_OF_HOST_MEMORY, "the host is out of memory"),
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => Error::new(CL_OUT_OF_RESOURCES, "the device is out of memory"),
            vk::Result::ERROR_DEVICE_LOST => device_lost(),
            other => Error::new(CL_OUT_OF_RESOURCES, format!("the Vulkan driver failed with {other:?}")),
        }
    }
}

impl From<wgpu_hal::DeviceError> for Error {
    fn from(error: wgpu_hal::DeviceError) -> Self {
        Error::from(match error {
            wgpu_hal::DeviceError::OutOfMemory => vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            wgpu_hal::DeviceError::Lost => vk::Result::ERROR_DEVICE_LOST,
            wgpu_hal::DeviceError::Unexpected => vk::Result::ERROR_UNKNOWN,
        })
    }
}
