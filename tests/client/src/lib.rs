//! A small safe wrapper over the system's OpenCL ICD loader.
//!
//! It covers what most tests and benchmarks do. For the rest, every object gives its handle through `raw()`, and
//! [`sys`] has the C API, to be used with [`check`] and [`create`].

mod device;
mod error;
mod event;
mod handle;
mod memory;
mod pointers;
mod program;
mod queue;
mod session;

pub use bytemuck::{Pod, cast_slice};
pub use device::{Device, Platform};
pub use error::{Error, Result, check, create};
pub use event::Event;
pub use handle::Info;
pub use memory::{Buffer, Memory};
pub use opencl_sys as sys;
pub use pointers::Sharing;
pub use program::{Arg, Kernel, Local, Program};
pub use queue::{Queue, Range};
pub use session::{Context, Session};
