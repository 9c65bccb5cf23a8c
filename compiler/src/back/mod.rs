//! From the IR to code for a device.

mod common;
pub mod executable;
pub mod ptx;
mod target;
pub mod vulkan;

pub use executable::Executable;
pub use target::Target;
pub(crate) use vulkan::Pipeline;
