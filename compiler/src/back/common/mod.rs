//! The passes that more than one back end runs.

pub mod add_on_multiplier;
pub mod address;
pub mod bind_images;
pub mod chunks;
pub mod lay_out_payload;
pub mod local_block;
pub mod pair_work_groups;
pub mod widen_integers;

use crate::abi::Machine;
use crate::abi::descriptor::KernelDescriptor;
use crate::ir::{Builder, Implicit, Op, Type, Value};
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
