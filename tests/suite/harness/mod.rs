//! What a test module needs: `use crate::harness::*;`.

mod child;
mod environment;
mod standard_kernel;

use std::sync::Arc;

use pyroclast_compiler::clang::Source;
use pyroclast_compiler::program::{Compiler, Input, Settings};
use pyroclast_compiler::{Executable, Target};

pub use child::{Child, is_child};
pub use cl_client::sys::*;
pub use cl_client::*;
pub use environment::{pyroclast_command, succeed, two_drivers};
pub use standard_kernel::{INPUT, assert_kernel, assert_words, run_standard_kernel};

/// The value of `PYROCLAST_PROFILE` that makes any device take the paths of a discrete GPU.
pub const DISCRETE_GPU: &str = "discrete,gpu-tuning,late-streams";
/// The device as it is, and that.
pub const PROFILES: [&str; 2] = ["", DISCRETE_GPU];

/// A figure of /proc/self/status, such as `VmRSS`, in bytes.
pub fn process_memory(name: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").expect("the kernel reports on the process");
    let figure = status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().nth(1)?.parse().ok());
    figure.map(|kib: usize| kib << 10).expect("the kernel reports this figure")
}

/// The major version of Mesa, if the device is lavapipe.
pub fn lavapipe_version(device: Device) -> Result<Option<u32>> {
    let driver = device.info_string(CL_DRIVER_VERSION)?;
    Ok(driver.split_once("llvmpipe Mesa ").and_then(|(_, version)| version.split('.').next()?.parse().ok()))
}

/// Builds a source in this process, for a target that no device need have.
pub fn compile_for(target: &Target, source: &str, options: &str) -> Arc<Executable> {
    let settings = &Settings { clang: std::env::var_os("PYROCLAST_CLANG").map(Into::into), ..Settings::default() };
    let built = Compiler { target, settings }.build(Input::Source(Source::new(source.as_bytes())), options.as_bytes());
    built.expect("the source builds").program.executable.expect("a build gives an executable")
}
