//! What the compiler and the runtime agree on: the device, a kernel's signature, its payload, and what it reports.

pub mod descriptor;
#[doc(hidden)]
pub mod image;
mod math;
pub mod printf;
pub mod target;
pub mod written_arguments;

pub use math::MathMode;
pub use target::Target;

pub use crate::ir::ProgramData;
