//! The back end that writes PTX for NVIDIA's GPUs.

mod emit;
mod legalise;
pub(super) mod occupancy;
mod pipeline;
mod specialise;
mod stack;
mod statements;
mod target;

pub(super) use pipeline::Pipeline;
pub use specialise::{Specialisation, entry_point, specialise};
pub use target::PtxTarget;
