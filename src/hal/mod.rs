//! All that touches Vulkan.
//!
//! `wgpu-hal` provides the adapters, devices, encoders, shader modules and fences. Raw Vulkan serves what it lacks:
//! chosen features and memory types, device addresses, required sub-group sizes, global barriers, and submissions
//! that do not wait for each other.

mod adapter;
mod address_space;
mod capabilities;
mod collisions;
mod descriptors;
mod encoder;
mod features;
mod free_list;
mod gpu;
mod image;
mod image_support;
mod memory;
mod pipeline;
mod quirks;
mod reusable;
mod shared;
mod sparse;
mod sub_groups;

use ash::vk;

pub use adapter::{Adapter, adapters, drivers_are_chosen};
pub use address_space::is_reserved;
pub use capabilities::{Capabilities, DeviceKind};
pub use descriptors::{Descriptor, View};
pub use encoder::{CopyRegion, Encoder};
pub use gpu::Gpu;
pub use image::{TexelBuffer, Texture, TextureRegion, TextureSpec};
pub use image_support::{Abilities, ImageSupport, Texel};
pub use memory::{ALIGNMENT, Allocation, Placement};
pub use pipeline::{Pipeline, PipelineSource};
pub use reusable::Reusable;
pub use shared::Sharing;

use crate::Error;
use crate::cl::*;

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        match result {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY => Error::new(CL_OUT_OF_HOST_MEMORY, "the host is out of memory"),
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => Error::new(CL_OUT_OF_RESOURCES, "the device is out of memory"),
            vk::Result::ERROR_DEVICE_LOST => Error::new(
                CL_OUT_OF_RESOURCES,
                "the device was lost; a kernel may have accessed memory out of bounds or run for too long",
            ),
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
