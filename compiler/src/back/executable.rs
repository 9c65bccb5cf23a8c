//! A program lowered for one target.

use crate::abi::ProgramData;
use crate::abi::descriptor::KernelDescriptor;
use crate::abi::facts::Facts;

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

/// A kernel for the launches in which the facts hold.
pub struct Tailored {
    pub facts: Facts,
    pub plain: Kernel,
    /// They give the same results, and only trying tells which is fastest.
    pub others: Vec<Kernel>,
    /// Whether the first of those has more done to its loops than the plain one.
    pub has_daring: bool,
}

impl Kernel {
    /// `None` unless it has a paired form to leave out.
    pub(super) fn unpaired(&self) -> Option<Self> {
        let descriptor = KernelDescriptor { paired_axis: None, ..self.descriptor.clone() };
        self.paired_code.as_ref().map(|_| Self { descriptor, code: self.code.clone(), paired_code: None })
    }

    pub(super) fn form(&self, paired: bool) -> &[u8] {
        self.paired_code.as_ref().filter(|_| paired).unwrap_or(&self.code)
    }
}
