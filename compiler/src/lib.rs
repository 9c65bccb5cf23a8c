//! Pyroclast's compiler: OpenCL C or Kernel SPIR-V in, code for a device and kernel descriptors out.
//!
//! This crate serves the driver only; its interface is not stable.
#![forbid(unsafe_code)]

mod error;
mod limits;
mod stack;

// Each folder imports only those before it.
mod ir;

mod analysis;

mod opt;

mod abi;

mod front;

pub mod back;

pub mod program;

pub use abi::{
    ClockScope, Element, FloatSupport, Language, Machine, MathMode, MatrixUnits, Product, ProgramData, checks,
    descriptor, enqueue, facts, image, pipe, printf, tiles,
};
pub use back::{Executable, Target, executable};
pub use error::{Error, Result};
pub use front::spirv::il;
pub use front::{Unit, clang, options};
pub use program::{binary, cache, lower, service};
pub use stack::{ThreadFailure, on_large_stack};

/// For the tests of the folders that come before the back ends.
#[cfg(test)]
fn generic_machine() -> Machine {
    Machine::clone(&Target::generic())
}

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
