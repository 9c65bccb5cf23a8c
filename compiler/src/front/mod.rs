//! From what an application gives to the IR.

pub mod clang;
pub mod options;
pub mod spirv;
mod unit;

pub use unit::Unit;
