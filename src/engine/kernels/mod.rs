//! Kernels on a device: their pipelines, and the dispatches that run a range.

mod dispatch;
mod forecast;
mod module;
mod range;
mod spill;
mod stopwatch;
mod tiles;
mod variants;

pub(crate) use dispatch::{BoundImages, Dispatches, Payload};
pub use module::{Code, Module};
pub use range::{NdRange, Shape};
pub use variants::Reuse;
