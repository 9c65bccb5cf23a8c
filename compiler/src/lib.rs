//! Pyroclast's compiler: OpenCL C or Kernel SPIR-V in, Vulkan SPIR-V and kernel descriptors out.
//!
//! This crate serves the driver only; its interface is not stable.
#![forbid(unsafe_code)]

pub mod descriptor;
mod error;
pub mod executable;
pub mod il;
pub mod lower;
pub mod target;
mod unit;

pub use error::{Error, Result};
pub use executable::Executable;
pub use target::Target;
pub use unit::{MathMode, Unit};
