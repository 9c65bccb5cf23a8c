//! A program lowered for one target.

use crate::abi::ProgramData;
use crate::abi::descriptor::KernelDescriptor;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Executable {
    pub kernels: Vec<Kernel>,
    pub data: ProgramData,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub descriptor: KernelDescriptor,
    /// Vulkan SPIR-V 1.5, to be specialised before use.
    pub spirv: Vec<u32>,
    /// The same for pairs of work-groups, where the descriptor has a `paired_axis`.
    pub paired_spirv: Option<Vec<u32>>,
}
