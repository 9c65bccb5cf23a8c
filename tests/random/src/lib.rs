//! Writes seeded random OpenCL kernels, and checks a driver's results against those of an interpreter.
//!
//! The generator is free to write what may be undefined. The interpreter finds every statement that reads an
//! undefined byte, leaves an object or races, and those are removed, so a finished kernel has one right result.

mod ast;
mod case;
mod floats;
mod generate;
mod print;
mod reference;
mod simplify;
mod tester;
mod types;

pub use case::MemoryCase;
pub use floats::FloatCase;
pub use tester::{Abilities, Case, Fault, Tester};
