//! The portable form of a translation unit.

use std::collections::BTreeMap;

use crate::abi::MathMode;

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
