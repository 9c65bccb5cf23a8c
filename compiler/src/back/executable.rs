//! A program lowered for one target.

use crate::abi::ProgramData;
use crate::abi::descriptor::KernelDescriptor;

/// The name of the entry point of every emitted module.
pub const ENTRY_POINT: &str = "main";

/// The specialisation constants of an emitted module have ids 0 to 2 for the local size, then this one.
pub(crate) const LOCAL_BYTES_SPEC_ID: u32 = 3;
/// The number of work-items in a work-group that Vulkan runs as one row.
pub(crate) const ROW_SPEC_ID: u32 = 4;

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

impl Kernel {
    /// The module for one local size, with a local block of `local_bytes`: the kernel's own and its arguments'.
    pub fn specialise(&self, local_size: [u32; 3], local_bytes: u32, paired: bool) -> Vec<u32> {
        let value_of = |spec_id: u32| match spec_id {
            LOCAL_BYTES_SPEC_ID => Some(local_bytes.max(1)),
            ROW_SPEC_ID => Some(local_size.iter().product()),
            _ => local_size.get(spec_id as usize).copied(),
        };
        let mut words = self.paired_spirv.as_ref().filter(|_| paired).unwrap_or(&self.spirv).clone();
        let mut values: Vec<(u32, u32)> = Vec::new();
        let mut rest = words.get_mut(5..).unwrap_or_default();
        while let Some(&head) = rest.first()
            && let Some((instruction, later)) = rest.split_at_mut_checked((head as usize >> 16).max(1))
        {
            match (spirv::Op::from_u32(head & 0xffff), instruction) {
                (Some(spirv::Op::Decorate), &mut [_, id, decoration, spec_id])
                    if decoration == spirv::Decoration::SpecId as u32 =>
                {
                    values.extend(value_of(spec_id).map(|value| (id, value)));
                }
                (Some(spirv::Op::SpecConstant), [_, _, id, word]) => {
                    *word = values.iter().find(|(of, _)| of == id).map_or(*word, |&(_, value)| value);
                }
                (Some(spirv::Op::Function), _) => break,
                _ => {}
            }
            rest = later;
        }
        words
    }
}
