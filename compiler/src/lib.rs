//! Pyroclast's compiler: OpenCL C or Kernel SPIR-V in, Vulkan SPIR-V and kernel descriptors out.
//!
//! This crate serves the driver only; its interface is not stable.
#![forbid(unsafe_code)]

mod analysis;
pub mod binary;
pub mod cache;
mod data_image;
pub mod descriptor;
mod emit;
mod error;
pub mod executable;
pub mod front_end;
pub mod il;
#[doc(hidden)]
pub mod image;
mod ir;
mod libraries;
mod limits;
pub mod lower;
pub mod options;
mod passes;
pub mod printf;
pub mod program;
mod reader;
pub mod service;
mod structurise;
pub mod target;
mod translate;
mod unit;

pub use error::{Error, Result};
pub use executable::Executable;
pub use target::Target;
pub use unit::{MathMode, Unit};

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
