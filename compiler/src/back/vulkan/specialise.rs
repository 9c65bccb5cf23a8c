//! Turns an emitted module into the one that a pipeline is made from. wgpu-hal ignores specialisation constants in
//! SPIR-V that it passes through, so their words are patched.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op};

use crate::back::executable::Kernel;

/// The name of the entry point of every emitted module.
pub const ENTRY_POINT: &str = "main";

/// The specialisation constants of an emitted module have ids 0 to 2 for the local size, then this one.
pub(super) const LOCAL_BYTES_SPEC_ID: u32 = 3;
/// The number of work-items in a work-group that Vulkan runs as one row.
pub(super) const ROW_SPEC_ID: u32 = 4;
pub(super) const TILED_SPEC_ID: u32 = 5;
/// The specialisation constant of an argument's mode has this id, plus the argument's index.
pub(super) const FIRST_MODE_SPEC_ID: u32 = 16;

const HEADER_WORDS: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Specialisation<'a> {
    pub local_size: [u32; 3],
    /// The size of the local block: the kernel's own variables and its arguments'.
    pub local_bytes: u32,
    /// Whether to take the form that runs work-groups in pairs.
    pub paired: bool,
    /// Whether each work-group runs a tile.
    pub tiled: bool,
    /// The mode of each image and sampler, by the index of its argument.
    pub modes: &'a [u32],
}

impl Specialisation<'_> {
    fn value(&self, spec_id: u32) -> Option<u32> {
        match spec_id {
            LOCAL_BYTES_SPEC_ID => Some(self.local_bytes.max(1)),
            ROW_SPEC_ID => Some(self.local_size.iter().product()),
            TILED_SPEC_ID => Some(self.tiled.into()),
            FIRST_MODE_SPEC_ID.. => self.modes.get((spec_id - FIRST_MODE_SPEC_ID) as usize).copied(),
            _ => self.local_size.get(spec_id as usize).copied(),
        }
    }
}

/// The bindings that do not apply are removed. Vulkan would want a descriptor for those even though no execution
/// reaches them, and count it against the device's limits.
pub fn specialise(kernel: &Kernel, to: &Specialisation) -> Vec<u32> {
    let module: Vec<u32> = kernel.form(to.paired).as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (header, body) = module.split_at(module.len().min(HEADER_WORDS));
    let (mut values, mut removed) = (FxHashMap::default(), FxHashSet::default());
    for (op, operands) in instructions(body).take_while(|&(op, _)| op != Op::Function) {
        match (op, operands) {
            (Op::Decorate, &[id, decoration, spec_id]) if decoration == Decoration::SpecId as u32 => {
                values.extend(to.value(spec_id).map(|value| (id, value)));
            }
            (Op::Decorate, &[id, decoration, number]) if decoration == Decoration::Binding as u32 => {
                let binding = kernel.descriptor.bindings.get(number as usize);
                removed.extend(binding.filter(|binding| !binding.applies(to.modes)).map(|_| id));
            }
            _ => {}
        }
    }
    let mut kept = header.to_vec();
    let mut push = |op: Op, operands: &[u32]| {
        kept.push((operands.len() as u32 + 1) << 16 | op as u32);
        kept.extend(operands);
    };
    for (op, operands) in instructions(body) {
        match (op, operands) {
            (Op::SpecConstant, &[ty, id, default]) => push(op, &[ty, id, *values.get(&id).unwrap_or(&default)]),
            // The model, the function and the two words of its name come before the interface.
            (Op::EntryPoint, [_, _, _, _, interface @ ..]) => {
                let interface = interface.iter().filter(|id| !removed.contains(id));
                push(op, &operands[..4].iter().chain(interface).copied().collect::<Vec<_>>());
            }
            (Op::Decorate | Op::ImageWrite, [id, ..]) | (Op::Variable, [_, id, ..]) if removed.contains(id) => {}
            (Op::Load | Op::SampledImage, &[_, id, from, ..]) if removed.contains(&from) => _ = removed.insert(id),
            (Op::ImageFetch | Op::ImageRead | Op::ImageSampleExplicitLod, &[ty, id, image, ..])
                if removed.contains(&image) =>
            {
                push(Op::Undef, &[ty, id]);
            }
            _ => push(op, operands),
        }
    }
    kept
}

/// Each instruction with its operands, as far as the module is well formed.
fn instructions(mut words: &[u32]) -> impl Iterator<Item = (Op, &[u32])> {
    std::iter::from_fn(move || {
        let head = *words.first()?;
        Some((Op::from_u32(head & 0xffff)?, words.split_off(..head as usize >> 16)?.get(1..)?))
    })
}
