//! The floating-point rules under which a kernel is compiled.

use serde::{Deserialize, Serialize};

/// The liberties that the build options take with floating-point arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MathMode {
    /// `-cl-mad-enable`, and the options that imply it.
    pub contract: bool,
    /// `-cl-unsafe-math-optimizations`, and the option that implies it.
    pub relaxed: bool,
    /// `-cl-finite-math-only`, and the option that implies it.
    pub finite_only: bool,
    /// `-cl-denorms-are-zero`.
    pub flush_denormals: bool,
    /// `-cl-fp32-correctly-rounded-divide-sqrt`.
    pub rounded_divide_sqrt: bool,
}
