//! The back end that writes SPIR-V for Vulkan.

mod emit;
mod generic;
mod legalise;
mod pipeline;
mod quirks;
mod specialise;
mod structurise;
mod target;
mod tune;

pub(crate) use pipeline::Pipeline;
pub use quirks::Quirks;
pub use specialise::{ENTRY_POINT, Specialisation, specialise};
pub use target::VulkanTarget;

use crate::ir::{Builder, Implicit, Op, Type, Value};

/// A word that is 0, though the Vulkan driver cannot know it.
fn opaque_zero(builder: &mut Builder) -> Value {
    let zero = builder.op(Op::Implicit(Implicit::Zero), &[], Type::I64);
    builder.unsigned(zero, Type::I32)
}
