//! The back end that writes SPIR-V for Vulkan.

mod emit;
mod generic;
mod legalise;
mod pipeline;
mod quirks;
mod rules;
mod specialise;
mod structurise;
mod target;

pub(super) use pipeline::Pipeline;
pub use quirks::Quirks;
pub use specialise::{ENTRY_POINT, Specialisation, specialise};
pub use target::{Ties, VulkanTarget};
