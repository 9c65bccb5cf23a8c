//! What a test module needs: `use crate::harness::*;`.

mod child;
mod environment;
mod standard_kernel;

use std::sync::Arc;

use pyroclast_compiler::clang::Source;
use pyroclast_compiler::program::{Compiled, Compiler, Input, Settings};
use pyroclast_compiler::{Executable, Target};

pub use child::{Child, is_child};
pub use cl_client::sys::*;
pub use cl_client::*;
pub use environment::{build_example, pyroclast_command, succeed, two_drivers};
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
pub fn build_for(target: &Target, source: &str, options: &str) -> Compiled {
    let settings = &Settings { clang: std::env::var_os("PYROCLAST_CLANG").map(Into::into), ..Settings::default() };
    let built = Compiler { target, settings }.build(Input::Source(Source::new(source.as_bytes())), options.as_bytes());
    built.expect("the source builds").program
}

pub fn compile_for(target: &Target, source: &str, options: &str) -> Arc<Executable> {
    build_for(target, source, options).executable.expect("a build gives an executable")
}

/// A source as Kernel SPIR-V, from the command.
pub fn il_of(source: &str, options: &str) -> Vec<u8> {
    il_for(&[], source, options)
}

/// `target` holds the flags that choose another target than the device.
pub fn il_for(target: &[&str], source: &str, options: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (input, output) = (folder.path().join("source.cl"), folder.path().join("module.spv"));
    std::fs::write(&input, source).expect("the folder takes a file");
    let mut command = pyroclast_command();
    command.args(["compile", "--emit", "kernel-spirv"]).args(target).arg(format!("--options={options}"));
    succeed(command.arg("-o").arg(&output).arg(input));
    std::fs::read(output).expect("the command's output")
}

/// A source built as it is, through IL, and through a binary.
pub fn in_every_form(cl: &Session, source: &str, options: &str) -> Result<[Program; 3]> {
    let direct = cl.build(source, options)?;
    let from_binary = cl.program_from_binary(cl.device, &direct.binary()?)?.built("")?;
    Ok([direct, cl.program_from_il(&il_of(source, options))?.built(options)?, from_binary])
}
