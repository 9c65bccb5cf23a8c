//! From Kernel SPIR-V to an executable.

use std::path::Path;

use crate::{Error, Executable, Result, Target, Unit};

/// Links the units and lowers every kernel. `libclc` overrides the search for the math library.
pub fn lower(_units: &[Unit], _target: &Target, _libclc: Option<&Path>) -> Result<Executable> {
    Err(Error::Unsupported("lowering".into()))
}

/// The IR of every kernel as it stands before emission, as text.
pub fn print_ir(_units: &[Unit], _target: &Target, _libclc: Option<&Path>) -> Result<String> {
    Err(Error::Unsupported("lowering".into()))
}

/// Where libclc is, or what to install.
pub fn find_libclc(_chosen: Option<&Path>) -> Result<std::path::PathBuf> {
    Err(Error::Unsupported("lowering".into()))
}
