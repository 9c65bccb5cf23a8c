//! Kernels on a device: their pipelines, and the dispatches that run a range.

mod contest;
mod demand;
mod dispatch;
mod facts;
mod forecast;
mod module;
mod precedent;
mod range;
mod spill;
mod stopwatch;
mod tailoring;
mod tiles;
mod variants;

pub(crate) use contest::Trial;
pub(crate) use dispatch::{BoundImages, Dispatches, Payload};
pub(crate) use facts::{Reach, note_facts};
pub use module::{Code, Module};
pub(crate) use precedent::{Circumstances, Precedent, Ruling};
pub use range::{NdRange, Shape};
pub(crate) use tailoring::Fitting;
pub use variants::Reuse;
