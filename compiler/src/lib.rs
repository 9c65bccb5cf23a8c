//! Pyroclast's compiler: OpenCL C or Kernel SPIR-V in, Vulkan SPIR-V and kernel descriptors out.
//!
//! This crate serves the driver only; its interface is not stable.
#![forbid(unsafe_code)]

mod error;
mod limits;

// Each folder imports only those before it.
mod ir;

mod analysis;

mod opt;

mod abi;

mod front;

mod back;

pub mod program;

pub use abi::{MathMode, ProgramData, Target, descriptor, image, printf, target};
pub use back::{Executable, executable};
pub use error::{Error, Result};
pub use front::spirv::il;
pub use front::{Unit, clang, options};
pub use program::{binary, cache, lower, service};

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
