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
    /// A refusal, with the `file:line:column` of its cause.
    #[error("{0}: {1}")]
    At(String, Box<Error>),
}

impl Error {
    /// Says where in the source a refusal arose, unless it says so already.
    pub(crate) fn at(self, file: &str, line: u32, column: u32) -> Self {
        match self {
            Self::Unsupported(_) | Self::Program(_) | Self::Limit(_) => {
                Self::At(format!("{file}:{line}:{column}"), self.into())
            }
            _ => self,
        }
    }

    /// The line for a build log, in the form of clang's own.
    pub(crate) fn log_line(&self) -> String {
        match self {
            Self::At(place, cause) => format!("{place}: {}", cause.log_line()),
            _ => format!("error: {}\n", self.to_string().trim_end()),
        }
    }
}
