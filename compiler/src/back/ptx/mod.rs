//! The back end that writes PTX for NVIDIA's GPUs.

mod specialise;
mod target;

pub use specialise::{ENTRY_POINT, Specialisation, specialise};
pub use target::PtxTarget;
