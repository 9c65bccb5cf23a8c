//! Why a compilation failed.

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message is a sentence fit for a build log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("invalid SPIR-V: {0}")]
    InvalidIl(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    /// The program is well formed, but cannot be linked or breaks a rule of OpenCL.
    #[error("{0}")]
    Program(String),
    #[error("the program is too large: {0}")]
    Limit(String),
    /// A tool or library that compiling needs is missing or broken.
    #[error("{0}")]
    Toolchain(String),
    #[error("internal compiler error: {0}")]
    Internal(String),
}
