//! How the command fails, and its exit codes.

use std::io;
use std::path::Path;
use std::process::ExitCode;

pub const EXIT_CODES: &str = "Exit codes:
  0  success
  1  the program does not build, the binary is invalid, or doctor found a problem
  2  wrong arguments or build options
  3  a file cannot be read or written, or there is no such device
Once run has started its program, the code is that of the program.";

pub enum Failure {
    Refused(String),
    Usage(String),
    Unavailable(String),
    /// Whoever read our output has seen enough.
    OutputClosed,
}

impl Failure {
    pub fn with_file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Unavailable(format!("{}: {error}", path.display()))
    }

    pub fn report(self) -> ExitCode {
        let (code, message) = match self {
            Self::Refused(message) => (1, message),
            Self::Usage(message) => (2, message),
            Self::Unavailable(message) => (3, message),
            Self::OutputClosed => return ExitCode::from(3),
        };
        eprintln!("pyroclast: {}", message.trim_end());
        ExitCode::from(code)
    }
}

/// An error of the standard output.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::OutputClosed,
            _ => Self::Unavailable(format!("cannot write the output: {error}")),
        }
    }
}
