//! From Kernel SPIR-V to the IR.

pub mod il;
mod imports;
pub mod libraries;
mod reader;
mod symbols;
pub mod translate;
