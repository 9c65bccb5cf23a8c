//! What a test module needs: `use crate::harness::*;`.

mod child;
mod environment;
mod standard_kernel;

pub use child::Child;
pub use cl_client::sys::*;
pub use cl_client::*;
pub use environment::{pyroclast_command, succeed, two_drivers};
pub use standard_kernel::{INPUT, assert_kernel, assert_words, run_standard_kernel};
