//! The passes that more than one back end runs.

pub mod add_on_multiplier;
pub mod address;
pub mod bind_images;
pub mod checks;
pub mod chunks;
pub mod lay_out_payload;
pub mod local_block;
pub mod pair_work_groups;
pub mod widen_integers;

use crate::abi::Machine;
use crate::abi::descriptor::KernelDescriptor;
use crate::ir::{Builder, Function, Implicit, Module, Op, Type, Value};
use crate::{Error, Result};

/// A word that is 0, though the device's compiler cannot know it.
pub fn opaque_zero(builder: &mut Builder) -> Value {
    let zero = builder.op(Op::Implicit(Implicit::Zero), &[], Type::I64);
    builder.unsigned(zero, Type::I32)
}

/// The size of the kernel's sub-groups, or `None` where the device has none.
pub fn sub_group_size(descriptor: &KernelDescriptor, machine: &Machine) -> Result<Option<u32>> {
    let (required, offered) = (descriptor.attributes.required_sub_group_size, &machine.sub_group_sizes);
    if let Some(size) = required.filter(|size| !offered.contains(size)) {
        return Err(Error::Program(format!(
            "the kernel `{}` requires sub-groups of {size} work-items, but this device has the sizes {offered:?}",
            descriptor.name
        )));
    }
    Ok(required.or(offered.first().copied()))
}

/// Notes in the descriptor whether the kernel works on matrices, whose elements were shared out for the default size.
pub fn require_full_sub_groups(
    kernel: &Function,
    descriptor: &mut KernelDescriptor,
    module: &Module,
    machine: &Machine,
) -> Result<()> {
    let has_matrices =
        |function: &Function| function.placed_insts().any(|inst| matches!(function.insts[inst].op, Op::Matrix(_)));
    if has_matrices(kernel)
        || module.reachable_from(kernel).into_iter().any(|callee| has_matrices(&module.functions[callee]))
    {
        descriptor.full_sub_groups = machine.sub_group_sizes.first().copied();
    }
    match descriptor.full_sub_groups.zip(descriptor.attributes.required_sub_group_size) {
        Some((needed, required)) if needed != required => Err(Error::Program(format!(
            "the kernel `{}` requires sub-groups of {required} work-items, but this device's matrices need {needed}",
            descriptor.name
        ))),
        _ => Ok(()),
    }
}
