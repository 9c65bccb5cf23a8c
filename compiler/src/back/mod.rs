//! From the IR to code for a device.

pub mod executable;
pub mod vulkan;

pub use executable::Executable;
