//! Why a call or a command failed.

use std::borrow::Cow;

use crate::cl::cl_int;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The specification's error code, and a sentence for the context's callback and the log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason} (error {code})")]
pub struct Error {
    pub code: cl_int,
    pub reason: Cow<'static, str>,
}

impl Error {
    #[cold]
    pub fn new(code: cl_int, reason: impl Into<Cow<'static, str>>) -> Self {
        Error { code, reason: reason.into() }
    }
}

/// An [`Error`] with this code and a formatted reason.
#[doc(hidden)]
#[macro_export]
macro_rules! error {
    ($code:expr, $($reason:tt)+) => {
        $crate::Error::new($code, format!($($reason)+))
    };
}

/// Returns an [`Error`] with this code and a formatted reason.
#[doc(hidden)]
#[macro_export]
macro_rules! bail {
    ($code:expr, $($reason:tt)+) => {
        return Err($crate::error!($code, $($reason)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $code:expr, $($reason:tt)+) => {
        if !$condition {
            $crate::bail!($code, $($reason)+);
        }
    };
}
