//! From the IR to code for a device.

mod common;
pub mod executable;
mod pipeline;
pub mod ptx;
mod target;
pub mod vulkan;

pub use executable::Executable;
pub(crate) use pipeline::Pipeline;
pub use target::Target;
