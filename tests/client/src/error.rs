//! Failed calls.

use std::fmt;
use std::panic::Location;

use crate::sys::{CL_SUCCESS, cl_int};

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// An OpenCL error code, with the place that got it.
pub struct Error {
    pub code: cl_int,
    /// The build log or the context callback's messages, where there are any.
    pub detail: String,
    location: &'static Location<'static>,
}

impl Error {
    #[track_caller]
    pub fn new(code: cl_int, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), location: Location::caller() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "OpenCL error {} at {}", self.code, self.location)?;
        if self.detail.is_empty() { Ok(()) } else { write!(f, ": {}", self.detail) }
    }
}

/// A test that returns an error shows it through `Debug`, and a build log must stay readable there.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Turns the status of a raw call into a result.
#[track_caller]
pub fn check(code: cl_int) -> Result {
    if code == CL_SUCCESS { Ok(()) } else { Err(Error::new(code, "")) }
}

/// Makes a raw call whose last parameter is `errcode_ret`.
#[track_caller]
pub fn create<T>(call: impl FnOnce(*mut cl_int) -> T) -> Result<T> {
    // Not a status, so a call that leaves it unwritten fails.
    let mut code = cl_int::MAX;
    let created = call(&mut code);
    check(code).map(|()| created)
}
