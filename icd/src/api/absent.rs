//! The calls of features that no device has, which answer as OpenCL 3.0 prescribes for that.

use super::prelude::*;

/// A pointer or a size that is never looked at.
type Unused = usize;

pub extern "C" fn clSetProgramReleaseCallback(program: Handle<Program>, _: Unused, _: Unused) -> cl_int {
    call("clSetProgramReleaseCallback", || {
        program.get().and(Err(error!(CL_INVALID_OPERATION, "program-scope destructors are not supported")))
    })
}

/// Stands for each call of the sharing extensions.
pub struct Sharing;

impl Reason for Sharing {
    const CALLER: &str = "a sharing extension";

    fn error() -> Error {
        error!(CL_INVALID_OPERATION, "sharing with graphics and media interfaces is not supported")
    }
}
