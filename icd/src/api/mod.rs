//! The entry points, a module for each kind of object. Each checks its arguments and calls the runtime.

pub mod absent;
pub mod buffer_commands;
pub mod command_buffer;
pub mod command_buffer_mutable;
pub mod command_buffer_record;
pub mod context;
pub mod device;
mod device_amd;
pub mod device_info;
mod device_language;
pub mod enqueue;
pub mod event;
pub mod external_memory;
pub mod image;
pub mod image_commands;
pub mod image_requirements;
pub mod kernel;
pub mod kernel_info;
pub mod memory;
pub mod native_kernel;
pub mod pipe;
pub mod platform;
pub mod program;
pub mod program_info;
pub mod queue;
pub mod sampler;
pub mod semaphore;
pub mod sub_device;
pub mod svm;
pub mod unified_svm;
pub mod usm;

/// What nearly every module here uses.
mod prelude {
    pub use std::sync::Arc;

    pub use pyroclast::cl::*;
    pub use pyroclast::objects::context::Context;
    pub use pyroclast::objects::device::Device;
    pub use pyroclast::objects::kernel::Kernel;
    pub use pyroclast::objects::memory::Memory;
    pub use pyroclast::objects::platform::Platform;
    pub use pyroclast::objects::program::Program;
    pub use pyroclast::schedule::event::Event;
    pub use pyroclast::schedule::queue::Queue;
    pub use pyroclast::{Error, Result, bail, ensure, error};

    pub use crate::ffi::*;

    pub fn unknown_query(name: cl_uint) -> Error {
        error!(CL_INVALID_VALUE, "there is no query {name:#x} of this kind")
    }

    pub fn required_callback<F>(callback: Option<F>) -> Result<F> {
        callback.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is null"))
    }
}
