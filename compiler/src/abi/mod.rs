//! What the compiler and the runtime agree on: the device, a kernel's signature, its payload, and what it reports.

pub mod checks;
pub mod descriptor;
pub mod enqueue;
pub mod facts;
#[doc(hidden)]
pub mod image;
mod machine;
mod math;
pub mod pipe;
pub mod printf;
pub mod steering;
pub mod tiles;
pub mod written_arguments;

pub use machine::{FloatSupport, Language, Machine, MatrixUnits};
pub use math::MathMode;

pub use crate::ir::{ClockScope, ProgramData};
pub use crate::ir::{Element, Product};
