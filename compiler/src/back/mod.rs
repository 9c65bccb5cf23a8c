//! From the IR to code for a device.

pub mod executable;
mod target;
pub mod vulkan;

pub use executable::Executable;
pub use target::Target;
pub(crate) use vulkan::Pipeline;
