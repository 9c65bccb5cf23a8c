//! The back end that writes SPIR-V for Vulkan.

pub mod emit;
pub mod legalise;
pub mod quirks;
pub mod structurise;
pub mod tune;

use crate::abi::descriptor::Implicit;
use crate::ir::{Builder, Op, Type, Value};

/// A word that is 0, though the Vulkan driver cannot know it.
fn opaque_zero(builder: &mut Builder) -> Value {
    let zero = builder.op(Op::Implicit(Implicit::Zero), &[], Type::I64);
    builder.unsigned(zero, Type::I32)
}
