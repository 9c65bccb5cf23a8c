//! The objects that commands work on.

mod builds;
pub mod context;
pub mod device;
pub mod device_queue;
pub(crate) mod faults;
pub mod header;
pub mod kernel;
pub mod memory;
pub mod platform;
pub mod program;
pub mod sampler;
pub mod shared;
pub mod site;
