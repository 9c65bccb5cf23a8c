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
    /// A module in the back end's language, which that back end specialises before use.
    pub code: Vec<u8>,
    /// The same for pairs of work-groups, where the descriptor has a `paired_axis`.
    pub paired_code: Option<Vec<u8>>,
}

impl Kernel {
    pub(super) fn form(&self, paired: bool) -> &[u8] {
        self.paired_code.as_ref().filter(|_| paired).unwrap_or(&self.code)
    }
}
