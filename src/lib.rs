//! The Pyroclast runtime: OpenCL's objects, on Vulkan.
//!
//! Applications reach it through the OpenCL ICD loader. Its Rust interface serves only the ICD library and the
//! `pyroclast` command, and is not stable.

#[doc(hidden)]
pub mod cl;
#[doc(hidden)]
pub mod clock;
#[doc(hidden)]
pub mod command;
#[doc(hidden)]
pub mod command_buffer;
#[doc(hidden)]
pub mod context;
#[doc(hidden)]
pub mod device;
mod error;
#[doc(hidden)]
pub mod event;
mod hal;
#[doc(hidden)]
pub mod image;
#[doc(hidden)]
pub mod kernel;
mod logger;
#[doc(hidden)]
pub mod memory;
#[doc(hidden)]
pub mod object;
#[doc(hidden)]
pub mod os;
#[doc(hidden)]
pub mod platform;
#[doc(hidden)]
pub mod program;
#[doc(hidden)]
pub mod queue;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod shared;
mod stream;

#[doc(hidden)]
pub use error::{Error, Result};
#[doc(hidden)]
pub use settings::settings;
