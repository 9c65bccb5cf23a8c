//! The portable form of a translation unit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One module of Kernel SPIR-V, with all that decides how it is lowered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    /// In the host's byte order.
    pub spirv: Vec<u32>,
    pub math: MathMode,
    /// The bits of each specialisation constant that was set, by its id.
    pub spec_constants: BTreeMap<u32, u64>,
    /// Whether the local size must divide the global size.
    pub uniform_work_groups: bool,
}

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
